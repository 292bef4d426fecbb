import { autoscalerFaultOf, lastCallOf } from "../monitoring/wording.js";
import { counted } from "../units/count.js";
import type { Facts } from "./facts.js";
import { amountOf, flagDifferences, isOurAutoscaler } from "./running-flags.js";
import { failure, listOf, ok, orOk, warning, type Verdict } from "./verdict.js";

export function checkCalls(
  facts: Pick<Facts, "status" | "controllers" | "pendingPods">,
): Verdict[] {
  const { status, controllers, pendingPods } = facts;
  const namesOf = (wanted: string): string =>
    listOf(controllers.filter(({ kind }) => kind === wanted).map(({ name }) => name));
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
