import type { Fleet } from "../fleet/fleet.js";
import { listDaemonSets } from "../kubernetes/daemon-sets.js";
import { NEEDS } from "../offerings/learned.js";
import { digestOf } from "../runtime/digest.js";
import { messageOf } from "../runtime/log.js";
import { startLoop } from "../runtime/loop.js";
import type { Event } from "../state/event-recorder.js";
import { during } from "../state/leader-context.js";
import { MINUTE, SECOND } from "../units/duration.js";
import { GeassClient, type Unreadable } from "./api/client.js";
import {
  buyFor,
  demandsOf,
  healthyFloorOf,
  idsOf,
  retryFor,
  type WorkloadDemand,
} from "./demands.js";
import { Receipts } from "./receipts.js";
import { loadOf } from "./rules/load.js";
import { requiredTagsOf } from "./rules/platform.js";

/** A refusal can stand for weeks. While nothing else changes, the pods are read this rarely. */
const REVIEW_AFTER_MS = 2 * MINUTE;

/** Geass makes no pod for a workload that does not fit, so CA never hears of it. This buys for those. */
export function startGeass(fleet: Fleet): void {
  const { context } = fleet;
  const { config, store, recorder } = context;
  const instances = () => fleet.snapshot().members.map(({ instance }) => instance);
  const receipts = new Receipts(store, instances);
  let reviewed = { at: -Infinity, situation: "" };

  async function pass(): Promise<void> {
    const { enabled, namespace } = config.current.geass;
    if (!enabled) {
      recorder.setConditions("geass objects", []);
      return settle([]);
    }
    const geass = new GeassClient(context.kube, namespace);
    const { platform, workloads } = await read(geass);
    receipts.enterServers();
    receipts.keepOnly(workloads.flatMap((workload) => Object.values(idsOf(workload))));
    const nodes = [...context.nodes.nodes.values()];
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
      const least = unsure ? store.get(NEEDS).healthyFloor : 0;
      learn({ healthyFloor: Math.max(least, healthyFloorOf(workloads)) });
      recorder.setConditions("geass objects", unreadable.map(warningOf));
      return { platform, workloads };
    } catch (error) {
      const message = `Geass's objects cannot be read, so nothing is bought for it: ${messageOf(error)}`;
      const warning = { reason: "GeassUnreadable", message, warning: true };
      recorder.setConditions("geass objects", [warning]);
      throw error;
    }
  }

  function learn(needs: Partial<typeof NEEDS.empty>): void {
    store.set(NEEDS, { ...store.get(NEEDS), ...needs });
  }

  async function review(demands: readonly WorkloadDemand[], geass: GeassClient): Promise<void> {
    const now = { at: context.clock.now(), situation: situationOf(fleet, demands) };
    if (now.situation === reviewed.situation && now.at - reviewed.at < REVIEW_AFTER_MS) return;
    const daemonSets = await listDaemonSets(context.kube);
    const load = await loadOf(context.cluster.allPods(), daemonSets);
    const parts = { fleet, geass, load, receipts };
    const unmet = await fleet.autoscalerLoop.betweenLoops(() =>
      config.current.geass.enabled ? buyFor(demands, parts) : [],
    );
    await store.save();
    // With enabled: false the provider only watches.
    const notices = config.current.enabled ? await retryFor(demands, parts) : [];
    settle([...unmet, ...notices]);
    reviewed = now;
  }

  function settle(entries: readonly Event[]): void {
    reviewed = { at: -Infinity, situation: "" };
    recorder.setConditions("geass", entries);
  }

  function forgetIfOff(): void {
    if (!config.current.geass.enabled) learn(NEEDS.empty);
  }

  forgetIfOff();
  const loop = startLoop(context, { name: "serving Geass", intervalMs: 15 * SECOND, pass });
  during(context, config.onChange(forgetIfOff));
  during(context, config.onChange(loop.wake));
  context.nodes.onChange((name) => {
    const node = context.nodes.nodes.get(name);
    if (node && fleet.snapshot().behind(node)?.instance.demand !== undefined) loop.wake();
  });
}

/** Everything that a review depends on, but for the pods. */
function situationOf(fleet: Fleet, demands: readonly WorkloadDemand[]): string {
  const { config, groups } = fleet.snapshot();
  return digestOf([
    config.geass,
    demands.map(({ id, placement, workload }) => [id, placement, workload.standing]),
    [...groups.values()].map(({ id, room, members }) => [id, room.count, members.length]),
    [...groups.values()].map(({ template }) => template),
    [...fleet.context.nodes.nodes.values()].map((n) => [n.labels, n.taints, n.ready, n.cordoned]),
  ]);
}

function warningOf({ ref, problem }: Unreadable): Event {
  const message = `${ref.kind} ${ref.name} is passed over: ${problem}`;
  return { reason: "GeassUnreadable", message, warning: true, subject: ref };
}
