import { setImmediate, setTimeout } from "node:timers/promises";
import type { Option__Output as OptionMessage } from "../../../proto/generated/grpcplugin/Option.js";
import { Refusal } from "../../model/refusal.js";
import { SECOND } from "../../units/duration.js";
import { MIB } from "../../units/quantity.js";
import type { Steps } from "../../units/steps.js";
import type { Choice, ExpanderOption, PendingPod, Provider } from "../provider.js";
import type { TlsFiles } from "./certificates.js";
import { podReader } from "./kubernetes.js";
import { EXPANDER } from "./protocol.js";
import { leading, startServer, type RunningServer, type ServerOptions } from "./server.js";

interface ExpanderServerOptions extends ServerOptions {
  /** CA insists on TLS here, and shows no certificate of its own. */
  tls: Omit<TlsFiles, "clientCa">;
  onChoice?: (choice: { id: string; reason: string }) => void;
}

/** A request holds each pending pod once an option: 5,000 pods of 5 KiB, ten times over. */
const MAX_REQUEST_BYTES = 256 * MIB;
const SLICE_MS = 5;
/** With frequent loops CA asks again as soon as it has an answer, so "not yet" takes this long. */
const NOT_YET_MS = SECOND;
/** CA has given up by then. */
const DEADLINE_MS = 5 * SECOND;

/** Serves CA's gRPC expander, so that the chain in the config decides which group grows. */
export function startExpanderServer(options: ExpanderServerOptions): Promise<RunningServer> {
  const { log, onChoice } = options;
  return startServer(options, {
    service: EXPANDER,
    maxRequestBytes: MAX_REQUEST_BYTES,
    handlers: {
      async BestOptions(request) {
        const offered = request.options.map(({ nodeGroupId }) => nodeGroupId);
        const askedAt = performance.now();
        const choice = await inSlices(choose(leading(options.provider()), request.options));
        if (!choice) {
          // An empty reply skips this loop, where a refused IncreaseSize would cost minutes.
          log.info({ offered }, "expander found nothing to buy now");
          return { options: [] };
        }
        const { id, nodeCount: nodes, reason } = choice;
        const asked = request.options.find(({ nodeGroupId }) => nodeGroupId === id);
        const fields = { group: id, nodes, pods: asked && podsOf(asked).length, reason, offered };
        log.info(fields, nodes > 0 ? "expander chose" : "expander waits");
        if (nodes > 0) onChoice?.({ id, reason });
        else await setTimeout(Math.max(0, askedAt + NOT_YET_MS - performance.now()));
        return { options: [{ nodeGroupId: id }] };
      },
    },
  });
}

function podsOf({ pod, podBytes }: OptionMessage): Uint8Array[] {
  return podBytes.length > 0 ? podBytes : pod;
}

function* choose(
  provider: Provider,
  messages: readonly OptionMessage[],
): Steps<Choice | undefined> {
  const read = podReader();
  const options: ExpanderOption[] = [];
  for (const message of messages) {
    const pods: PendingPod[] = [];
    for (const bytes of podsOf(message)) if (pods.push(read(bytes)) % 100 === 0) yield;
    options.push({ groupId: message.nodeGroupId, nodeCount: message.nodeCount, pods });
  }
  return yield* provider.bestOption(options);
}

/** Lets CA's other calls in between. */
async function inSlices<Result>(steps: Steps<Result>): Promise<Result> {
  const startedAt = performance.now();
  for (let sliceAt = startedAt; ;) {
    const step = steps.next();
    if (step.done) return step.value;
    if (performance.now() - sliceAt < SLICE_MS) continue;
    await setImmediate();
    sliceAt = performance.now();
    if (sliceAt - startedAt > DEADLINE_MS) {
      throw new Refusal("not-now", "the choice took too long, so CA's next expander makes it");
    }
  }
}
