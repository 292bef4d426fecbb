import type { Fleet } from "../../fleet/fleet.js";
import type { Entry } from "../../fleet/journal.js";
import { during } from "../../fleet/term.js";
import { listDaemonSets } from "../../kubernetes/daemon-sets.js";
import { GeassClient, type Unreadable } from "../../kubernetes/geass/client.js";
import { loadOf } from "../../placement/geass/load.js";
import { requiredTagsOf } from "../../placement/geass/platform.js";
import { MINUTE, SECOND } from "../../runtime/clock.js";
import { digestOf } from "../../runtime/digest.js";
import { messageOf } from "../../runtime/log.js";
import { startLoop } from "../../runtime/loop.js";
import { buyFor } from "./buying.js";
import { demandsOf, idsOf, type WorkloadDemand } from "./demands.js";
import { applyNeeds, healthyFloorOf, NEEDS } from "./needs.js";
import { Receipts } from "./receipts.js";
import { retryFor } from "./retrying.js";

/** A refusal can stand for weeks. While nothing else changes, the pods are read this rarely. */
const REVIEW_AFTER_MS = 2 * MINUTE;

/** Geass makes no pod for a workload that does not fit, so CA never hears of it. This buys for those. */
export function startGeass(fleet: Fleet): void {
  const { term } = fleet;
  const { config, notes, journal } = term;
  const instances = () => fleet.view().members.map(({ instance }) => instance);
  const receipts = new Receipts(notes, instances);
  let reviewed = { at: -Infinity, situation: "" };

  async function pass(): Promise<void> {
    const { enabled, namespace } = config.current.geass;
    if (!enabled) {
      journal.declare("geass objects", []);
      return settle([]);
    }
    const geass = new GeassClient(term.kube, namespace);
    const { platform, workloads } = await read(geass);
    receipts.enterServers();
    receipts.keepOnly(workloads.flatMap((workload) => Object.values(idsOf(workload))));
    const nodes = [...term.nodes.nodes.values()];
    const demands = demandsOf(workloads, { platform, nodes, receipts });
    if (demands.length === 0) return settle([]);
    await review(demands, geass);
  }

  /** The needs stay as they were for as long as the objects behind them cannot be read. */
  async function read(geass: GeassClient) {
    try {
      const platform = await geass.platform();
      learn({ requiredTags: requiredTagsOf(platform) });
      const { workloads, unreadable } = await geass.workloads();
      const unsure = unreadable.some(({ ref }) => ref.kind === "GeassDatabase");
      const least = unsure ? notes.get(NEEDS).healthyFloor : 0;
      learn({ healthyFloor: Math.max(least, healthyFloorOf(workloads)) });
      journal.declare("geass objects", unreadable.map(warningOf));
      return { platform, workloads };
    } catch (error) {
      const message = `Geass's objects cannot be read, so nothing is bought for it: ${messageOf(error)}`;
      journal.declare("geass objects", [{ reason: "GeassUnreadable", message, warning: true }]);
      throw error;
    }
  }

  function learn(needs: Partial<typeof NEEDS.empty>): void {
    notes.set(NEEDS, { ...notes.get(NEEDS), ...needs });
    applyNeeds(fleet);
  }

  async function review(demands: readonly WorkloadDemand[], geass: GeassClient): Promise<void> {
    const now = { at: term.clock.now(), situation: situationOf(fleet, demands) };
    if (now.situation === reviewed.situation && now.at - reviewed.at < REVIEW_AFTER_MS) return;
    const daemonSets = await listDaemonSets(term.kube);
    const load = await loadOf(term.cluster.allPods(), daemonSets);
    const parts = { fleet, geass, load, receipts };
    const unmet = await fleet.turns.betweenLoops(() =>
      config.current.geass.enabled ? buyFor(demands, parts) : [],
    );
    await notes.save();
    // With enabled: false the provider only watches.
    const notices = config.current.enabled ? await retryFor(demands, parts) : [];
    settle([...unmet, ...notices]);
    reviewed = now;
  }

  function settle(entries: readonly Entry[]): void {
    reviewed = { at: -Infinity, situation: "" };
    journal.declare("geass", entries);
  }

  applyNeeds(fleet);
  const loop = startLoop(term, { name: "serving Geass", intervalMs: 15 * SECOND, pass });
  during(
    term,
    config.onChange(() => {
      applyNeeds(fleet);
      loop.wake();
    }),
  );
  during(
    term,
    term.nodes.onChange((name) => {
      const node = term.nodes.nodes.get(name);
      if (node && fleet.ledger.behind(node)?.demand !== undefined) loop.wake();
    }),
  );
}

/** Everything that a review depends on, but for the pods. */
function situationOf(fleet: Fleet, demands: readonly WorkloadDemand[]): string {
  const { config, groups } = fleet.view();
  return digestOf([
    config.geass,
    demands.map(({ id, placement, workload }) => [id, placement, workload.standing]),
    [...groups.values()].map(({ id, room, members }) => [id, room.count, members.length]),
    [...groups.values()].map(({ template }) => template),
    [...fleet.term.nodes.nodes.values()].map((n) => [n.labels, n.taints, n.ready, n.cordoned]),
  ]);
}

function warningOf({ ref, problem }: Unreadable): Entry {
  const message = `${ref.kind} ${ref.name} is passed over: ${problem}`;
  return { reason: "GeassUnreadable", message, warning: true, subject: ref };
}
