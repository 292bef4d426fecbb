import { statedRecordOf } from "../disruption/methods/drift.js";
import { UNINITIALIZED_TAINT } from "../model/names.js";
import { hasTaint } from "../model/node.js";
import { autoscalerFaultOf, lastCallOf } from "../monitoring/wording.js";
import { counted, fewNames } from "../units/count.js";
import { MINUTE } from "../units/duration.js";
import { minorsAhead } from "../units/version.js";
import type { Permission } from "./access.js";
import { amountOf, flagDifferences, isOurAutoscaler } from "./controllers.js";
import type { Facts } from "./facts.js";
import { failure, failureOn, ok, orOk, warning, warningOn, type Verdict } from "./verdict.js";

/** Kubernetes supports a kubelet this many minor releases behind the API server. */
const OLDEST_KUBELET = 3;
/** A CCM takes seconds. */
const CCM_PATIENCE_MS = 5 * MINUTE;

export function checkVersionSkew(
  facts: Pick<Facts, "config" | "apiServerVersion" | "controllers">,
): Verdict[] {
  const { config, apiServerVersion, controllers } = facts;
  const server = `the API server (${apiServerVersion})`;
  const ahead = (version = ""): number => minorsAhead(version, apiServerVersion) ?? 0;
  const kubelets = config.pools.flatMap((pool) => {
    const version = statedRecordOf(pool).kubernetes;
    const kubelet = `${pool.name}: kubelet ${version}`;
    if (version === undefined && pool.talos.machineConfig.isTalos) {
      const message = `${pool.name}: its kubelet version is left to Talos, and may not suit ${server}`;
      return warning(message, "Set talos.kubernetesVersion");
    }
    if (ahead(version) > 0) {
      const fix = "Upgrade the control plane first, or lower talos.kubernetesVersion";
      return failure(`${kubelet} is newer than ${server}`, fix);
    }
    if (ahead(version) >= -OLDEST_KUBELET) return [];
    const message = `${kubelet} is over ${OLDEST_KUBELET} minor releases behind ${server}`;
    return failure(message, "Raise talos.kubernetesVersion");
  });
  const autoscalers = controllers
    .filter(({ kind, tag }) => kind === "cluster-autoscaler" && ahead(tag) !== 0)
    .map(({ tag }) =>
      warning(
        `The cluster-autoscaler (${tag}) is of another minor release than ${server}`,
        "Run the release that matches the cluster: autoscaler.image.tag in the chart",
      ),
    );
  return orOk([...kubelets, ...autoscalers], `No version is out of step with ${server}`);
}

export function checkRbac({ access }: Pick<Facts, "access">): Verdict[] {
  const { serviceAccount, denied } = access;
  const who = serviceAccount ? `ServiceAccount ${serviceAccount}` : "The caller";
  if (denied.length === 0) return [ok(`${who} has every permission that the provider needs`)];
  const otherwise = serviceAccount
    ? "name the provider's account with --namespace and --service-account"
    : "run doctor as the provider or as an administrator";
  const fix = `Install or upgrade the chart with this config, which grants them; or ${otherwise}`;
  return [...new Set(denied.map((it) => it.otherwise))].map((result) => {
    const lacking = denied.filter((it) => it.otherwise === result);
    const message = `${who} may not: ${lacking.map(wordsFor).join(", ")}`;
    return result ? warning(`${message}. ${result}`, fix) : failure(message, fix);
  });
}

function wordsFor({ verb, resource, name }: Permission): string {
  return [verb, resource, name].filter(Boolean).join(" ");
}

export function checkCcm(
  facts: Pick<Facts, "config" | "nodes" | "controllers" | "now">,
): Verdict[] {
  const { config, nodes, controllers, now } = facts;
  const ccms = controllers.filter(({ kind }) => kind === "ccm");
  const ready = ccms.filter((ccm) => ccm.ready);
  const waiting = config.pools.filter(({ talos }) => talos.machineConfig.waitsForCcm);
  const stuck = nodes.filter(
    (node) => hasTaint(node, UNINITIALIZED_TAINT) && now - node.createdAt > CCM_PATIENCE_MS,
  );
  const remedy =
    ccms.length > 0
      ? `Read the log of ${fewNames(ccms)}; check its token and network`
      : "Install Hetzner's CCM, or turn the external cloud provider off in the machine config";
  const problems = [
    ...failureOn(
      ready.length > 0 ? [] : waiting,
      "No CCM is ready, and the nodes of these pools wait for one",
      remedy,
    ),
    ...failureOn(stuck, "Nodes that no CCM has initialised", remedy),
  ];
  const [first] = ready;
  return orOk(problems, first ? `A CCM is ready: ${first.name}` : "No pool waits for a CCM");
}

export function checkDescheduler({
  config,
  controllers,
}: Pick<Facts, "config" | "controllers">): Verdict[] {
  const deschedulers = controllers.filter(({ kind }) => kind === "descheduler");
  const problems = warningOn(
    config.savings.enabled ? deschedulers : [],
    "A descheduler runs beside savings, and the two may undo each other's moves",
    "Take HighNodeUtilization and LowNodeUtilization out of its policy, if they are in it",
  );
  return orOk(problems, "No descheduler runs beside savings");
}

export function checkSecondAutoscaler({ controllers }: Pick<Facts, "controllers">): Verdict[] {
  const autoscalers = controllers.filter(({ kind }) => kind === "cluster-autoscaler");
  const rivals = autoscalers.filter(({ cloudProvider }) => cloudProvider !== "externalgrpc");
  const ours = autoscalers.filter((it) => !rivals.includes(it));
  const providers = controllers.filter(({ kind }) => kind === "provider");
  // Copies in one namespace share a Lease, and take turns.
  const apart = [ours, providers].filter((all) => new Set(all.map((it) => it.namespace)).size > 1);
  const problems = [
    ...failureOn(
      rivals,
      "A cluster-autoscaler runs with another provider",
      "Uninstall it, since two would buy servers for the same pods; then run adopt",
    ),
    ...failureOn(
      apart.flat(),
      "Copies run in several namespaces, where each holds a Lease of its own",
      "Uninstall all but one",
    ),
  ];
  return orOk(problems, "No second autoscaler runs");
}

export function checkCalls(
  facts: Pick<Facts, "status" | "controllers" | "pendingPods">,
): Verdict[] {
  const { status, controllers, pendingPods } = facts;
  const namesOf = (wanted: string): string =>
    fewNames(controllers.filter(({ kind }) => kind === wanted));
  if (status?.leading) {
    const fault = autoscalerFaultOf(status);
    if (!fault) return [ok(`The cluster-autoscaler ${lastCallOf(status)}`)];
    const pods = namesOf("cluster-autoscaler");
    const fix = pods ? `Read the log of its container in ${pods}` : "Start it: no pod runs one";
    return [failure(fault, fix)];
  }
  const providers = namesOf("provider");
  if (status ?? providers) {
    const why = status?.whyNotLeading ?? "nobody holds the Lease in this namespace";
    const fix = `Check --namespace, and read the log of ${providers || "the provider"}`;
    return [failure(`No provider is serving: ${why}`, fix)];
  }
  if (pendingPods === 0) return [ok("No provider is installed yet, and no pod waits for one")];
  const message = `No provider is running to buy servers for ${counted(pendingPods, "Pending pod")}`;
  return [warning(message, "Install the chart")];
}

export function checkFlags({
  config,
  controllers,
}: Pick<Facts, "config" | "controllers">): Verdict[] {
  const ours = controllers.filter(isOurAutoscaler);
  const problems = ours.flatMap((autoscaler) => {
    const lacking = flagDifferences(config, autoscaler).flatMap(({ name, wanted, running }) => {
      const ample = name === "max-node-provision-time" && amountOf(running) > amountOf(wanted);
      if (wanted === undefined || ample) return [];
      return `--${name}=${wanted}${running === undefined ? "" : ` (it has ${running})`}`;
    });
    if (lacking.length === 0) return [];
    return warning(
      `The cluster-autoscaler lacks flags that the config needs: ${lacking.join(", ")}`,
      "Upgrade the chart with this config, or give it those of render autoscaler-flags",
    );
  });
  const fine = "The cluster-autoscaler has the flags that the config needs";
  return orOk(problems, ours.length > 0 ? fine : "No pod runs a cluster-autoscaler to compare");
}
