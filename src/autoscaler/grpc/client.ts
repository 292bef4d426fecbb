import type { InstanceStatus } from "../../model/node-group.js";
import type { NodeShape, Resources } from "../../model/node.js";
import { HOUR } from "../../units/duration.js";
import type { NodeRef } from "../provider.js";
import { connect, type ClientCredentials } from "./connection.js";
import { decodeTemplate, encodePod } from "./kubernetes.js";
import { readOptions, STOCK_OPTIONS, writeOptions, type GroupOptions } from "./options.js";
import { CLOUD_PROVIDER, HEALTH, type Received } from "./protocol.js";
import { ERROR_CLASSES, INSTANCE_STATES } from "./provider-handlers.js";
import { toPeriod } from "./times.js";

/** CA's calls. A refusal rejects with grpc-js's error, which has `code` and `details`. */
export interface ProviderClient {
  refresh(): Promise<void>;
  nodeGroups(): Promise<Received<"NodeGroup">[]>;
  /** Undefined for a node that is not ours. */
  nodeGroupForNode(node: Partial<NodeRef>): Promise<Received<"NodeGroup"> | undefined>;
  targetSize(id: string): Promise<number>;
  instances(id: string): Promise<InstanceStatus[]>;
  template(id: string): Promise<NodeShape>;
  /** Undefined when CA is to keep its flags. */
  options(id: string, defaults?: Partial<GroupOptions>): Promise<GroupOptions | undefined>;
  increaseSize(id: string, delta: number): Promise<void>;
  /** `delta` is negative. */
  decreaseTargetSize(id: string, delta: number): Promise<void>;
  deleteNodes(id: string, nodes: readonly Partial<NodeRef>[]): Promise<void>;
  /** For an hour, unless told otherwise. */
  nodePrice(node: Partial<NodeRef>, durationMs?: number): Promise<number>;
  podPrice(requests: Resources, durationMs?: number): Promise<number>;
  isServing(): Promise<boolean>;
  close(): void;
}

export function connectProvider(address: string, credentials?: ClientCredentials): ProviderClient {
  const { call, close } = connect(address, credentials);
  const { methods } = CLOUD_PROVIDER;
  return {
    async refresh() {
      await call(methods.Refresh, {});
    },
    async nodeGroups() {
      return (await call(methods.NodeGroups, {})).nodeGroups;
    },
    async nodeGroupForNode(node) {
      const { nodeGroup } = await call(methods.NodeGroupForNode, { node });
      return nodeGroup?.id ? nodeGroup : undefined;
    },
    async targetSize(id) {
      return (await call(methods.NodeGroupTargetSize, { id })).targetSize;
    },
    async instances(id) {
      return (await call(methods.NodeGroupNodes, { id })).instances.map(instanceOf);
    },
    async template(id) {
      return decodeTemplate((await call(methods.NodeGroupTemplateNodeInfo, { id })).nodeBytes);
    },
    async options(id, flags) {
      const defaults = writeOptions({ ...STOCK_OPTIONS, ...flags });
      const reply = await call(methods.NodeGroupGetOptions, { id, defaults });
      const options = reply.nodeGroupAutoscalingOptions;
      return options ? readOptions(options) : undefined;
    },
    async increaseSize(id, delta) {
      await call(methods.NodeGroupIncreaseSize, { id, delta });
    },
    async decreaseTargetSize(id, delta) {
      await call(methods.NodeGroupDecreaseTargetSize, { id, delta });
    },
    async deleteNodes(id, nodes) {
      await call(methods.NodeGroupDeleteNodes, { id, nodes: [...nodes] });
    },
    async nodePrice(node, durationMs = HOUR) {
      const request = { node, ...toPeriod(0, durationMs) };
      return (await call(methods.PricingNodePrice, request)).price;
    },
    async podPrice(requests, durationMs = HOUR) {
      const pod = encodePod(requests);
      const request = { pod, podBytes: pod, ...toPeriod(0, durationMs) };
      return (await call(methods.PricingPodPrice, request)).price;
    },
    async isServing() {
      return (await call(HEALTH.methods.Check, {})).status === "SERVING";
    },
    close,
  };
}

function instanceOf({ id, status }: Received<"Instance">): InstanceStatus {
  const states = Object.keys(INSTANCE_STATES) as InstanceStatus["state"][];
  const state = states.find((name) => INSTANCE_STATES[name] === status?.instanceState) ?? "running";
  const error = status?.errorInfo;
  if (!error) return { id, state };
  const outOfResources = error.instanceErrorClass === ERROR_CLASSES.outOfResources;
  return {
    id,
    state,
    failure: { code: error.errorCode, message: error.errorMessage, outOfResources },
  };
}
