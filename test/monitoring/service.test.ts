import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, it, vi } from "vitest";
import { parse } from "yaml";
import { startSandbox } from "../../src/app/sandbox.js";
import { startService } from "../../src/app/service.js";
import { connectProvider } from "../../src/autoscaler/grpc/client.js";
import { systemClock } from "../../src/runtime/clock.js";
import { silentLog } from "../../src/runtime/log.js";
import { createAuthority, writeCertificates } from "../support/certificates.js";
import { WORKER_SECRETS, writeConfig } from "../support/config.js";
import { connectExpander, resources } from "../support/grpc.js";
import { runCommand } from "../support/processes.js";
import { findProgram } from "../support/programs.js";
import { pool } from "../support/world.js";
import { samplesOf, serve } from "./scene.js";

const promtool = findProgram("promtool");
const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
const metricsIn = (text) => [...new Set(text.match(/hetzner_autoscaler_\w+/g))];

let service, sandbox, configFile, leaf, provider;
/** A scrape in which everything has happened once. */
let scraped;

const send = (path, init) => fetch(`http://${service.addresses.http}${path}`, init);
const get = async (path) => (await send(path)).text();
const status = async () => JSON.parse(await get("/status"));

beforeAll(async () => {
  const pools = [pool(), pool({ name: "refused", serverType: "cx33" })];
  configFile = writeConfig({
    limits: { maxMonthlyCost: 100 },
    budget: { monthly: 900 },
    savings: { enabled: true },
    pools,
  });
  leaf = await (await createAuthority()).issue();
  const { cert, key } = writeCertificates(join(dirname(configFile), "tls"), leaf);
  service = await startService({
    clock: systemClock,
    input: { files: [configFile], env: {} },
    log: silentLog,
    connect: async (config, scope) => (sandbox = await startSandbox(config, scope, { bootMs: 90 })),
    namespace: "kube-system",
    leaseMs: 12_000,
    listen: "127.0.0.1:0",
    httpListen: "127.0.0.1:0",
    expander: { listen: "127.0.0.1:0", tls: { cert, key } },
  });
  provider = connectProvider(service.addresses.provider);
});

afterAll(async () => {
  provider?.close();
  await service?.stop();
});

describe("a provider that has worked for a while", () => {
  beforeAll(async () => {
    const { project } = sandbox;
    await until(async () => (await status()).leading);
    const expander = connectExpander(service.addresses.expander, { ca: leaf.ca });
    await expander.bestOptions([{ id: "workers", nodeCount: 1, pods: [resources(1, 1)] }]);
    expander.close();
    await provider.increaseSize("workers", 1);
    await provider.increaseSize("workers", 99).catch(() => {});
    await until(async () => (await status()).servers[0].state === "ready");

    // The worst that Hetzner could say: all that it was sent.
    const message = `refused ${project.token} with ${project.servers()[0].userData}`;
    project.failRequests({ route: "POST /servers", code: "invalid_input", message });
    await provider.increaseSize("refused", 1);
    await until(async () => (await status()).pools[1].blockedBy);

    const good = readFileSync(configFile, "utf8");
    for (const text of [`${good}enabled: false\n`, `${good}limts: {}\n`]) {
      writeFileSync(configFile, text);
      service.reloadConfig();
    }
    await until(async () => (await status()).conditions.length > 0);
    scraped = await get("/metrics");
  });

  it("counts its calls, joins and reloads, and dates its certificate", () => {
    const samples = samplesOf(scraped);
    const increases = 'grpc_call_duration_seconds_count{method="NodeGroupIncreaseSize"';
    expect(samples).toMatchObject({
      leader: 1,
      [`${increases},code="OK"}`]: 2,
      [`${increases},code="RESOURCE_EXHAUSTED"}`]: 1,
      'grpc_call_duration_seconds_count{method="BestOptions",code="OK"}': 1,
      'hetzner_requests_total{method="POST",route="/servers",status="201"}': 1,
      'hetzner_request_duration_seconds_count{method="POST"}': 2,
      'join_duration_seconds_count{pool="workers"}': 1,
      'config_reloads_total{result="ok"}': 1,
      'config_reloads_total{result="fault"}': 1,
      config_faulty: 1,
      'standstill{cause="enabled"}': 1,
      'certificate_expiry_timestamp_seconds{port="expander"}': Math.floor(leaf.expiresAt / 1000),
    });
    expect(samples.hetzner_requests_remaining).toBeGreaterThan(3500);
    expect(samples.hetzner_requests_remaining).toBeLessThan(3600);
  });

  it("gives the fault of the config file as the log does", async () => {
    const line = /config.yaml:\d+.*limts.*limits/;
    const { stdout } = await runCommand(["status", "--url", service.addresses.http]);
    for (const text of [(await status()).configFault, await get("/"), stdout]) {
      expect(text).toMatch(line);
    }
  });

  it("shows the expander's choice among its decisions", async () => {
    expect((await status()).decisions).toContainEqual(
      expect.objectContaining({
        reason: "ExpanderChoice",
        pool: "workers",
        message: expect.stringMatching(/^The expander chose workers: ./),
      }),
    );
  });

  it("shows no secret, even when Hetzner's error quotes it", async () => {
    const pages = await Promise.all(["/metrics", "/status", "/"].map(get));
    expect(pages.filter((page) => page.includes("failed: refused"))).toHaveLength(2);
    const secrets = [sandbox.project.token, ...WORKER_SECRETS, leaf.key.split("\n")[1]];
    expect(secrets.filter((secret) => pages.join().includes(secret))).toEqual([]);
  });

  it("serves every metric that the manual, the alerts and the dashboard name", () => {
    const documented = [...read("docs/monitoring.md").matchAll(/^\| `(\w+)` +\| (\w+) /gm)];
    const served = [...scraped.matchAll(/^# TYPE hetzner_autoscaler_(\w+) (\w+)$/gm)];
    const types = (rows) => Object.fromEntries(rows.map(([, name, type]) => [name, type]));
    const metricRows = documented.filter(([, , type]) => /^(gauge|counter|histogram)$/.test(type));
    expect(types(metricRows)).toEqual(types(served));

    const sampled = metricsIn(scraped.replaceAll(/^#.*/gm, ""));
    for (const file of ["alerts.yaml", "dashboard.json"]) {
      const used = metricsIn(read(`deploy/monitoring/${file}`));
      expect(used.length).toBeGreaterThan(10);
      expect(used.filter((name) => !sampled.includes(name))).toEqual([]);
    }
  });

  it.skipIf(!promtool)("writes metrics that promtool reads", () => {
    const { stderr } = spawnSync(promtool, ["check", "metrics"], { input: scraped });
    // Hours are the unit of the bill.
    expect(String(stderr).trim().split("\n")).toEqual([
      'hetzner_autoscaler_billed_hours_total use base unit "seconds" instead of "hours"',
    ]);
  });

  it("has every field of its status in the manual", async () => {
    const manual = read("docs/monitoring.md");
    expect(Object.keys(await status()).filter((key) => !manual.includes(`\`${key}\``))).toEqual([]);
  });

  it.each(["POST", "PUT", "PATCH", "DELETE", "OPTIONS"])("refuses %s", async (method) => {
    for (const path of ["/", "/status", "/metrics", "/healthz", "/readyz"]) {
      const { status: code, headers } = await send(path, { method });
      expect([code, headers.get("allow")]).toEqual([405, "GET, HEAD"]);
    }
  });

  it("answers HEAD, ignores a query, and knows no other path", async () => {
    const head = await send("/status?pretty", { method: "HEAD" });
    expect([head.status, head.headers.get("content-type")]).toEqual([200, "application/json"]);
    expect(await get("/readyz")).toBe("ok\n");
    for (const path of ["//", "/constructor", "/%", "/../package.json"]) {
      const url = `http://${service.addresses.http}`;
      const response = await new Promise((resolve) => request(url, { path }, resolve).end());
      expect(response.resume().statusCode).toBe(404);
    }
  });
});

describe("the HTTP port", () => {
  it("keeps a quote or a line break inside its label", async () => {
    const nodes = [{ site: "", os: 'a"} 1\nb\\', kubernetes: "", autoscaled: 1, static: 2 }];
    const hostile = { ...(await status()), nodes };
    const text = await (await fetch(`${await serve(() => hostile)}/metrics`)).text();
    expect(samplesOf(text)[String.raw`nodes{site="",os="a\"} 1\nb\\",kubernetes=""}`]).toBe(3);
  });

  it("answers a fault of its own with 500, and stays alive", async () => {
    const url = await serve(() => {
      throw new Error("broken");
    });
    const codes = ["/", "/healthz"].map(async (path) => (await fetch(url + path)).status);
    expect(await Promise.all(codes)).toEqual([500, 200]);
  });
});

describe.skipIf(!promtool)("promtool", () => {
  it("passes the tests of the alerts, which leave none out", () => {
    const file = "deploy/monitoring/alerts.test.yaml";
    expect(spawnSync(promtool, ["test", "rules", file], { encoding: "utf8" })).toMatchObject({
      status: 0,
    });
    const [{ rules }] = parse(read("deploy/monitoring/alerts.yaml")).groups;
    const fired = parse(read(file)).tests.flatMap((test) =>
      test.alert_rule_test.filter((it) => it.exp_alerts).map((it) => it.alertname),
    );
    expect(fired).toEqual(rules.map(({ alert }) => alert));
  });

  it("reads every query of the dashboard", () => {
    const { panels } = JSON.parse(read("deploy/monitoring/dashboard.json"));
    const rules = panels
      .flatMap(({ targets }) => targets)
      .map(({ expr }, index) => ({ record: `q${index}`, expr: expr.replace(/\$__\w+/, "5m") }));
    const file = join(dirname(configFile), "queries.json");
    writeFileSync(file, JSON.stringify({ groups: [{ name: "dashboard", rules }] }));
    const { stdout } = spawnSync(promtool, ["check", "rules", file], { encoding: "utf8" });
    expect(stdout).toContain(`SUCCESS: ${rules.length} rules found`);
  });
});

function until(condition) {
  return vi.waitUntil(condition, { timeout: 60_000 });
}
