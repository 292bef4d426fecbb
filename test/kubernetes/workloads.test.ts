import { describe, expect, it, onTestFinished } from "vitest";
import { KubeError } from "../../src/kubernetes/api.js";
import { WorkloadCache } from "../../src/kubernetes/workloads.js";
import { MINUTE, SECOND } from "../../src/units/duration.js";
import { create, pathOf, pod } from "../support/cluster.js";
import { createWorld, pool } from "../support/world.js";

async function cacheWith(refuse = () => false) {
  const { api, clock } = await createWorld({ pools: [pool()] });
  const watches = [];
  const guard = (verb, path) => {
    if (refuse(verb, path)) throw new KubeError(403, `cannot ${verb} ${path.split("?")[0]}`);
  };
  const kube = {
    request: async (method, path) => (guard("list", path), api.request(method, path)),
    watch: async (path, options) => (
      guard("watch", path),
      watches.push(options.signal),
      api.watch(path, options)
    ),
  };
  const life = new AbortController();
  onTestFinished(() => life.abort());
  const log = { warn() {}, debug() {} };
  const cluster = { disruptionBudgets: async () => [] };
  const cache = new WorkloadCache({ clock, log, signal: life.signal, kube, cluster });
  async function read() {
    await cache.read();
    await clock.advance(SECOND);
    return cache.read();
  }
  return { api, clock, read, watches };
}

describe("the cache of workloads", () => {
  it("follows pods, and gives the same object while none changes", async () => {
    const { api, clock, read } = await cacheWith();
    await create(api, pod("a"), pod("b"));
    expect((await read()).pods).toMatchObject([{ name: "a" }, { name: "b" }]);
    await api.request("DELETE", pathOf(pod("a")));
    await clock.advance(MINUTE);
    const before = await read();
    expect(before.pods).toMatchObject([{ name: "b" }]);
    await clock.advance(2 * MINUTE);
    expect(await read()).toBe(before);
  });

  it("watches only while it is read", async () => {
    const { clock, read, watches } = await cacheWith();
    await clock.advance(MINUTE);
    expect(watches).toEqual([]);
    await read();
    await clock.advance(6 * MINUTE);
    expect(watches.at(-1).aborted).toBe(true);
  });

  it.each([
    ["watch", "/pods", "cannot watch /api/v1/pods"],
    ["list", "/daemonsets", "may not list daemonsets"],
    ["list", "/csinodes", "cannot list /apis/storage.k8s.io/v1/csinodes"],
  ])("names the permission when it may not %s %s", async (verb, resource, words) => {
    const { api, read } = await cacheWith(
      (asked, path) => asked === verb && path.includes(resource),
    );
    await create(api, pod("a", { spec: { volumes: [{ name: "v", ephemeral: {} }] } }));
    expect(await read()).toContain(words);
  });
});
