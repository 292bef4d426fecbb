// Asks the simulator once what the search must know of the pods, since the search asks too often.
import { HOSTNAME_LABEL } from "../../model/names.js";
import type { NodeShape } from "../../model/node.js";
import type { Steps } from "../../units/steps.js";
import type { Batch } from "../batches.js";
import { whyNotAdmitted } from "../fit.js";
import { Simulator } from "../simulator.js";
import type { AnyPod } from "../topology.js";
import type { BinType, Item } from "./bins.js";

/** A batch, or the part of it that a topology spread sends to one zone. */
export interface Part extends Item {
  batch: Batch;
  count: number;
  /** The batch's pod, with a node selector in place of its spread over zones. */
  pod: AnyPod;
  apart: Part[];
}

export function* partsOf(
  simulator: Simulator,
  batches: readonly Batch[],
  templates: readonly NodeShape[],
): Steps<Part[]> {
  const parts = batches.flatMap((batch) => splitByZone(simulator, batch, templates));
  const alone = new Simulator();
  for (const part of parts.filter(
    ({ pod }) => pod.hostPorts.length + pod.antiAffinity.length > 0,
  )) {
    const template = templates.find((it) => !whyNotAdmitted(part.pod, it));
    if (!template) continue;
    alone.trial(() => {
      const node = alone.addNode(boundless(template), [part.pod]);
      for (const other of parts) {
        const filter = other !== part && alone.whyNot(other.pod, node)?.filter;
        if (filter !== "NodePorts" && filter !== "PodAntiAffinity") continue;
        part.apart.push(other);
        other.apart.push(part);
      }
    });
    yield;
  }
  return parts;
}

/** What a new node has for pods, and how many of each part it takes. */
export function capacityOf(
  simulator: Simulator,
  template: NodeShape,
  parts: readonly Part[],
): Pick<BinType, "free" | "most"> {
  return simulator.trial(() => {
    const node = simulator.addNode(template);
    const most = parts.map(
      (part) =>
        [part, simulator.trial(() => simulator.place(part.pod, [node], part.count))] as const,
    );
    return { free: node.free, most: new Map(most.filter(([, count]) => count > 0)) };
  });
}

/** The pods are spread over one boundless node a zone, to see how many each zone gets. */
function splitByZone(simulator: Simulator, batch: Batch, templates: readonly NodeShape[]): Part[] {
  const partOf = (pod: AnyPod, count: number): Part => ({
    batch,
    count,
    pod,
    requests: pod.requests,
    apart: [],
  });
  const { pod } = batch;
  const wide = pod.spread.filter((it) => it.required && it.topologyKey !== HOSTNAME_LABEL);
  if (wide.length === 0) return [partOf(pod, batch.count)];
  const zoneOf = ({ labels }: Pick<NodeShape, "labels">) =>
    Object.fromEntries(wide.map(({ topologyKey }) => [topologyKey, labels[topologyKey] ?? ""]));
  const admitting = templates.filter((it) => !whyNotAdmitted(pod, it));
  const zones = new Map(admitting.map((it) => [JSON.stringify(zoneOf(it)), it]));
  const spread = pod.spread.filter((it) => !wide.includes(it));
  return simulator.trial(() => {
    const nodes = [...zones.values()].map((it) => simulator.addNode(boundless(it)));
    const volumes = pod.volumes.map((it) => ({ ...it, limit: undefined }));
    const loose = { ...pod, spread: wide, hostPorts: [], antiAffinity: [], volumes };
    simulator.place(loose, nodes, batch.count);
    return nodes.flatMap((node) => {
      const count = node.pods.get(loose);
      return count
        ? partOf({ ...pod, spread, nodeSelector: { ...pod.nodeSelector, ...zoneOf(node) } }, count)
        : [];
    });
  });
}

function boundless(template: NodeShape): NodeShape {
  const plenty = Number.MAX_SAFE_INTEGER;
  const extended = Object.fromEntries(
    Object.keys(template.allocatable.extended ?? {}).map((name) => [name, plenty]),
  );
  const allocatable = {
    millicores: plenty,
    memoryBytes: plenty,
    storageBytes: plenty,
    pods: plenty,
    extended,
  };
  return { ...template, allocatable };
}
