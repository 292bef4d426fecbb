import { openCluster } from "../../app/clients.js";
import { GeassClient } from "../../geass/api/client.js";
import { claimOf } from "../../geass/rules/capacity.js";
import { needsOf, requiredTagsOf, type Platform } from "../../geass/rules/platform.js";
import { titleOf, type Workload } from "../../geass/rules/workload.js";
import { withPlannedVolumes } from "../../kubernetes/storage.js";
import { plainPod } from "../../model/pod.js";
import { platformOf, workloadsOf } from "../../plan/geass-objects.js";
import { loadWith, readPods } from "../../plan/load.js";
import { DryRunMarket } from "../../plan/market.js";
import { pendingBatchesOf } from "../../plan/pending.js";
import { describePrices, priceListOf } from "../../plan/prices.js";
import { progress } from "../../runtime/log.js";
import type { Batch } from "../../scheduling/batches.js";
import { planFor } from "../../scheduling/plan.js";
import { Simulator } from "../../scheduling/simulator.js";
import { report } from "../output.js";
import type { PlanningOptions } from "../planning-options.js";
import { openConfig } from "./open-config.js";
import { describePlan, planReportOf } from "./plan-report.js";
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
  const live = cluster && { cluster, nodes: await cluster.listNodes() };
  const requiredTags = requiredTagsOf(platform);
  const market = await DryRunMarket.read({ config, sandbox, live, requiredTags });
  if (!filename && !pending) return report(options, priceListOf(market), describePrices);

  const { pods, claims } = opened ? await readPods(opened) : { pods: [], claims: new Map() };
  const batches = [
    ...files.podSets.flatMap((batch) => withPlannedVolumes(batch, claims)),
    ...geassBatchesOf(await workloadsOf(files, geass), platform),
    ...(pending ? pendingBatchesOf(pods) : []),
  ];
  const { daemons } = await loadWith(files, opened, pods);
  const simulator = Simulator.of(live?.nodes ?? [], pods, { daemons });
  for (const template of market.reading.coming) simulator.addNode(template);
  const planned = planFor(batches, simulator, market);
  report(options, planReportOf(planned, batches, market, opened !== undefined), describePlan);
  if (planned.unplaced.length > 0) process.exitCode = 1;
}

function geassBatchesOf(workloads: readonly Workload[], platform: Platform): Batch[] {
  return workloads
    .filter(({ external }) => !external)
    .map((workload) => {
      const { copies, placement, requests } = claimOf(workload, platform, "operator");
      return {
        name: titleOf(workload),
        count: copies,
        pod: plainPod(needsOf(placement, requests)),
      };
    });
}
