// Builders for objects that both the in-memory API server and a real one accept.
import type { KubeApi } from "../../src/kubernetes/api.js";
import { namespacedPath } from "../../src/kubernetes/objects.js";

interface PodOptions {
  namespace?: string;
  cpu?: string;
  memory?: string;
  /** Added to `app: <name>`. */
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  /** More of the pod's spec, such as nodeName, nodeSelector, tolerations or volumes. */
  spec?: object;
}

interface NodeOptions {
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  taints?: object[];
  providerID?: string;
  cordoned?: boolean;
  ready?: boolean;
  cpu?: string;
  memory?: string;
}

interface BudgetOptions {
  namespace?: string;
  /** The `app` label that it selects. Default: the budget's name. */
  app?: string;
  minAvailable?: number | string;
  maxUnavailable?: number | string;
}

function podTemplate(app: string, options: PodOptions) {
  const { cpu = "100m", memory = "64Mi", labels, annotations, spec } = options;
  return {
    metadata: { labels: { app, ...labels }, annotations },
    spec: {
      containers: [{ name: "main", image: "pause", resources: { requests: { cpu, memory } } }],
      ...spec,
    },
  };
}

export function pod(name: string, options: PodOptions & { owner?: object } = {}) {
  const { namespace = "default", owner } = options;
  const { metadata, spec } = podTemplate(name, options);
  const ownerReferences = owner && [{ apiVersion: "apps/v1", controller: true, ...owner }];
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name, namespace, ownerReferences, ...metadata },
    spec,
  };
}

export function deployment(name: string, options: PodOptions & { replicas?: number } = {}) {
  const { namespace = "default", replicas = 1 } = options;
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name, namespace },
    spec: {
      replicas,
      selector: { matchLabels: { app: name } },
      template: podTemplate(name, options),
    },
  };
}

export function budget(name: string, options: BudgetOptions) {
  const { namespace = "default", app = name, ...amount } = options;
  return {
    apiVersion: "policy/v1",
    kind: "PodDisruptionBudget",
    metadata: { name, namespace },
    spec: { selector: { matchLabels: { app } }, ...amount },
  };
}

/** A Node without a kubelet. For one that runs its pods, see `addStaticNode` of `joinMachines`. */
export function node(name: string, options: NodeOptions = {}) {
  const { labels, annotations, taints, providerID, cordoned, ready = true } = options;
  const { cpu = "4", memory = "8Gi" } = options;
  const resources = { cpu, memory, "ephemeral-storage": "70Gi", pods: "110" };
  return {
    apiVersion: "v1",
    kind: "Node",
    metadata: { name, labels: { "kubernetes.io/hostname": name, ...labels }, annotations },
    spec: { taints, providerID, unschedulable: cordoned },
    status: {
      capacity: resources,
      allocatable: resources,
      conditions: [{ type: "Ready", status: ready ? "True" : "False" }],
    },
  };
}

/** For any kind whose plural adds an s. */
export function pathOf(object) {
  return `${collectionOf(object)}/${object.metadata.name}`;
}

function collectionOf({ apiVersion, kind, metadata }) {
  const resource = `${kind.toLowerCase()}s`;
  if (metadata.namespace) return namespacedPath(apiVersion, metadata.namespace, resource);
  return `/${apiVersion === "v1" ? "api" : "apis"}/${apiVersion}/${resource}`;
}

/** Creates the objects in order, and returns the last as the server stored it. */
export async function create(api: KubeApi, ...objects) {
  let created;
  for (const object of objects) created = await api.request("POST", collectionOf(object), object);
  return created;
}

export async function scale(api: KubeApi, name: string, replicas: number, namespace = "default") {
  await api.request("PATCH", pathOf(deployment(name, { namespace })), { spec: { replicas } });
}

export function attachmentTo(nodeName: string, volume = `volume-of-${nodeName}`) {
  return {
    apiVersion: "storage.k8s.io/v1",
    kind: "VolumeAttachment",
    metadata: { name: volume },
    spec: { attacher: "csi.hetzner.cloud", nodeName, source: { persistentVolumeName: volume } },
  };
}
