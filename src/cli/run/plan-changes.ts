import { openCluster } from "../../app/clients.js";
import { PAUSED } from "../../disruption/status.js";
import { listControllers } from "../../doctor/controllers.js";
import { credentialsFromEnv } from "../../hetzner/credentials.js";
import { changesOf, type Changes } from "../../plan/changes.js";
import { loadWith, readPods } from "../../plan/load.js";
import { DryRunMarket } from "../../plan/market.js";
import { valueIn } from "../../state/store.js";
import { counted, firstFew } from "../../units/count.js";
import { groupBy } from "../../units/group-by.js";
import type { PlanningOptions } from "../options.js";
import { paragraphs, report } from "../output.js";
import { openConfig } from "./open-config.js";

export async function planChanges(options: PlanningOptions): Promise<void> {
  const config = openConfig(options);
  // It throws without a token, since the sandbox's empty project would show no change at all.
  credentialsFromEnv(process.env);
  const opened = await openCluster(options);
  const { kube, cluster } = opened;
  const [market, { pods }, budgets, attachments, apiServerVersion, controllers] = await Promise.all(
    [
      DryRunMarket.read({ config, cluster }),
      readPods(opened),
      cluster.disruptionBudgets(),
      cluster.volumeAttachments(),
      cluster.version(),
      listControllers(kube),
    ],
  );
  const { daemons } = await loadWith([], opened, pods);
  const changes = changesOf({
    snapshot: market.reading,
    withVolumes: new Set(attachments.map(({ nodeName }) => nodeName)),
    paused: valueIn(market.reading.stored, PAUSED),
    apiServerVersion,
    pods,
    daemons,
    budgets,
    controllers,
  });
  report(options, changes, describeChanges);
  if (changes.problems.length > 0) process.exitCode = 1;
}

export function describeChanges(changes: Changes): string {
  const { replaced, drained, relabelled, bought, monthly, currency } = changes;
  const reasonOf = ({ why, waits }: Changes["drained"][number]): string =>
    `${why}${waits ? `. It waits: ${waits}` : ""}`;
  function evicting(all: readonly { pods: number }[]): string {
    const pods = all.reduce((sum, it) => sum + it.pods, 0);
    return `, evicting ${counted(pods, "pod")}`;
  }
  const anew = replaced.filter((it) => !it.rebuilt);
  const rebuilt = replaced.filter((it) => it.rebuilt);
  const nodes = [
    ...section(`replaced${evicting(anew)}`, anew, reasonOf),
    ...section(`rebuilt${evicting(rebuilt)}`, rebuilt, reasonOf),
    ...section(`drained and deleted${evicting(drained)}`, drained, reasonOf),
    ...section("relabelled in place", relabelled, ({ added, removed }) =>
      [...removed.map((it) => `-${it}`), ...added.map((it) => `+${it}`)].join(" "),
    ),
    ...bought.map(({ why }) => `${why}.`),
  ];
  const sign = monthly.change.startsWith("-") ? "" : "+";
  const cost =
    monthly.before === monthly.after
      ? `stays at ${monthly.after} ${currency} a month`
      : `goes from ${monthly.before} to ${monthly.after} ${currency} a month (${sign}${monthly.change})`;
  return paragraphs([
    nodes.length > 0 ? nodes : ["No node would be replaced, drained, relabelled or bought."],
    [`The run rate ${cost}.`, ...restartLines(changes)],
    [
      ...changes.warnings.map((it) => `Warning: ${it}`),
      ...changes.problems.map((it) => `Problem: ${it}`),
    ],
  ]);
}

/** Nodes with the same reason share a line. */
function section<T extends { node: string }>(
  fate: string,
  all: readonly T[],
  reasonOf: (item: T) => string,
): string[] {
  if (all.length === 0) return [];
  const lines = [...groupBy(all, reasonOf)].map(([reason, same]) => {
    const names = same.map(({ node }) => node);
    return `  ${firstFew(names)}: ${reason}`;
  });
  return [`${counted(all.length, "node")} would be ${fate}:`, ...lines];
}

function restartLines({ autoscaler: { restarts, flags } }: Changes): string[] {
  if (restarts === null) return ["No pod runs a cluster-autoscaler, so there is none to restart."];
  if (!restarts) return ["The cluster-autoscaler keeps its flags, and does not restart."];
  return [
    "The cluster-autoscaler restarts, because its flags change:",
    ...flags.map(
      ({ name, running = "unset", wanted = "unset" }) => `  --${name}: ${running} to ${wanted}`,
    ),
  ];
}
