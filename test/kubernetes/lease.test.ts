import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { acquireLease, leaseHolder } from "../../src/kubernetes/lease.js";
import { sleep } from "../../src/runtime/clock.js";
import { silentLog as log } from "../../src/runtime/log.js";
import { MemoryApi } from "../../src/sandbox/cluster/memory-api.js";
import { VirtualClock } from "../support/virtual-clock.js";
import { HOUR, MINUTE, SECOND } from "../../src/units/duration.js";

const PATH = "/apis/coordination.k8s.io/v1/namespaces/default/leases/hetzner-autoscaler";

function world() {
  const clock = new VirtualClock();
  const api = new MemoryApi({ clock });
  function start(holder, { skewMs = 0, replyMs = 0, fault, namespace = "default" } = {}) {
    const client = api.client();
    client.setFault(fault);
    const stop = new AbortController();
    const ownClock = {
      now: () => clock.now() + skewMs,
      wall: () => clock.now() + skewMs + copy.stepMs,
      after: (...args) => clock.after(...args),
    };
    const wire = {
      async request(...args) {
        const answer = await client.request(...args);
        if (replyMs > 0) await sleep(clock, replyMs);
        return answer;
      },
    };
    const options = { clock: ownClock, log, signal: stop.signal, namespace, holder };
    const copy = { client, stop, stepMs: 0, lease: undefined, outcome: undefined };
    copy.outcome = acquireLease(wire, options).then(
      (lease) => (copy.lease = lease),
      (error) => error,
    );
    return copy;
  }
  async function holding(holder, options) {
    const copy = start(holder, options);
    await clock.run(copy.outcome);
    return copy;
  }
  return {
    clock,
    api,
    start,
    holding,
    holder: () => leaseHolder(api, { clock, namespace: "default" }),
  };
}

describe("the Lease", () => {
  it("stays with its holder, whatever a contender's clock says", async () => {
    const { clock, start, holding, holder } = world();
    const a = await holding("a");
    const b = start("b", { skewMs: HOUR });
    await clock.advance(10 * MINUTE);
    expect([a.lease.validFor(50 * SECOND), b.lease, await holder()]).toEqual([
      true,
      undefined,
      "a",
    ]);
  });

  it("counts its term from when the request was sent", async () => {
    const { holding } = world();
    const { lease } = await holding("a", { replyMs: 10 * SECOND, namespace: "kube-system" });
    expect([lease.validFor(49 * SECOND), lease.validFor(50 * SECOND)]).toEqual([true, false]);
  });

  it("makes a restarted process of the same name wait out the term", async () => {
    const { clock, start, holding } = world();
    (await holding("a")).client.setFault("dead");
    const again = start("a");
    await clock.advance(59 * SECOND);
    expect(again.lease).toBeUndefined();
    await clock.advance(3 * SECOND);
    expect(again.lease.validFor(0)).toBe(true);
  });

  it.each(["unreachable", "silent", "dead"])(
    "is lost on time when the server is %s",
    async (fault) => {
      const { clock, holding, holder } = world();
      const { client, lease } = await holding("a");
      client.setFault(fault);
      await clock.advance(MINUTE - 1);
      expect(lease.lost.aborted).toBe(false);
      await clock.advance(1);
      expect([lease.lost.aborted, lease.validFor(0), await holder()]).toEqual([
        true,
        false,
        undefined,
      ]);
    },
  );

  it("outlasts lost replies, an edit and a deletion", async () => {
    const { clock, api, start } = world();
    const a = start("a", { fault: "lost-replies" });
    await clock.advance(SECOND);
    a.client.setFault(undefined);
    await clock.advance(2 * SECOND);
    start("b");
    for (const disturb of [
      async () => a.client.setFault("lost-replies"),
      async () => a.client.setFault(undefined),
      () => api.request("PATCH", PATH, { metadata: { labels: { by: "hand" } } }),
      () => api.request("DELETE", PATH),
    ]) {
      await disturb();
      await clock.advance(30 * SECOND);
    }
    expect(a.lease.validFor(50 * SECOND)).toBe(true);
  });

  it("is lost at the next renewal once another holds it, and is then not released", async () => {
    const { clock, api, holding, holder } = world();
    const { lease } = await holding("a");
    await api.request("PATCH", PATH, { spec: { holderIdentity: "b" } });
    await clock.advance(5 * SECOND);
    expect(lease.lost.reason.message).toContain("another process holds it");
    await lease.release();
    expect(await holder()).toBe("b");
  });

  it.each([0, 20 * SECOND, 2 * MINUTE])("passes on %i ms after a release", async (keepForMs) => {
    const { clock, start, holding } = world();
    const a = await holding("a");
    const b = start("b");
    await clock.advance(7 * SECOND);
    a.stop.abort();
    await a.lease.release(keepForMs);
    const releasedAt = clock.now();
    expect([a.lease.validFor(0), a.lease.lost.aborted]).toEqual([false, false]);
    await clock.run(b.outcome);
    expect(clock.now() - releasedAt).toBeGreaterThanOrEqual(keepForMs);
    expect(clock.now() - releasedAt).toBeLessThanOrEqual(keepForMs + 4 * SECOND);
  });

  it("stops waiting when the signal aborts", async () => {
    const { clock, start, holding } = world();
    await holding("a");
    const b = start("b");
    await clock.advance(SECOND);
    b.stop.abort(new Error("shutting down"));
    await expect(b.outcome).resolves.toMatchObject({ message: "shutting down" });
  });

  it("is never valid for two at once, under any faults", async () => {
    const step = fc.record({
      who: fc.nat(2),
      fault: fc.constantFrom(undefined, "unreachable", "silent", "lost-replies"),
      seconds: fc.integer({ min: 1, max: 90 }),
    });
    const property = fc.asyncProperty(fc.array(step, { maxLength: 8 }), async (steps) => {
      const { clock, start } = world();
      const copies = [0, 1, 2].map((i) => start(`${i}`, { skewMs: i * HOUR, replyMs: i * 700 }));
      for (const { who, fault, seconds } of steps) {
        copies[who].client.setFault(fault);
        for (let i = 0; i < seconds; i++) {
          await clock.advance(SECOND);
          expect(copies.filter(({ lease }) => lease?.validFor(0)).length).toBeLessThan(2);
        }
      }
    });
    await fc.assert(property, { numRuns: 40 });
  });
});

describe("a wall clock that steps", () => {
  it("back keeps no leader that is cut off", async () => {
    const { clock, holding } = world();
    const first = await holding("first");
    first.client.setFault("unreachable");
    first.stepMs = -5 * MINUTE;
    await clock.advance(MINUTE);
    expect(first.lease.validFor(0)).toBe(false);
  });

  it("forward, as after a suspension, stops writes until the next renewal", async () => {
    const { clock, holding } = world();
    const first = await holding("first");
    first.stepMs = 5 * MINUTE;
    expect(first.lease.validFor(0)).toBe(false);
    await clock.advance(6 * SECOND);
    expect(first.lease.validFor(30 * SECOND)).toBe(true);
  });
});

it.each(["kube-system", "third"])("keeps out a copy in the namespace %s", async (namespace) => {
  const { clock, holding, start } = world();
  const first = await holding("first");
  const second = start("second", { namespace });
  await clock.advance(5 * MINUTE);
  expect(second.lease).toBeUndefined();
  first.stop.abort();
  await clock.advance(MINUTE + 5 * SECOND);
  expect(second.lease.validFor(0)).toBe(true);
});
