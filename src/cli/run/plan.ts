import { openCluster } from "../../app/clients.js";
import { GeassClient } from "../../geass/api/client.js";
import { claimOf } from "../../geass/rules/capacity.js";
import { needsOf, requiredTagsOf, type Platform } from "../../geass/rules/platform.js";
import { asSeenBy, titleOf, type Workload } from "../../geass/rules/workload.js";
import { withPlannedVolumes } from "../../kubernetes/storage.js";
import { plainPod } from "../../model/pod.js";
import { platformOf, workloadsOf } from "../../plan/geass-objects.js";
import { loadWith, pendingBatchesOf, readPods } from "../../plan/load.js";
import type { PodSet } from "../../plan/manifests.js";
import { DryRunMarket } from "../../plan/market.js";
import { budgetWarningsOf, describePrices, priceListOf } from "../../plan/prices.js";
import { progress } from "../../runtime/log.js";
import { planFor } from "../../scheduling/plan.js";
import { Simulator } from "../../scheduling/simulator.js";
import type { PlanningOptions } from "../options.js";
import { report } from "../output.js";
import { openConfig } from "./open-config.js";
import { describePlan, planReportOf, type PlanReport } from "./plan-report.js";
import { manifestsOf } from "./read-manifests.js";

export interface PlanOptions extends PlanningOptions {
  pending?: boolean;
}

export async function plan(options: PlanOptions): Promise<void> {
  const { filename, pending, kubeconfig, sandbox } = options;
  const config = openConfig(options, { machineConfigOptional: true });
  const files = await manifestsOf(filename);
  if (
    filename &&
    !pending &&
    files.podSets.length + files.workloads.length + files.idle.size === 0
  ) {
    throw new Error(
      "the manifests hold no Deployment, StatefulSet, Job, Pod, GeassApp or GeassDatabase",
    );
  }

  // Whichever cluster is at hand may have nothing to do with this config, so it has to be asked for.
  const opened = pending || kubeconfig !== undefined ? await openCluster(options) : undefined;
  const { kube, cluster } = opened ?? {};
  if (!cluster && config.limits.maxNodesTotal !== undefined) {
    progress("Static nodes count against limits.maxNodesTotal too; --kubeconfig includes them.");
  }
  const wantsGeass = config.geass.enabled || files.workloads.length > 0;
  const geass = kube && wantsGeass ? new GeassClient(kube, config.geass.namespace) : undefined;
  const platform = await platformOf(files, geass);
  const requiredTags = requiredTagsOf(platform);
  const market = await DryRunMarket.read({ config, sandbox, cluster, requiredTags });
  const mistyped = market.reading.offerings.filter(({ template }) => !template);
  if (mistyped.length > 0) process.exitCode = 1;
  for (const warning of budgetWarningsOf(market.reading)) progress(`warning: ${warning}`);
  if (!filename && !pending) return report(options, priceListOf(market), describePrices);

  const { pods, claims } = opened ? await readPods(opened) : { pods: [], claims: new Map() };
  const podSets = [...files.podSets, ...geassPodsOf(await workloadsOf(files, geass), platform)];
  const { daemons } = await loadWith(files.daemons, opened, pods);
  function planAt(size: "count" | "maxCount"): PlanReport {
    const untouched = new DryRunMarket(market.reading);
    const batches = [
      ...podSets.flatMap((it) => withPlannedVolumes({ ...it, count: it[size] }, claims)),
      ...(pending ? pendingBatchesOf(pods) : []),
    ];
    const simulator = Simulator.of([...market.reading.nodes.values()], pods, { daemons });
    for (const template of market.reading.coming) simulator.addNode(template);
    const planned = planFor(batches, simulator, untouched);
    return planReportOf(planned, batches, untouched, opened !== undefined);
  }

  const most = podSets.some((it) => it.maxCount > it.count) ? planAt("maxCount") : null;
  const result = {
    ...planAt("count"),
    complete: files.uncounted.length === 0,
    uncounted: files.uncounted,
    atMaxReplicas: most && {
      pods: most.pods,
      purchases: most.purchases,
      total: most.total,
      unplaced: most.unplaced,
    },
    problems: mistyped.map(({ id, problem }) => `${id}: ${problem}`),
  };
  report(options, result, describePlan);
  if (result.unplaced.length > 0) process.exitCode = 1;
}

function geassPodsOf(workloads: readonly Workload[], platform: Platform): PodSet[] {
  return workloads
    .filter(({ external }) => !external)
    .map((workload) => {
      const { copies, placement, requests } = claimOf(workload, platform, "operator");
      return {
        name: titleOf(workload),
        count: copies,
        maxCount: Math.max(copies, asSeenBy(workload, "operator").maxReplicas),
        pod: plainPod(needsOf(placement, requests)),
      };
    });
}
