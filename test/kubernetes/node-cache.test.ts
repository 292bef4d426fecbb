import { describe, expect, it, onTestFinished } from "vitest";
import { createCluster } from "../../src/kubernetes/client.js";
import { silentLog as log } from "../../src/runtime/log.js";
import { MemoryApi } from "../../src/sandbox/cluster/memory-api.js";
import { VirtualClock } from "../support/virtual-clock.js";
import { HOUR, MINUTE, SECOND } from "../../src/units/duration.js";
import { create, node } from "../support/cluster.js";

/** `wrap` may put something between the client and the server. */
async function watching(wrap = (_client) => ({})) {
  const clock = new VirtualClock();
  const api = new MemoryApi({ clock });
  await create(api, node("a"), node("b"));
  const client = api.client();
  const wire = {
    request: (...args) => client.request(...args),
    watch: (...args) => client.watch(...args),
    ...wrap(client),
  };
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const cluster = createCluster(wire, { clock, log, namespace: "default", random: () => 0.999 });
  const cache = cluster.watchNodes(stop.signal);
  await cache.synced;
  await clock.advance(0);
  const changes = [];
  cache.onChange((name) => changes.push(name));
  const label = (name, v) =>
    api.request("PATCH", `/api/v1/nodes/${name}`, { metadata: { labels: { v } } });
  return { clock, api, client, wire, cluster, cache, changes, label, stop };
}

/** Holds back what passes through it until opened. */
function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened };
}

describe("the Node cache", () => {
  it("stays confirmed in a quiet cluster with about one request a minute", async () => {
    const { clock, client, cache } = await watching();
    let oldest = 0;
    for (let elapsed = 0; elapsed < HOUR; elapsed += 5 * SECOND) {
      await clock.advance(5 * SECOND);
      oldest = Math.max(oldest, clock.now() - cache.confirmedAt);
    }
    expect(oldest).toBeLessThanOrEqual(MINUTE);
    expect(client.calls).toBeLessThan(70);
  });

  it("keeps up with a heartbeat's version without telling listeners", async () => {
    const { clock, api, cache, changes, label } = await watching();
    const beat = await api.request("PATCH", "/api/v1/nodes/a/status", { status: { images: [] } });
    await label("b", "1");
    await clock.advance(0);
    expect(cache.nodes.get("a").resourceVersion).toBe(beat.metadata.resourceVersion);
    expect(changes).toEqual(["b"]);
  });

  it.each(["unreachable", "silent"])(
    "ages while the server is %s, then catches up",
    async (fault) => {
      const { clock, api, client, cache, changes, label } = await watching();
      const before = clock.now();
      client.setFault(fault);
      await label("a", "1");
      await api.request("DELETE", "/api/v1/nodes/b");
      await clock.advance(10 * MINUTE);
      expect(cache.confirmedAt).toBe(before);
      expect([...cache.nodes.keys()]).toEqual(["a", "b"]);
      expect(client.calls).toBeLessThan(30);

      client.setFault(undefined);
      await clock.advance(45 * SECOND);
      expect([...cache.nodes.values()]).toMatchObject([{ name: "a", labels: { v: "1" } }]);
      expect(changes).toEqual(["b", "a"]);
      expect(clock.now() - cache.confirmedAt).toBeLessThan(MINUTE);
    },
  );

  it("lists again when its version has expired", async () => {
    const { clock, api, client, wire, cache, label } = await watching();
    wire.watch = async (...args) => {
      wire.watch = (...later) => client.watch(...later);
      await label("a", "missed");
      api.compact();
      return client.watch(...args);
    };
    await clock.advance(MINUTE + 2 * SECOND);
    expect(cache.nodes.get("a").labels.v).toBe("missed");
  });

  it("falls back to slow polling when every watch is closed at once", async () => {
    const { clock, client, cache, label } = await watching(() => ({
      watch: async () => (async function* () {})(),
    }));
    await label("a", "1");
    await clock.advance(10 * MINUTE);
    expect(cache.nodes.get("a").labels.v).toBe("1");
    expect(client.calls).toBeLessThan(30);
  });

  it("holds our own writes at once, and no late event undoes them", async () => {
    const late = gate();
    const { clock, cluster, cache, label } = await watching((client) => ({
      watch: async (...args) => {
        await late.opened;
        return client.watch(...args);
      },
    }));
    await label("b", "old");
    await cluster.changeNode(cache.nodes.get("a"), { labels: { v: "old" } });
    await cluster.changeNode(cache.nodes.get("a"), { labels: { v: "ours" } });
    await cluster.deleteNode(cache.nodes.get("b"));
    const expected = [{ name: "a", labels: { v: "ours" } }];
    expect([...cache.nodes.values()]).toMatchObject(expected);

    const heard = [];
    cache.onChange((name) => heard.push(name));
    late.open();
    await clock.advance(0);
    expect([...cache.nodes.values()]).toMatchObject(expected);
    expect(heard).toEqual([]);
  });

  it("lets no list that was on its way undo our writes", async () => {
    const { clock, api, client, wire, cluster, cache } = await watching();
    const late = gate();
    wire.request = async (method, path, body) => {
      const answer = await client.request(method, path, body);
      if (path.includes("limit=")) await late.opened;
      return answer;
    };
    client.setFault("unreachable");
    client.setFault(undefined);
    await clock.advance(2 * SECOND);
    await cluster.changeNode(cache.nodes.get("a"), { labels: { v: "ours" } });
    await cluster.deleteNode(cache.nodes.get("b"));
    await create(api, node("c"));
    await cluster.changeNode(await cluster.getNode("c"), { labels: { v: "ours" } });
    wire.watch = () => new Promise(() => {});
    late.open();
    await clock.advance(0);
    const seen = [...cache.nodes.values()].map(({ name, labels }) => [name, labels.v]);
    expect(Object.fromEntries(seen)).toEqual({ a: "ours", c: "ours" });
  });

  it("does not bring back a Node that went while the answer to our write was on its way", async () => {
    const { clock, api, client, wire, cluster, cache } = await watching();
    wire.request = async (...args) => {
      const answer = await client.request(...args);
      await api.request("DELETE", "/api/v1/nodes/a");
      await clock.advance(0);
      return answer;
    };
    await cluster.changeNode(cache.nodes.get("a"), { labels: { v: "1" } });
    expect(cache.nodes.has("a")).toBe(false);
  });

  it("shows a new Node under the name of one that we deleted", async () => {
    const { clock, api, cluster, cache } = await watching();
    await cluster.deleteNode(cache.nodes.get("a"));
    const { metadata } = await create(api, node("a"));
    await clock.advance(0);
    expect(cache.nodes.get("a").uid).toBe(metadata.uid);
  });

  it("believes a server whose versions went back, as after a restore of etcd", async () => {
    const { clock, client, wire, cache, label } = await watching();
    for (const value of ["1", "2", "3"]) await Promise.all([label("a", value), label("b", value)]);
    await clock.advance(0);
    const restored = new MemoryApi({ clock });
    await create(restored, node("a", { labels: { v: "backup" } }));
    wire.request = (...args) => restored.request(...args);
    wire.watch = (...args) => restored.watch(...args);
    client.setFault("unreachable");
    await clock.advance(2 * SECOND);
    expect([...cache.nodes.values()]).toMatchObject([{ name: "a", labels: { v: "backup" } }]);
  });

  it("tells the other listeners when one throws, and none that has unsubscribed", async () => {
    const { clock, cache, label } = await watching();
    const heard = [];
    cache.onChange(() => {
      throw new Error("broken");
    });
    cache.onChange(() => heard.push("gone"))();
    cache.onChange((name) => heard.push(name));
    await label("a", "1");
    await clock.advance(0);
    expect(heard).toEqual(["a"]);
  });

  it("sends nothing once stopped", async () => {
    const { clock, client, stop } = await watching();
    const { calls } = client;
    stop.abort();
    await clock.advance(HOUR);
    expect(client.calls).toBe(calls);
  });
});
