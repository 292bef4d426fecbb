import { existsSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { connectProvider } from "../../src/autoscaler/grpc/client.js";
import { createAuthority, writeCertificates } from "../support/certificates.js";
import { configText, WORKER_SECRETS, writeConfig } from "../support/config.js";
import { freePorts } from "../support/control-plane.js";
import { runCommand, startProcess, startServe } from "../support/processes.js";
import { pool } from "../support/world.js";

const maxSizes = async ({ client }) => (await client.nodeGroups()).map(({ maxSize }) => maxSize);

describe("serve --sandbox", () => {
  it("needs no token and no cluster, scales over gRPC, and stops on SIGTERM", async () => {
    const hetzner = {
      network: "net",
      subnet: "10.0.2.0/24",
      firewalls: ["wall"],
      sshKeys: ["key"],
    };
    const config = writeConfig({ hetzner, pools: [pool()] });
    const serve = await startServe(["--sandbox", `--config=${config}`, "--log-level=debug"]);
    await serve.ready();
    expect([(await serve.get("/healthz")).status, await serve.client.isServing()]).toEqual([
      200,
      true,
    ]);

    await serve.client.increaseSize("workers", 2);
    const instances = () => serve.client.instances("workers");
    await expect.poll(instances).toMatchObject([{ state: "running" }, { state: "running" }]);
    await expect(serve.client.increaseSize("workers", 3)).rejects.toThrow(
      /RESOURCE_EXHAUSTED.*max is 4/,
    );
    await serve.client.deleteNodes("workers", [{ providerID: (await instances())[0].id }]);
    await expect.poll(instances).toHaveLength(1);

    const { status, stdout, stderr } = await serve.kill("SIGTERM");
    expect([status, stdout]).toEqual([0, ""]);
    for (const secret of [...WORKER_SECRETS, "sandbox0"]) expect(stderr).not.toContain(secret);
  });

  it("follows a swapped symlink, keeps the last good config, and reloads on SIGHUP", async () => {
    const folder = dirname(writeConfig({ pools: [pool()] }));
    const link = join(folder, "live.yaml");
    symlinkSync("config.yaml", link);
    const serve = await startServe(["--sandbox", `--config=${link}`]);
    await serve.ready();
    const said = (text) => serve.logs().filter(({ msg }) => msg.includes(text));

    writeFileSync(join(folder, "next.yaml"), configText({ pools: [pool({ max: 7 })] }));
    symlinkSync("next.yaml", join(folder, "swap"));
    renameSync(join(folder, "swap"), link);
    await expect.poll(() => maxSizes(serve)).toEqual([7]);
    serve.child.kill("SIGHUP");
    await expect.poll(() => said("reloaded the config")).toHaveLength(2);

    writeFileSync(link, configText({ pools: [pool({ maximum: 9 })] }));
    await expect
      .poll(() => said("faulty"))
      .toMatchObject([{ error: expect.stringMatching(/maximum/) }]);
    expect(await maxSizes(serve)).toEqual([7]);
  });

  it("serves mutual TLS", async () => {
    const config = writeConfig({ pools: [pool()] });
    const authority = await createAuthority();
    const { cert, key, clientCa } = writeCertificates(dirname(config), await authority.issue());
    const tls = [`--tls-cert=${cert}`, `--tls-key=${key}`, `--tls-client-ca=${clientCa}`];
    const serve = await startServe(["--sandbox", `--config=${config}`, ...tls]);
    await serve.ready();
    const client = connectProvider(serve.addresses.provider, await authority.issue());
    onTestFinished(() => client.close());
    expect(await maxSizes({ client })).toEqual([4]);
    await expect(serve.client.refresh()).rejects.toThrow(/UNAVAILABLE/);
  });
});

it.skipIf(!existsSync("/dev/full"))("serves with its log on a full disk, and stops", async () => {
  const [grpc, http] = (await freePorts(2)).map((port) => `127.0.0.1:${port}`);
  const args = ["serve", "--sandbox", `--config=${writeConfig({ pools: [pool()] })}`];
  const command = [
    process.execPath,
    "dist/cli/main.js",
    ...args,
    `--listen=${grpc}`,
    `--http-listen=${http}`,
  ];
  const { child, exited } = startProcess("sh", ["-c", 'exec "$@" 2>/dev/full', "sh", ...command]);
  await expect.poll(async () => (await fetch(`http://${http}/readyz`)).ok).toBe(true);
  child.kill("SIGTERM");
  expect((await exited).status).toBe(0);
});

it.each([
  [2, /go together/, ["--sandbox", "--tls-cert=a"]],
  [2, /go together/, ["--sandbox", "--expander-key=a"]],
  [2, /--http-listen.*Write host:port/, ["--sandbox", "--http-listen=8087"]],
  [2, /like 90s/, ["--sandbox", "--lease-duration=soon"]],
  [1, /refusing to serve plaintext/, ["--sandbox", "--listen=0.0.0.0:0"]],
  [1, /HCLOUD_TOKEN/, []],
])("serve exits with %i and says %s", async (status, message, args) => {
  const result = await runCommand(["serve", "--config=examples/config.yaml", ...args]);
  expect(result).toMatchObject({ status, stderr: expect.stringMatching(message) });
});
