import { HOSTNAME_LABEL, TRIAL_TAINT } from "../../model/names.js";
import { taintText, type NodeResources, type NodeShape, type Taint } from "../../model/node.js";
import { isStartupTaint } from "../../talos/lift.js";
import { formatMillicores, MIB } from "../../units/quantity.js";
import type { Trial } from "./record.js";

interface Comparison {
  allocatable: Trial["allocatable"];
  /** Each is a way in which a pod could fit the template and not the Node, or the reverse. */
  differences: string[];
}

/** A template may err low in its sizes, since they are estimates until a node has been seen. */
export function compareWithTemplate(node: NodeShape, template: NodeShape): Comparison {
  const labels = Object.entries(template.labels)
    .filter(([key, value]) => key !== HOSTNAME_LABEL && node.labels[key] !== value)
    .map(([key, value]) => `label ${key} is ${node.labels[key] ?? "missing"}, not ${value}`);

  const [has, promised] = [lastingTaintsOf(node), lastingTaintsOf(template)];
  const taints = [
    ...promised.filter((it) => !has.includes(it)).map((it) => `taint ${it} is missing`),
    ...has.filter((it) => !promised.includes(it)).map((it) => `taint ${it} is not in the template`),
  ];

  const rows = resourcesOf(template.allocatable).map(([resource, amountIn, format]) => {
    const [expected, actual] = [amountIn(template.allocatable), amountIn(node.allocatable)];
    return { resource, template: format(expected), node: format(actual), short: actual < expected };
  });
  const sizes = rows
    .filter(({ short }) => short)
    .map((it) => `allocatable ${it.resource} is ${it.node}, below the template's ${it.template}`);
  return {
    allocatable: rows.map((it) => ({
      resource: it.resource,
      template: it.template,
      node: it.node,
    })),
    differences: [...labels, ...taints, ...sizes],
  };
}

function lastingTaintsOf({ taints }: NodeShape): string[] {
  const passes = (taint: Taint): boolean =>
    isStartupTaint(taint) ||
    taint.key === TRIAL_TAINT.key ||
    taint.key.startsWith("node.kubernetes.io/");
  return taints.filter((taint) => !passes(taint)).map(taintText);
}

type Resource = [name: string, (resources: NodeResources) => number, (amount: number) => string];

function resourcesOf({ extended = {} }: NodeResources): Resource[] {
  const mebibytes = (bytes: number): string => `${Math.floor(bytes / MIB)}Mi`;
  return [
    ["cpu", (it) => it.millicores, formatMillicores],
    ["memory", (it) => it.memoryBytes, mebibytes],
    ["ephemeral-storage", (it) => it.storageBytes, mebibytes],
    ["pods", (it) => it.pods, String],
    // A device plugin adds its resources only after the Node is Ready, so those are not compared.
    ...Object.keys(extended)
      .filter((name) => name.startsWith("hugepages-"))
      .map((name): Resource => [name, (it) => it.extended?.[name] ?? 0, mebibytes]),
  ];
}
