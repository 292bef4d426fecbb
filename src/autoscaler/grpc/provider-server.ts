import { nodePrice, podPrice } from "../../cost/pricing.js";
import { CSI_LOCATION_LABEL, INSTANCE_TYPE_LABEL, POOL_LABEL } from "../../model/names.js";
import type { InstanceStatus, SizedGroup } from "../../model/node-group.js";
import { NO_RESOURCES, type NodeShape } from "../../model/node.js";
import { Refusal } from "../../model/refusal.js";
import { moneyToNumber } from "../../units/money.js";
import { MIB } from "../../units/quantity.js";
import type { NodeRef, Provider } from "../provider.js";
import { isLoopback, parseAddress } from "./address.js";
import type { TlsFiles } from "./certificates.js";
import { decodePod, encodeTemplate } from "./kubernetes.js";
import { readOptions, STOCK_OPTIONS, writeOptions } from "./options.js";
import { CLOUD_PROVIDER, decode, NODE_IDENTITY, type Received, type Sent } from "./protocol.js";
import {
  leading,
  startServer,
  type Handlers,
  type RunningServer,
  type ServerOptions,
} from "./server.js";
import { periodMsOf } from "./times.js";

interface ProviderServerOptions extends ServerOptions {
  tls?: Required<TlsFiles>;
  allowPlaintext?: boolean;
}

/** The largest request is DeleteNodes, with each node's labels and annotations. */
const MAX_REQUEST_BYTES = 16 * MIB;

/** Serves CA's externalgrpc protocol. */
export async function startProviderServer(options: ProviderServerOptions): Promise<RunningServer> {
  const { listen, tls, allowPlaintext, provider } = options;
  if (!tls && !allowPlaintext && !isLoopback(parseAddress(listen))) {
    throw new Error(
      `refusing to serve plaintext on ${listen}, where anyone who reaches it could buy and ` +
        "delete servers: give --tls-cert, --tls-key and --tls-client-ca, listen on 127.0.0.1, " +
        "or pass --allow-plaintext",
    );
  }
  const { methods } = CLOUD_PROVIDER;
  const NodeGroupForNode = { ...methods.NodeGroupForNode, requestDeserialize: readNodeLazily };
  return startServer(options, {
    service: { ...CLOUD_PROVIDER, methods: { ...methods, NodeGroupForNode } },
    handlers: providerHandlers(provider),
    maxRequestBytes: MAX_REQUEST_BYTES,
  });
}

/** CA 1.31 to 1.36 asks about every node in every loop, and its name and id are mostly enough. */
function readNodeLazily(bytes: Buffer): Received<"NodeGroupForNodeRequest"> {
  const { node } = NODE_IDENTITY.deserialize(bytes);
  const whole = () =>
    decode(CLOUD_PROVIDER.methods.NodeGroupForNode.requestDeserialize, bytes).node;
  return {
    node: node && {
      name: node.name,
      providerID: node.providerID,
      get labels() {
        return whole()?.labels ?? {};
      },
      get annotations() {
        return whole()?.annotations ?? {};
      },
    },
  };
}

export const INSTANCE_STATES = {
  running: "instanceRunning",
  creating: "instanceCreating",
  deleting: "instanceDeleting",
} as const;
export const ERROR_CLASSES = { outOfResources: 1, other: 99 };

/**
 * For a group whose server type is unknown. A reply without a node crashes CA, and after an error,
 * even UNIMPLEMENTED, CA 1.31 scales up no group at all.
 */
const FITS_NO_POD: NodeShape = {
  labels: {},
  taints: [],
  capacity: NO_RESOURCES,
  allocatable: NO_RESOURCES,
};

/** An error from a read ends the loop of CA 1.31 to 1.36, so an unknown group reads as empty. */
function providerHandlers(
  current: () => Provider | undefined,
): Handlers<typeof CLOUD_PROVIDER.methods> {
  const provider = (): Provider => leading(current());
  return {
    Refresh() {
      provider().refresh();
      return {};
    },
    Cleanup: () => ({}),
    GPULabel: () => ({ label: "" }),
    GetAvailableGPUTypes: () => ({ gpuTypes: {} }),

    NodeGroups: () => ({ nodeGroups: provider().groups().map(groupMessage) }),
    NodeGroupForNode({ node }) {
      // At its start, before any Refresh, CA 1.31 to 1.36 asks whose nodes to free from a drain.
      const id = current() ? undefined : node?.labels[POOL_LABEL];
      if (id) return { nodeGroup: { id, debug: "not loaded yet" } };
      const group = node && provider().groupOf(node);
      // To CA 1.31 to 1.36 a group with an empty id means that the node is not ours.
      return { nodeGroup: group ? groupMessage(group) : {} };
    },
    NodeGroupTargetSize: ({ id }) => ({ targetSize: provider().group(id)?.targetSize ?? 0 }),
    NodeGroupNodes: ({ id }) => ({
      instances: provider().group(id) ? provider().instances(id).map(instanceMessage) : [],
    }),
    NodeGroupTemplateNodeInfo({ id }) {
      const node = encodeTemplate(provider().group(id)?.template ?? FITS_NO_POD);
      return { nodeInfo: node, nodeBytes: node };
    },
    NodeGroupGetOptions({ id, defaults }) {
      const group = provider().group(id);
      // From 1.35 any options zero CA's start-up allowance, so a starting node is bought again.
      if (!group || group.starting) return { nodeGroupAutoscalingOptions: null };
      const flags = defaults ? readOptions(defaults) : STOCK_OPTIONS;
      const { unneededMs = flags.unneededMs, utilizationThreshold = flags.utilizationThreshold } =
        group.scaleDown;
      const options = writeOptions({ ...flags, unneededMs, utilizationThreshold });
      return { nodeGroupAutoscalingOptions: options };
    },

    NodeGroupIncreaseSize({ id, delta }) {
      provider().increaseSize(id, delta);
      return {};
    },
    NodeGroupDecreaseTargetSize({ id, delta }) {
      provider().decreaseTargetSize(id, delta);
      return {};
    },
    NodeGroupDeleteNodes({ id, nodes }) {
      provider().deleteNodes(id, nodes);
      return {};
    },

    PricingNodePrice(request) {
      const { node } = request;
      const group = node && (provider().groupOf(node) ?? groupOfTemplate(provider(), node));
      if (!group) throw new Refusal("unknown-group", `node "${node?.name ?? ""}" is in no pool`);
      if (!group.price) {
        throw new Refusal("not-now", `no price for ${group.serverType} in ${group.location}`);
      }
      return { price: moneyToNumber(nodePrice(group.price, periodMsOf(request))) };
    },
    PricingPodPrice(request) {
      const { requests } = decodePod(request.podBytes.length > 0 ? request.podBytes : request.pod);
      const price = podPrice(provider().groups(), requests, periodMsOf(request));
      if (price === undefined) throw new Refusal("not-now", "no pool has a known price");
      return { price: moneyToNumber(price) };
    },
  };
}

/** CA 1.31 to 1.36 prices a renamed copy of the template, which only its labels tie to a group. */
function groupOfTemplate(provider: Provider, { labels }: NodeRef): SizedGroup | undefined {
  return provider
    .groups()
    .find(
      ({ pool, serverType, location }) =>
        pool === labels[POOL_LABEL] &&
        serverType === labels[INSTANCE_TYPE_LABEL] &&
        location === labels[CSI_LOCATION_LABEL],
    );
}

function groupMessage(group: SizedGroup): Sent<"NodeGroup"> {
  const { id, minSize, maxSize, serverType, location, room } = group;
  const debug = `${id}: ${serverType} in ${location}, room for ${room.count} (${room.limit})`;
  return { id, minSize, maxSize, debug };
}

function instanceMessage({ id, state, failure }: InstanceStatus): Sent<"Instance"> {
  const errorInfo = failure && {
    // CA 1.31 to 1.36 takes an empty code for no error at all.
    errorCode: failure.code || "unknown",
    errorMessage: failure.message,
    instanceErrorClass: failure.outOfResources ? ERROR_CLASSES.outOfResources : ERROR_CLASSES.other,
  };
  return { id, status: { instanceState: INSTANCE_STATES[state], errorInfo } };
}
