import { isIP } from "node:net";
import { checkServerIdentity } from "node:tls";
import { ChannelCredentials, Client } from "@grpc/grpc-js";
import type { MethodDefinition } from "@grpc/proto-loader";
import type { InstanceStatus } from "../../model/node-group.js";
import type { NodeShape, Resources } from "../../model/node.js";
import { HOUR, SECOND } from "../../units/duration.js";
import type { NodeRef } from "../provider.js";
import { decodeTemplate, encodePod } from "./kubernetes.js";
import { readOptions, STOCK_OPTIONS, writeOptions, type GroupOptions } from "./options.js";
import { CLOUD_PROVIDER, HEALTH, type Received } from "./protocol.js";
import { ERROR_CLASSES, INSTANCE_STATES } from "./provider-server.js";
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

/** PEM contents. The expander needs only `ca`. */
interface ClientCredentials {
  ca: string | Buffer;
  cert?: string | Buffer;
  key?: string | Buffer;
}

interface Connection {
  call: <Request, Response>(
    method: Pick<
      MethodDefinition<Request, never, unknown, Response>,
      "path" | "requestSerialize" | "responseDeserialize"
    >,
    request: Request,
  ) => Promise<Response>;
  close: () => void;
}

/** That of CA 1.31 to 1.36. */
const DEADLINE_MS = 5 * SECOND;

export function connect(
  address: string,
  credentials: ClientCredentials | undefined,
  deadlineMs = DEADLINE_MS,
): Connection {
  const host = address.replace(/:\d+$/, "").replace(/^\[|\]$/g, "");
  const channel = credentials ? tlsTo(host, credentials) : ChannelCredentials.createInsecure();
  const client = new Client(address, channel, {
    "grpc.enable_channelz": 0,
    "grpc.enable_http_proxy": 0,
    "grpc.service_config_disable_resolution": 1,
    // Otherwise a new client inherits the connection, and the back-off, of an earlier one.
    "grpc.use_local_subchannel_pool": 1,
    // grpc-js would send an IP address as the TLS server name, which newer Node versions refuse.
    ...(credentials && isIP(host) !== 0 && { "grpc.ssl_target_name_override": "ip.invalid" }),
  });
  return {
    call: ({ path, requestSerialize, responseDeserialize }, message) =>
      new Promise((resolve, reject) => {
        const options = { deadline: Date.now() + deadlineMs };
        client.makeUnaryRequest(
          path,
          requestSerialize,
          responseDeserialize,
          message,
          options,
          (error, reply) => (reply ? resolve(reply) : reject(error)),
        );
      }),
    close: () => client.close(),
  };
}

function tlsTo(host: string, { ca, cert, key }: ClientCredentials): ChannelCredentials {
  const pem = (text?: string | Buffer): Buffer | null => (text ? Buffer.from(text) : null);
  return ChannelCredentials.createSsl(pem(ca), pem(key), pem(cert), {
    checkServerIdentity: (_, certificate) => checkServerIdentity(host, certificate),
  });
}
