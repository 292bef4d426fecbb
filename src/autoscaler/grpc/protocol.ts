import { fileURLToPath } from "node:url";
import protobuf from "protobufjs";
import { Refusal } from "../../model/refusal.js";
import { messageOf } from "../../runtime/log.js";
import type { NodeRef } from "../provider.js";
import type {
  Calls,
  ExpanderCalls,
  HealthCalls,
  NodeMessage,
  PodMessage,
  ProviderCalls,
} from "./messages.js";

interface Codec<T> {
  encode: (message: T) => Buffer;
  /** Throws a Refusal for bytes that are no such message. */
  decode: (bytes: Uint8Array) => T;
}

export interface Method<Request, Response> {
  name: string;
  path: string;
  request: Codec<Request>;
  response: Codec<Response>;
}

export interface Service<C extends Calls> {
  name: string;
  methods: { [Name in keyof C]: Method<C[Name][0], C[Name][1]> };
}

/** protobufjs reads a cut-off string as a shorter one, which could name another group. */
class StrictReader extends protobuf.BufferReader {
  constructor(bytes: Uint8Array) {
    super(Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes));
  }

  override string(): string {
    const length = this.uint32();
    this.skip(length);
    return (this.buf as Buffer).toString("utf8", this.pos - length, this.pos);
  }
}

const root = protobuf.loadSync(
  ["externalgrpc", "expander", "health", "kubernetes"].map((name) =>
    fileURLToPath(new URL(`../../../proto/${name}.proto`, import.meta.url)),
  ),
);

export const CLOUD_PROVIDER = withLazyLabels(
  service<ProviderCalls>("clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider"),
);
export const EXPANDER = service<ExpanderCalls>("grpcplugin.Expander");
export const HEALTH_CHECK = service<HealthCalls>("grpc.health.v1.Health");
export const NODE = codec<NodeMessage>(root.lookupType("kubernetes.Node"));
export const POD = codec<PodMessage>(root.lookupType("kubernetes.Pod"));

type NodeRequest = ProviderCalls["NodeGroupForNode"][0];

/** CA sends every node in every loop, and its labels, which cost the most, are seldom needed. */
function withLazyLabels({ name, methods }: Service<ProviderCalls>): Service<ProviderCalls> {
  const whole = methods.NodeGroupForNode.request;
  const summary = codec<NodeRequest>(root.lookupType("NodeGroupForNodeSummary"));
  function decode(bytes: Uint8Array): NodeRequest {
    const { node } = summary.decode(bytes);
    let rest: NodeRef | null | undefined;
    return {
      node: node && {
        name: node.name,
        providerID: node.providerID,
        get labels() {
          return (rest ??= whole.decode(bytes).node)?.labels ?? {};
        },
        get annotations() {
          return (rest ??= whole.decode(bytes).node)?.annotations ?? {};
        },
      },
    };
  }
  const NodeGroupForNode = { ...methods.NodeGroupForNode, request: { ...whole, decode } };
  return { name, methods: { ...methods, NodeGroupForNode } };
}

function service<C extends Calls>(name: string): Service<C> {
  const definition = root.lookupService(name);
  const methods = definition.methodsArray.map((method) => ({
    name: method.name,
    path: `/${name}/${method.name}`,
    request: codec(definition.lookupType(method.requestType)),
    response: codec(definition.lookupType(method.responseType)),
  }));
  const byName = Object.fromEntries(methods.map((method) => [method.name, method]));
  return { name, methods: byName as Service<C>["methods"] };
}

function codec<T extends object>(type: protobuf.Type): Codec<T> {
  return {
    encode: (message) => type.encode(message).finish() as Buffer,
    decode(bytes) {
      try {
        return type.decode(new StrictReader(bytes)) as T;
      } catch (error) {
        throw new Refusal("invalid", `malformed ${type.name}: ${messageOf(error)}`);
      }
    },
  };
}
