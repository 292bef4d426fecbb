import type { Option__Output as OptionMessage } from "../../../proto/generated/grpcplugin/Option.js";
import { chooseOption, type Option } from "../../scheduling/expanders.js";
import { MIB } from "../../units/quantity.js";
import type { Provider } from "../provider.js";
import type { TlsFiles } from "./certificates.js";
import { requestsOf } from "./kubernetes.js";
import { EXPANDER } from "./protocol.js";
import { leading, startServer, type RunningServer, type ServerOptions } from "./server.js";

interface ExpanderServerOptions extends ServerOptions {
  /** CA insists on TLS here, and shows no certificate of its own. */
  tls: Omit<TlsFiles, "clientCa">;
  onChoice?: (choice: { id: string; reason: string }) => void;
}

/** A request holds each pending pod once an option: 5,000 pods of 5 KiB, ten times over. */
const MAX_REQUEST_BYTES = 256 * MIB;

/** Serves CA's gRPC expander, so that the chain in the config decides which group grows. */
export function startExpanderServer(options: ExpanderServerOptions): Promise<RunningServer> {
  const { log, onChoice } = options;
  return startServer(options, {
    service: EXPANDER,
    maxRequestBytes: MAX_REQUEST_BYTES,
    handlers: {
      BestOptions(request) {
        const provider = leading(options.provider());
        const offered = request.options.map(({ nodeGroupId }) => nodeGroupId);
        const choice = chooseOption(buyable(provider, request.options), {
          chain: provider.expanderChain(),
          nodesBySite: provider.nodesBySite(),
          random: Math.random,
        });
        if (!choice) {
          // An empty reply skips this loop, where a refused IncreaseSize would cost minutes.
          log.info({ offered }, "expander found no option with room");
          return { options: [] };
        }
        const { option, reason } = choice;
        const { id } = option.group;
        const { nodeCount: nodes, podCount: pods } = option;
        log.info({ group: id, nodes, pods, reason, offered }, "expander chose");
        onChoice?.({ id, reason });
        return { options: [{ nodeGroupId: id }] };
      },
    },
  });
}

/** Leaves out the groups that were removed or filled since CA's loop began. */
function buyable(provider: Provider, messages: readonly OptionMessage[]): Option[] {
  return messages.flatMap(({ nodeGroupId, nodeCount, pod, podBytes }) => {
    const group = provider.group(nodeGroupId);
    if (!group || group.maxSize <= group.targetSize) return [];
    const pods = podBytes.length > 0 ? podBytes : pod;
    return { group, nodeCount, podCount: pods.length, requests: requestsOf(pods) };
  });
}
