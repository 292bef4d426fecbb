import { HOSTNAME_LABEL } from "../../model/names.js";
import {
  extendedResources,
  isExtendedResource,
  type NodeResources,
  type NodeShape,
  type Resources,
  type TaintEffect,
} from "../../model/node.js";
import {
  formatBytes,
  formatMillicores,
  parseBytes,
  parseMillicores,
} from "../../units/quantity.js";
import { decode, NODE, POD, type Received } from "./protocol.js";

type Quantities = Record<string, Received<"Quantity">>;

export function encodeTemplate({ labels, taints, capacity, allocatable }: NodeShape): Buffer {
  const withPods = (resources: NodeResources): Quantities => ({
    ...quantitiesOf(resources),
    pods: { text: String(resources.pods) },
  });
  return NODE.serialize({
    metadata: { name: labels[HOSTNAME_LABEL] ?? "template", labels },
    spec: { taints: [...taints] },
    status: {
      capacity: withPods(capacity),
      allocatable: withPods(allocatable),
      conditions: [{ type: "Ready", status: "True" }],
    },
  });
}

export function decodeTemplate(bytes: Uint8Array): NodeShape {
  const { metadata, spec, status } = decode(NODE.deserialize, bytes);
  const read = (quantities: Quantities = {}): NodeResources => ({
    ...resourcesOf((name, parse) => parse(quantities[name]?.text ?? "") ?? 0),
    ...extendedResources(
      Object.entries(quantities)
        .filter(([name]) => isExtendedResource(name))
        .map(([name, { text }]) => [name, parseBytes(text) ?? 0]),
    ),
    pods: Number(quantities.pods?.text),
  });
  return {
    labels: metadata?.labels ?? {},
    taints: (spec?.taints ?? []).map(({ key, value, effect }) => ({
      key,
      value,
      effect: effect as TaintEffect,
    })),
    capacity: read(status?.capacity),
    allocatable: read(status?.allocatable),
  };
}

export function encodePod(requests: Resources): Buffer {
  const containers = [{ resources: { requests: quantitiesOf(requests) } }];
  return POD.serialize({ spec: { containers } });
}

/** The sum of what encoded pods request, each as the scheduler counts it. */
export function requestsOf(pods: readonly Uint8Array[]): Resources {
  const specs = pods.flatMap((pod) => decode(POD.deserialize, pod).spec ?? []);
  return resourcesOf((name, parse) => {
    // Thousands of pods share a few spellings, and parsing one exactly is slow.
    const parsed = new Map<string, number>();
    const amount = (quantities: Quantities | undefined): number | undefined => {
      const text = quantities?.[name]?.text;
      if (text !== undefined && !parsed.has(text)) parsed.set(text, parse(text) ?? 0);
      return text === undefined ? undefined : parsed.get(text);
    };
    let total = 0;
    for (const { containers, initContainers, overhead, resources } of specs) {
      let running = 0;
      let starting = 0;
      for (const container of initContainers) {
        const own = amount(container.resources?.requests) ?? 0;
        starting = Math.max(starting, running + own);
        if (container.restartPolicy === "Always") running += own;
      }
      for (const container of containers) running += amount(container.resources?.requests) ?? 0;
      total += amount(resources?.requests) ?? Math.max(starting, running);
      total += amount(overhead) ?? 0;
    }
    return total;
  });
}

function resourcesOf(
  read: (name: string, parse: (text: string) => number | undefined) => number,
): Resources {
  return {
    millicores: read("cpu", parseMillicores),
    memoryBytes: read("memory", parseBytes),
    storageBytes: read("ephemeral-storage", parseBytes),
  };
}

function quantitiesOf({
  millicores,
  memoryBytes,
  storageBytes,
  extended = {},
}: Resources): Quantities {
  return {
    ...Object.fromEntries(
      Object.entries(extended).map(([name, amount]) => [name, { text: String(amount) }]),
    ),
    cpu: { text: formatMillicores(millicores) },
    memory: { text: formatBytes(memoryBytes) },
    "ephemeral-storage": { text: formatBytes(storageBytes) },
  };
}
