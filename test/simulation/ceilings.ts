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
    };
  }

  project.onServer((server, change) => {
    const pool = truth.poolBoughtFor(server);
    if (change !== "created" || !pool) return;
    const amounts = used(pool);
    const allows = ({ limits, pools, enabled }) => {
      const ceilings = { ...limits, max: pools.find(({ name }) => name === pool)?.max ?? 0 };
      const fits = ([name, amount]) => amount <= (ceilings[name] ?? Infinity);
      return enabled && Object.entries(amounts).every(fits);
    };
    const holds = run.configsOfLast(IN_FLIGHT_MS).some(allows);
    run.require(holds, `1: ${server.name} makes it ${JSON.stringify(amounts)}`);
  });
}

function monthlyPriceOf({ type, location }) {
  const ipv4 = 0.5;
  return type.offerings.find((it) => it.location.name === location).price.monthly + ipv4;
}
