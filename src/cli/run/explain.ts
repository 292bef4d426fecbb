import { openCluster, type ClusterOptions, type OpenCluster } from "../../app/clients.js";
import { qualifiedName } from "../../disruption/evictable.js";
import { SAVINGS } from "../../disruption/savings/status.js";
import { unless } from "../../kubernetes/api.js";
import { lastEventsOf, type SeenEvent } from "../../kubernetes/events.js";
import { leaderStatus, statusAt } from "../../monitoring/read-status.js";
import { optionalTimestampOf, timestampOf } from "../../monitoring/status.js";
import { minuteOf } from "../../monitoring/wording.js";
import { explainNode, type NodeExplanation } from "../../plan/explain/node.js";
import { explainPods, type PodExplanation } from "../../plan/explain/pods.js";
import type { Scene } from "../../plan/explain/scene.js";
import { loadWith, readPods } from "../../plan/load.js";
import { DryRunMarket } from "../../plan/market.js";
import { systemClock as clock } from "../../runtime/clock.js";
import { messageOf, progress } from "../../runtime/log.js";
import { valueIn } from "../../state/store.js";
import { firstFew } from "../../units/count.js";
import { formatDuration, SECOND } from "../../units/duration.js";
import { printable, printableLines, table } from "../../units/printable.js";
import type { ConfigOptions } from "../options.js";
import { report, type OutputOptions } from "../output.js";
import { openConfig } from "./open-config.js";

export interface ExplainOptions extends ConfigOptions, ClusterOptions, OutputOptions {
  url?: URL;
}

export async function explain(name: string | undefined, options: ExplainOptions): Promise<void> {
  const { scene, market } = await readScene(options);
  const { at, nodes } = scene.snapshot;
  // As kubectl prints them, names may begin with their kind.
  const node = name === undefined ? undefined : nodes.get(name.replace(/^nodes?\//, ""));
  if (node) {
    const it = explainNode(scene, node);
    const times = {
      until: optionalTimestampOf(it.until),
      paidUntil: optionalTimestampOf(it.paidUntil),
      event: eventOf(it),
    };
    return report(options, { ...it, ...times }, () => describeNode(it, at));
  }

  const bare = name?.replace(/^pods?\//, "");
  const named = scene.pods.filter(
    (pod) => [name, bare].includes(qualifiedName(pod)) || pod.name === bare,
  );
  if (name !== undefined && named.length === 0) {
    throw new Error(printable(`the cluster has no node or pod named ${name}`));
  }
  const all = explainPods(scene, market, name === undefined ? undefined : named);
  const placeable = all.every((it) => it.placeable);
  const explanations = all.map((it) => ({ ...it, event: eventOf(it) }));
  report(options, { placeable, explanations }, () =>
    all.length === 0
      ? "No pod is waiting for a node."
      : all.map((it) => describePods(it, at)).join("\n\n"),
  );
  if (!placeable) process.exitCode = 1;
}

async function readScene(options: ExplainOptions): Promise<{ scene: Scene; market: DryRunMarket }> {
  const config = openConfig(options, { machineConfigOptional: true, quiet: true });
  const opened = await openCluster(options);
  const { kube, cluster } = opened;
  const [market, { pods }, budgets, events] = await Promise.all([
    DryRunMarket.read({ config, cluster }),
    readPods(opened),
    cluster.disruptionBudgets(),
    unless([403], lastEventsOf(kube, "cluster-autoscaler")),
  ]);
  if (!events)
    progress("warning: this account may not list Events, so the cluster-autoscaler's are left out");
  const { daemons } = await loadWith([], opened, pods);
  // Last, so that a server bought for a pod that has been read is seen.
  const provider = await readProvider(opened, options);
  const scene = {
    snapshot: market.reading,
    ...provider,
    pods,
    daemons,
    budgets,
    savings: valueIn(market.reading.stored, SAVINGS).open,
    events: events ?? new Map(),
  };
  return { scene, market };
}

async function readProvider(
  { kube }: OpenCluster,
  { url, namespace }: ExplainOptions,
): Promise<Pick<Scene, "status" | "absence">> {
  try {
    const status = await (url ? statusAt(url) : leaderStatus(kube, { clock, namespace }));
    if (status?.leading) return { status, absence: undefined };
    const absence = status?.whyNotLeading ?? `nobody holds the Lease in the namespace ${namespace}`;
    return { status: undefined, absence };
  } catch (error) {
    if (url) throw error;
    progress(
      printable(
        `warning: ${messageOf(error)}. Stock-outs and the autoscaler's silence are not seen; give --url`,
      ),
    );
    return { status: undefined, absence: undefined };
  }
}

function eventOf({ event }: { event: SeenEvent | undefined }): object | undefined {
  return event && { ...event, at: timestampOf(event.at) };
}

function describePods({ pods, message, pools, event }: PodExplanation, now: number): string {
  const rows = pools.map((it) => [
    it.groups.length === 1 ? it.groups.join() : it.pool,
    it.cause,
    it.message,
  ]);
  return printableLines([
    `${firstFew(pods)}: ${message}`,
    ...(rows.length > 0 ? table(rows).split("\n") : []).map((line) => `  ${line}`),
    ...eventLines(event, now),
  ]);
}

function describeNode(it: NodeExplanation, now: number): string {
  const { node, stays, reasons, until, paidUntil, event } = it;
  const minute = (at: number): string => minuteOf(timestampOf(at));
  const fate =
    until === undefined
      ? "stays for as long as any of this holds"
      : `stays until about ${minute(until)}`;
  return printableLines([
    `Node ${node} ${stays ? fate : "is on its way out"}:`,
    ...reasons.map(({ message }) => `  ${message}`),
    ...(paidUntil === undefined ? [] : [`  Its server is paid for until ${minute(paidUntil)}.`]),
    ...eventLines(event, now),
  ]);
}

function eventLines(event: SeenEvent | undefined, now: number): string[] {
  if (!event) return [];
  const age = formatDuration(Math.max(0, Math.round((now - event.at) / SECOND)) * SECOND);
  return [`  The cluster-autoscaler said ${age} ago: ${event.reason}: ${event.message}`];
}
