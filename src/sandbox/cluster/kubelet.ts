import { listAll, unless, withQuery, type KubeApi } from "../../kubernetes/api.js";
import {
  microTime,
  namespacedPath,
  nodePath,
  NODES,
  PODS,
  readyCondition,
  type NodeObject,
} from "../../kubernetes/objects.js";
import type { PodObject } from "../../kubernetes/pods.js";
import { CSI_LOCATION_LABEL } from "../../model/names.js";
import type { Clock } from "../../runtime/clock.js";
import { hasEnded } from "./disruption.js";
import type { Registration } from "./registration.js";

const LEASES = namespacedPath("coordination.k8s.io/v1", "kube-node-lease", "leases");
const CSI_NODES = "/apis/storage.k8s.io/v1/csinodes";
const VOLUMES_PER_SERVER = 16;

/** The requests that a kubelet makes, with its node's credential. It runs no container. */
export class Kubelet {
  readonly name: string;
  readonly api: KubeApi;
  running = false;
  readonly #clock: Clock;
  readonly #registration: Registration;

  constructor(api: KubeApi, clock: Clock, registration: Registration) {
    this.name = registration.metadata.name;
    this.api = api;
    this.#clock = clock;
    this.#registration = registration;
  }

  /** Registers the Node and its CSINode unless they exist, and reports it Ready. */
  async start(creator = this.api): Promise<void> {
    const lastHeartbeatTime = new Date(this.#clock.now()).toISOString();
    const conditions = this.#ready("True").map((ready) => ({ ...ready, lastHeartbeatTime }));
    const status = { ...this.#registration.status, conditions };
    const node = { apiVersion: "v1", kind: "Node", ...this.#registration, status };
    const { metadata } =
      (await unless([409], creator.request<NodeObject>("POST", NODES, node))) ??
      (await this.api.request<NodeObject>("PATCH", `${nodePath(this.name)}/status`, { status }));
    const owner = { apiVersion: "v1", kind: "Node", name: this.name, uid: metadata.uid };
    const csiNode = {
      apiVersion: "storage.k8s.io/v1",
      kind: "CSINode",
      metadata: { name: this.name, ownerReferences: [owner] },
      spec: { drivers: [] },
    };
    await unless([409], this.api.request("POST", CSI_NODES, csiNode));
  }

  /** What a kubelet writes to its CSINode when Hetzner's CSI driver registers with it. */
  async addCsiDriver(serverId: number): Promise<void> {
    const driver = {
      name: "csi.hetzner.cloud",
      nodeID: String(serverId),
      topologyKeys: [CSI_LOCATION_LABEL],
      allocatable: { count: VOLUMES_PER_SERVER },
    };
    const spec = { drivers: [driver] };
    await unless([404], this.api.request("PATCH", `${CSI_NODES}/${this.name}`, { spec }));
  }

  /** What the node lifecycle controller writes once it misses the heartbeats. */
  async reportLost(controller: KubeApi): Promise<void> {
    const status = { conditions: this.#ready("Unknown") };
    await controller.request("PATCH", `${nodePath(this.name)}/status`, { status });
  }

  async heartbeat(): Promise<void> {
    const renewTime = microTime(this.#clock.now());
    const spec = { holderIdentity: this.name, leaseDurationSeconds: 40, renewTime };
    if (await unless([404], this.api.request("PATCH", `${LEASES}/${this.name}`, { spec }))) return;
    await this.api.request("POST", LEASES, { metadata: { name: this.name }, spec });
  }

  pods(): Promise<PodObject[]> {
    const path = withQuery(PODS, { fieldSelector: `spec.nodeName=${this.name}` });
    return listAll(this.api, path, (pod: PodObject) => pod);
  }

  /** Finishes a pod that is terminating, and marks any other as running. */
  async sync({ metadata }: PodObject): Promise<void> {
    const { namespace = "", name, uid } = metadata;
    const path = namespacedPath("v1", namespace, "pods", name);
    const status = { phase: "Running", conditions: this.#ready("True") };
    const call = metadata.deletionTimestamp
      ? this.api.request("DELETE", path, { gracePeriodSeconds: 0, preconditions: { uid } })
      : this.api.request("PATCH", `${path}/status`, {
          metadata: { resourceVersion: metadata.resourceVersion },
          status,
        });
    // After a conflict, the event for the newer pod brings us here again.
    await unless([404, 409], call);
  }

  #ready(status: string): object[] {
    const now = new Date(this.#clock.now()).toISOString();
    return [{ type: "Ready", status, lastTransitionTime: now }];
  }
}

export function needsKubelet(pod: PodObject): boolean {
  if (pod.metadata.deletionTimestamp) return true;
  return !hasEnded(pod) && readyCondition(pod.status)?.status !== "True";
}
