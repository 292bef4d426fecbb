import { mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { watchConfig } from "../../src/config/watch.js";
import { VirtualClock } from "../support/virtual-clock.js";
import { configText, workerConfig, writeConfig } from "../support/config.js";
import { withPool } from "./loading.js";

function watch(path = writeConfig(withPool({}))) {
  const clock = new VirtualClock();
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const logged = [];
  const write = (fields, message) => logged.push(`${message} ${JSON.stringify(fields)}`);
  const log = { debug() {}, info() {}, warn: write, error: write };
  const reloads = [];
  const source = watchConfig(
    { files: [path], env: {} },
    { clock, log, signal: stop.signal },
    ({ ok }) => reloads.push(ok),
  );
  const settle = () => clock.advance(5000);
  const edit = (document) => writeFileSync(path, configText(document));
  return { source, path, clock, stop, logged, reloads, settle, edit };
}

describe("watching the config", () => {
  it("throws when the first load is faulty, and logs its warnings when not", () => {
    expect(() => watch(writeConfig(withPool({ min: 9 })))).toThrow("above the pool's max");
    expect(watch(writeConfig({})).logged).toEqual([expect.stringContaining("there are no pools")]);
  });

  it("reloads once within five seconds of an edit, and tells those who still listen", async () => {
    const { source, edit, settle, reloads, logged } = watch();
    const heard = [];
    source.onChange(() => heard.push(source.current.pools[0].max));
    source.onChange(() => heard.push("gone"))();
    await settle();
    expect(reloads).toEqual([]);
    edit(withPool({ max: 7 }));
    await settle();
    expect([heard, reloads, logged]).toEqual([[7], [true], []]);
  });

  it("follows the worker config", async () => {
    const { source, path, settle } = watch();
    const worker = workerConfig({ machine: { kubelet: { image: "kubelet:v1.35.0" } } });
    writeFileSync(join(dirname(path), "worker.yaml"), worker);
    await settle();
    expect(source.current.pools[0].talos.machineConfig.kubernetesVersion).toBe("v1.35.0");
  });

  it("sees Kubernetes swap the symlink of a mounted volume", async () => {
    const path = writeConfig({});
    const at = (name) => join(dirname(path), name);
    const publish = (version, max) => {
      mkdirSync(at(version));
      writeFileSync(at(`${version}/config.yaml`), configText(withPool({ max })));
      symlinkSync(version, at("..data_tmp"));
      renameSync(at("..data_tmp"), at("..data"));
    };
    publish("..1", 1);
    rmSync(path);
    symlinkSync("..data/config.yaml", path);
    const { source, settle } = watch(path);
    publish("..2", 2);
    await settle();
    expect(source.current.pools[0].max).toBe(2);
  });

  it("reports a faulty version once, keeps the last good one, and recovers", async () => {
    const { source, path, edit, settle, reloads, logged } = watch();
    const good = source.current;
    edit({ talos: { machineConfig: "next.yaml" }, ...withPool({ max: 9 }) });
    await settle();
    await settle();
    expect(source.current).toBe(good);
    expect(logged).toEqual([expect.stringMatching(/last good one stays.*cannot read .*next.yaml/)]);
    writeFileSync(join(dirname(path), "next.yaml"), workerConfig());
    await settle();
    expect([source.current.pools[0].max, reloads]).toEqual([9, [false, true]]);
  });

  it("does not load a file that is still being written", async () => {
    const { edit, clock, settle, reloads, source } = watch();
    await settle();
    edit({ pools: [] });
    await clock.advance(1000);
    edit(withPool({ max: 5 }));
    await settle();
    expect([source.current.pools[0].max, reloads]).toEqual([5, [true]]);
  });

  it("keeps a worker config that is cut off anywhere, until the cut is said to be meant", () => {
    const { source, path } = watch();
    const worker = join(dirname(path), "worker.yaml");
    const whole = readFileSync(worker, "utf8");
    const good = source.current;
    for (let length = 0; length < whole.trimEnd().length; length += length < 500 ? 7 : 1) {
      writeFileSync(worker, whole.slice(0, length));
      source.reload();
      expect(source.current, `cut at ${length}`).toBe(good);
    }
    writeFileSync(worker, `${whole.slice(0, whole.indexOf("  externalCloudProvider"))}# End.\n`);
    source.reload();
    expect(source.current).not.toBe(good);
  });

  it("lets an addition to the worker config be taken back", () => {
    const { source, path, reloads } = watch();
    const worker = join(dirname(path), "worker.yaml");
    const before = readFileSync(worker, "utf8");
    for (const text of [`${before}persist: true\n`, before]) {
      writeFileSync(worker, text);
      source.reload();
    }
    expect(reloads).toEqual([true, true]);
  });

  it("keeps a config that is cut off inside a line, but lets its last lines go", () => {
    const path = writeConfig({ ...withPool({}), limits: { maxDisk: "1Ti", maxCores: 400 } });
    const { source, reloads, logged } = watch(path);
    const whole = readFileSync(path, "utf8");
    for (const lost of ["0\n", "  maxCores: 400\n"]) {
      writeFileSync(path, whole.slice(0, -lost.length));
      source.reload();
    }
    expect([reloads, logged]).toEqual([
      [false, true],
      [expect.stringContaining("as if it were cut off")],
    ]);
  });

  it("refuses a new cluster name", () => {
    const { source, edit, logged } = watch();
    edit({ cluster: "other", ...withPool({}) });
    source.reload();
    expect(source.current.cluster).toBe("prod");
    expect(logged).toEqual([expect.stringContaining("cluster changed from prod to other")]);
  });

  it("says when the cluster-autoscaler needs a restart", () => {
    const { source, edit, logged } = watch();
    edit({ joinTimeout: "30m", ...withPool({}) });
    source.reload();
    expect(logged).toEqual([
      expect.stringMatching(/needs a restart.*--max-node-provision-time=35m/),
    ]);
  });

  it("tells the other listeners when one throws", () => {
    const { source, logged } = watch();
    source.onChange(() => {
      throw new Error("broken");
    });
    source.onChange(() => logged.push("heard"));
    source.reload();
    expect(logged).toEqual([expect.stringContaining("broken"), "heard"]);
  });

  it("stops with its scope", async () => {
    const { edit, settle, stop, reloads } = watch();
    stop.abort();
    edit(withPool({ max: 7 }));
    await settle();
    expect(reloads).toEqual([]);
  });
});
