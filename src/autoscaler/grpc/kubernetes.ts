import { podTemplateOf } from "../../kubernetes/pods.js";
import { resourcesOf } from "../../kubernetes/resources.js";
import { HOSTNAME_LABEL } from "../../model/names.js";
import type { NodeResources, NodeShape, Resources, TaintEffect } from "../../model/node.js";
import { cached } from "../../units/cached.js";
import { formatBytes, formatMillicores } from "../../units/quantity.js";
import type { PendingPod } from "../provider.js";
import { decode, NODE, POD, POD_IDENTITY, type Received } from "./protocol.js";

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
    ...resourcesOf(Object.keys(quantities), (name) => quantities[name]?.text ?? ""),
    pods: Number(quantities.pods?.text),
  });
  return {
    labels: metadata?.labels ?? {},
    taints: (spec?.taints ?? []).map((it) => ({ ...it, effect: it.effect as TaintEffect })),
    capacity: read(status?.capacity),
    allocatable: read(status?.allocatable),
  };
}

export function encodePod(requests: Resources): Buffer {
  const containers = [{ resources: { requests: quantitiesOf(requests) } }];
  return POD.serialize({ spec: { containers } });
}

export function decodePod(bytes: Uint8Array): PendingPod {
  const { metadata, spec } = decode(POD.deserialize, bytes);
  const { name = "", namespace = "", uid = "", labels = {} } = metadata ?? {};
  const textsOf = (quantities: Quantities = {}) =>
    Object.fromEntries(Object.entries(quantities).map(([key, it]) => [key, it?.text]));
  const sized = <T extends Pick<NonNullable<typeof spec>, "resources">>(holder: T) => ({
    ...holder,
    resources: { requests: textsOf(holder.resources?.requests) },
  });
  const asJson = spec && {
    ...sized(spec),
    containers: spec.containers.map(sized),
    initContainers: spec.initContainers.map(sized),
    overhead: textsOf(spec.overhead),
    volumes: spec.volumes.map(({ name, source }) => ({ name, ...source })),
    topologySpreadConstraints: spec.topologySpreadConstraints.map((it) => ({
      ...it,
      minDomains: it.minDomains || 1,
    })),
  };
  return { uid, ...podTemplateOf({ name, namespace, labels }, asJson ?? {}) };
}

interface ReadPod {
  bytes: Uint8Array;
  pod: PendingPod;
  /** The pod that last came after it. */
  next?: ReadPod;
}

/** A request has each pod once for every option, mostly in the same order. The reader decodes it once. */
export function podReader(): (bytes: Uint8Array) => PendingPod {
  const known = new Map<string, ReadPod>();
  let last: ReadPod | undefined;
  function find(bytes: Uint8Array): ReadPod {
    const key =
      decode(POD_IDENTITY.deserialize, bytes).metadata?.uid ||
      Buffer.from(bytes).toString("latin1");
    return cached(known, key, () => ({ bytes, pod: decodePod(bytes) }));
  }
  return (bytes) => {
    const read =
      last?.next && Buffer.compare(last.next.bytes, bytes) === 0 ? last.next : find(bytes);
    if (last) last.next = read;
    return (last = read).pod;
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
