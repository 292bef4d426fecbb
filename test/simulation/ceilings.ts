// Promise 1, judged whenever a server of ours comes to exist.
import { MINUTE, SECOND } from "../../src/units/duration.js";
import type { Run } from "./run.js";
import { POOL } from "./truth.js";

const GIB = 2 ** 30;
/** A create that was sent under an earlier config can land this much later. */
const IN_FLIGHT_MS = 45 * SECOND;
/** How old the provider's knowledge may be when a create sets out; see docs/architecture.md. */
const SERVERS_AGE_MS = 20 * SECOND;
const NODES_AGE_MS = 2 * MINUTE;

export function watchCeilings(run: Run) {
  const { world, truth } = run;
  const { project, clock } = world;
  const isOlder = (time: number, ageMs: number) => clock.now() - time > ageMs + IN_FLIGHT_MS;

  /** Nothing shows whose a server is once it has neither its labels nor a Node. */
  const isRecognisable = (server) => POOL in server.labels || truth.nodesOf(server).length > 0;

  /** The lowest that it has had, since a new price takes a while to be seen. */
  const monthlyPriceOf = (server) => truth.lowestPriceOf(server.serverType, server.location);

  function used(pool: string) {
    const ours = truth.ourServers().filter(isRecognisable);
    const sum = (amountOf) => ours.reduce((total, server) => total + amountOf(server), 0);
    const otherNodes = world
      .allNodes()
      .filter((node) => !ours.includes(truth.serverOf(node)))
      .filter(({ name }) => name.startsWith("static-") || isOlder(run.restoredAt, NODES_AGE_MS));
    const isKnown = (server) =>
      !server.name.startsWith("neighbour-") || isOlder(server.createdAt, SERVERS_AGE_MS);
    // One that was given to another pool by hand is above that pool's max through no purchase.
    const inPool = (it) => truth.poolBoughtFor(it) === pool && !run.movedByHand.has(it.id);
    return {
      maxNodesTotal: ours.length + new Set(otherNodes.map((it) => it.providerID || it.name)).size,
      serverLimit: project.servers().filter(isKnown).length,
      maxMonthlyCost: Math.round(sum(monthlyPriceOf) * 100) * 1e8,
      maxCores: sum(({ cores }) => cores),
      maxMemoryBytes: sum(({ memoryGb }) => memoryGb * GIB),
      maxDiskBytes: sum(({ diskGb }) => diskGb * GIB),
      max: ours.filter(inPool).length,
      // Replacements and minimums are never refused for it.
      budget: sum((it) => (isOrderedByCa(it) && inPool(it) ? monthlyPriceOf(it) : 0)),
    };
  }

  /** In a full pool a rollout deletes first, and CA asks for the successor. */
  const followsRecycled = (pool: string) =>
    world.logs.some(
      (it) =>
        it.reason === "Recycled" &&
        it.pool === pool &&
        !/it saves|its max|the max of/.test(it.message),
    );

  project.onServer((server, change) => {
    const pool = truth.poolBoughtFor(server);
    if (change !== "created" || !pool) return;
    const amounts = used(pool);
    const allows = ({ limits, pools, enabled, budget, recycle }) => {
      const { min, max } = sizesOfLate(
        pools.find(({ name }) => name === pool),
        clock.now(),
      );
      const isBudgeted =
        budget && isOrderedByCa(server) && amounts.max > min && !followsRecycled(pool);
      const ceilings = {
        ...limits,
        max: max + ("hetzner-autoscaler/replaces" in server.labels ? (recycle.surge ?? 0) : 0),
        ...(isBudgeted && { budget: Number(budget.monthly) / 1e10 }),
      };
      const fits = ([name, amount]) => amount <= (ceilings[name] ?? Infinity);
      return enabled && Object.entries(amounts).every(fits);
    };
    const holds = run.configsOfLast(IN_FLIGHT_MS).some(allows);
    run.require(holds, `1: ${server.name} makes it ${JSON.stringify(amounts)}`);
  });
}

function isOrderedByCa({ labels }) {
  return POOL in labels && !("hetzner-autoscaler/ordered-by" in labels);
}

/** The highest that a create which lands now may have set out under. */
function sizesOfLate(pool, now: number) {
  const { min = 0, max = 0, schedules: [window] = [] } = pool ?? {};
  if (!window) return { min, max };
  const opensAt = new Date(now).setUTCHours(12, parseInt(window.schedule), 0, 0);
  const closesAt = opensAt + window.durationMs;
  const maxes = [
    (now < opensAt + IN_FLIGHT_MS || now >= closesAt) && max,
    now >= opensAt && now < closesAt + IN_FLIGHT_MS && window.max,
    // A window's min is bought ahead of it.
    now < closesAt + IN_FLIGHT_MS && window.min,
  ];
  return { min: Math.max(min, window.min), max: Math.max(...maxes.map(Number)) };
}
