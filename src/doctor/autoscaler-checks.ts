import { autoscalerFlags } from "../config/autoscaler-flags.js";
import { autoscalerFaultOf, lastCallOf } from "../monitoring/wording.js";
import { counted } from "../units/count.js";
import { parseDuration } from "../units/duration.js";
import type { Facts } from "./facts.js";
import { failure, listOf, ok, orOk, warning, type Verdict } from "./verdict.js";

/** Their values depend on how it was installed. */
const WIRING = new Set(["cloud-config", "grpc-expander-url", "grpc-expander-cert"]);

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
  const ours = controllers.filter(
    ({ kind, cloudProvider }) => kind === "cluster-autoscaler" && cloudProvider === "externalgrpc",
  );
  const needed = flagsIn(autoscalerFlags(config));
  const problems = ours.flatMap(({ words }) => {
    const running = flagsIn(words);
    const lacking = needed.flatMap(([name, wanted]) => {
      const values = running.flatMap(([other, value]) => (other === name ? value : []));
      if (isMet(name, wanted, values)) return [];
      const instead = values.length > 0 && name !== "startup-taint";
      return `--${name}=${wanted}${instead ? ` (it has ${values.at(-1)})` : ""}`;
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

/** Written as `--name=value`, `--name value` or `--name`, also inside a shell's command line. */
function flagsIn(words: readonly string[]): [name: string, value: string][] {
  const flags = words.join(" ").matchAll(/(?<!\S)--([\w-]+)(?:(?:=|\s+(?!-))["']?([^\s"'\\]*))?/g);
  return [...flags].map(([, name = "", value]) => [name, value || "true"]);
}

function isMet(name: string, wanted: string, values: readonly string[]): boolean {
  const last = values.at(-1);
  if (last === undefined) return false;
  if (name === "startup-taint") return values.includes(wanted);
  if (WIRING.has(name) || last === wanted) return true;
  const [has = NaN, needs = NaN] = [last, wanted].map((it) => parseDuration(it) ?? Number(it));
  return name === "max-node-provision-time" ? has >= needs : has === needs;
}
