// A world under a modelled cluster-autoscaler, with what its fleet cost and what its pods went through.
import { HOUR, MINUTE, SECOND } from "../../src/units/duration.js";
import { startModelledAutoscaler } from "../../test/support/modelled-autoscaler.js";
import { createWorld } from "../../test/support/world.js";
import { percentile } from "./figures.js";
import { idleClock } from "./idle-clock.js";

const IPV4 = { hourly: 0.0008, monthly: 0.5 };

export const ANY_TYPE = {
  name: "general",
  serverTypes: ["cx*", "cpx*"],
  location: "fsn1",
  max: 100,
};

export const RELAXED = { keepReplicasApart: false, evictSingleReplicas: true };

/** From the sandbox's own price list, with the IPv4 address. */
export function listPriceOf({ type, location }) {
  const { hourly, monthly } = type.offerings.find((it) => it.location.name === location).price;
  return { hourly: hourly + IPV4.hourly, monthly: monthly + IPV4.monthly };
}

export async function startMetered(document: object, seed = 1) {
  const world = await createWorld(document, { seed });
  const { clock, project, api } = world;
  const meter = { changedAt: clock.now(), changes: 0 };
  const timers = idleClock(clock);
  const waitsMs = [];
  const lives = new Map();
  project.onServer((server, change) => {
    meter.changedAt = clock.now();
    meter.changes++;
    timers.busyFor(MINUTE);
    lives.set(server.id, { server, endedAt: change === "deleted" ? clock.now() : undefined });
  });
  const pendingSince = new Map();
  api.onWrite(({ resource, before, after }) => {
    if (resource === "pods" || resource === "nodes") timers.busyFor(15 * SECOND);
    if (resource !== "pods") return;
    const { uid } = (after ?? before).metadata;
    if (!before) pendingSince.set(uid, clock.now());
    if (!pendingSince.has(uid) || (after && !after.spec.nodeName)) return;
    waitsMs.push(clock.now() - pendingSince.get(uid));
    pendingSince.delete(uid);
  });
  const evicted = new Set();
  world.spawn({
    timers,
    leaseMs: 10 * MINUTE,
    kube(_, path) {
      if (path.endsWith("/eviction")) evicted.add(path);
    },
  });
  await world.until(() => world.provider);
  const autoscaler = startModelledAutoscaler(world, timers);

  /** Hetzner's bill, for a run that stays within one calendar month. */
  function bill() {
    return [...lives.values()].reduce((sum, { server, endedAt = clock.now() }) => {
      const { hourly, monthly } = listPriceOf(server);
      const hours = Math.max(1, Math.ceil((endedAt - server.createdAt) / HOUR));
      return sum + Math.min(monthly, hours * hourly);
    }, 0);
  }

  return {
    world,
    meter,
    result: () => ({
      bill: bill(),
      evictions: evicted.size + autoscaler.did.evicted,
      waitsMs: [...waitsMs, ...[...pendingSince.values()].map((since) => clock.now() - since)],
    }),
  };
}

export function describePods({ evictions, waitsMs }) {
  const waited = waitsMs.filter((ms) => ms > 0).length;
  const p95 = Math.round(percentile(waitsMs, 0.95) / SECOND);
  return `${evictions} evictions; ${waited} of ${waitsMs.length} pods waited, ${p95} s at p95`;
}
