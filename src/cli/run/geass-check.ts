import { openCluster } from "../../app/clients.js";
import { GeassClient } from "../../geass/api/client.js";
import {
  checkCapacity,
  claimOf,
  exclusionOf,
  operatorRefusal,
  type Verdict,
} from "../../geass/rules/capacity.js";
import { HA_NODES, HA_WAIT } from "../../geass/rules/ha.js";
import type { Load } from "../../geass/rules/load.js";
import * as rules from "../../geass/rules/platform.js";
import { Supply } from "../../geass/rules/supply.js";
import { amountText, whereOf, type Amount } from "../../geass/rules/verdicts.js";
import { titleOf, type Workload, type WorkloadPlacement } from "../../geass/rules/workload.js";
import { GEASS_NAMESPACE } from "../../model/names.js";
import { isHealthy, type Labels, type Node } from "../../model/node.js";
import type { Toleration } from "../../model/pod.js";
import { platformOf, workloadsOf } from "../../plan/geass-objects.js";
import { loadWith } from "../../plan/load.js";
import { DryRunMarket } from "../../plan/market.js";
import { purchaseOf, purchaseText, type PurchaseReport } from "../../plan/purchases.js";
import { progress } from "../../runtime/log.js";
import { counted } from "../../units/count.js";
import { printable, printableLines } from "../../units/printable.js";
import type { PlanningOptions } from "../options.js";
import { report } from "../output.js";
import { openConfig } from "./open-config.js";
import { manifestsOf } from "./read-manifests.js";

export interface CheckOptions extends PlanningOptions {
  geassNamespace?: string;
}

interface Scene {
  platform: rules.Platform;
  nodes: readonly Node[];
  load: Load;
}

/** With neither a purchase nor an obstacle, servers on their way cover the workload. */
interface Growth {
  purchase: PurchaseReport | null;
  obstacles: string[];
}

interface Checked extends Pick<Verdict, "total" | "available" | "leftOut"> {
  kind: string;
  name: string;
  fits: boolean;
  message: string | null;
  placement: WorkloadPlacement;
  nodeSelector: Labels;
  tolerations: readonly Toleration[];
  copies: number;
  each: Amount;
  eligible: string[];
  warnings: string[];
  growth?: Growth;
}

export async function checkWorkloads(options: CheckOptions): Promise<void> {
  const config =
    (options.config ?? options.nodes) && openConfig(options, { machineConfigOptional: true });
  const files = await manifestsOf(options.filename);
  if (files.workloads.length === 0) {
    throw new Error("the manifests hold no GeassApp or GeassDatabase");
  }
  for (const workload of files.workloads.filter(({ external }) => external)) {
    progress(printable(`${titleOf(workload)} is external, so it needs no node.`));
  }
  const { kube, cluster } = await openCluster(options);
  const namespace = options.geassNamespace ?? config?.geass.namespace ?? GEASS_NAMESPACE;
  const geass = new GeassClient(kube, namespace);
  const [platform, given, nodes, load] = await Promise.all([
    platformOf(files, geass),
    workloadsOf(files, geass),
    cluster.listNodes(),
    loadWith(files.daemons, { kube, cluster }),
  ]);
  const scene = { platform, nodes, load };
  const requiredTags = rules.requiredTagsOf(platform);
  const market =
    config &&
    (await DryRunMarket.read({ config, cluster, requiredTags, sandbox: options.sandbox }));
  const growthFor = market && growerOf(market, scene);

  const workloads = given
    .filter(({ external }) => !external)
    .map((workload) => {
      const checked = check(workload, scene);
      return { ...checked, growth: growthFor?.(workload, checked.fits) };
    });
  const fits = workloads.every((it) => it.fits);
  const currency = market?.reading.catalog.pricing.currency;
  report(options, { fits, currency, workloads }, () =>
    workloads.map((it) => printableLines(linesOf(it, currency ?? ""))).join("\n\n"),
  );
  if (!fits) process.exitCode = 1;
}

/** As in the dashboard, each workload is checked as if it were the only new one. */
function check(workload: Workload, scene: Scene): Checked {
  const claim = claimOf(workload, scene.platform, "dashboard");
  const { refusal, eligible, ...verdict } = checkCapacity(claim, scene.nodes, scene.load);
  const { placement, requests, copies } = claim;
  const { nodeSelector, tolerations } = rules.needsOf(placement, requests);
  return {
    kind: workload.kind,
    name: workload.name,
    fits: refusal === undefined,
    message: refusal ?? null,
    placement,
    nodeSelector,
    tolerations,
    copies,
    each: { millicores: requests.millicores, memoryBytes: requests.memoryBytes },
    total: verdict.total,
    available: verdict.available,
    eligible: eligible.map(({ name }) => name),
    leftOut: verdict.leftOut,
    warnings: warningsOf(workload, refusal === undefined, scene),
  };
}

function warningsOf(workload: Workload, fits: boolean, { platform, nodes, load }: Scene): string[] {
  const claim = claimOf(workload, platform, "dashboard");
  const placeable = new Supply(nodes, load).placeable(claim);
  const operators = claimOf(workload, platform, "operator");
  const operatorFits = operatorRefusal(operators, nodes, load) === undefined;
  const jobs = rules.jobPlacementOf(workload, platform);
  const theirs = workload.kind === "GeassApp" ? "builds and schedules" : "backups and restores";
  const healthy = nodes.filter(isHealthy).length;
  return [
    fits &&
      placeable < claim.copies &&
      `the sum fits, but only ${placeable} of ${counted(claim.copies, "copy", "copies")} would find a node; the rest would be Pending`,
    fits !== operatorFits &&
      `applied with kubectl, it would be ${operatorFits ? "let through" : "refused"}: the operator counts ${counted(operators.copies, "copy", "copies")}`,
    fits &&
      nodes.every((node) => exclusionOf(jobs, node)) &&
      `its ${theirs} do not get its tags, and no node in ${whereOf(jobs)} is open to them`,
    workload.highAvailability && healthy < HA_NODES && `${HA_WAIT}, and this one has ${healthy}`,
    workload.draft && "it is a draft, and does not run until spec.deploy.enabled is true",
  ].filter((warning) => warning !== false);
}

/** Unlike the verdicts, purchases add up: a later workload can use what an earlier one leaves. */
function growerOf(
  market: DryRunMarket,
  { platform, nodes, load }: Scene,
): (workload: Workload, fits: boolean) => Growth | undefined {
  const supply = new Supply(nodes, load);
  for (const template of market.reading.coming) supply.expect(template, 1);
  return (workload, fits) => {
    const healthyNodes = workload.highAvailability ? HA_NODES : 0;
    const demand = { ...claimOf(workload, platform, "dashboard"), healthyNodes };
    if (supply.covers(demand)) {
      supply.take(demand);
      return fits ? undefined : { purchase: null, obstacles: [] };
    }
    const remedy = supply.remedy(demand, market.groups(), market.expander());
    if ("obstacles" in remedy) {
      const { obstacles } = remedy;
      return { purchase: null, obstacles: obstacles[0] ? obstacles : ["the config has no pool"] };
    }
    const { group, nodeCount } = remedy.option;
    market.buy(remedy.option);
    if (group.template) supply.expect(group.template, nodeCount);
    supply.take(demand);
    return { purchase: purchaseOf(remedy), obstacles: [] };
  };
}

function linesOf(checked: Checked, currency: string): string[] {
  const { kind, name, message, copies, each, placement, eligible, available, growth } = checked;
  return [
    `${kind} ${name}: ${message === null ? "fits" : "refused"}`,
    ...[
      ...(message === null ? [] : [message]),
      `Needs: ${counted(copies, "copy", "copies")} of ${amountText(each)}, in ${whereOf(placement)}`,
      `Available: ${amountText(available)} on ${counted(eligible.length, "node")}`,
      ...checked.leftOut.map(({ node, reason }) => `Left out: ${node} ${reason}`),
      ...checked.warnings.map((warning) => `Warning: ${warning}`),
      ...(growth ? growthLinesOf(growth, currency) : []),
    ].map((line) => `  ${line}`),
  ];
}

function growthLinesOf({ purchase, obstacles }: Growth, currency: string): string[] {
  if (purchase) return [purchaseText(purchase, currency)];
  if (obstacles.length === 0) return ["It fits on servers that are on their way or listed above"];
  return ["No pool can serve it:", ...obstacles.map((obstacle) => `  ${obstacle}`)];
}
