import { setImmediate, setTimeout } from "node:timers/promises";
import { Refusal } from "../../model/refusal.js";
import { SECOND } from "../../units/duration.js";
import { MIB } from "../../units/quantity.js";
import type { Steps } from "../../units/steps.js";
import type { ExpanderOption, PendingPod } from "../provider.js";
import type { TlsFiles } from "./certificates.js";
import { podReader } from "./kubernetes.js";
import { decode, EXPANDER, OPTION, UNREAD_OPTIONS } from "./protocol.js";
import { leading, startServer, type RunningServer, type ServerOptions } from "./server.js";

interface ExpanderServerOptions extends ServerOptions {
  /** CA 1.31 to 1.36 insists on TLS here, and shows no certificate of its own. */
  tls: Omit<TlsFiles, "clientCa">;
  onChoice?: (choice: { id: string; reason: string }) => void;
}

/** A request holds each pending pod once an option: 5,000 pods of 5 KiB, ten times over. */
const MAX_REQUEST_BYTES = 256 * MIB;
const SLICE_MS = 5;
/** With frequent loops CA 1.31 to 1.36 asks again at once, so "not yet" takes this long. */
const NOT_YET_MS = SECOND;
/** CA 1.31 to 1.36 has given up by then. */
const DEADLINE_MS = 5 * SECOND;

/** Serves CA's gRPC expander, so that the chain in the config decides which group grows. */
export function startExpanderServer(options: ExpanderServerOptions): Promise<RunningServer> {
  const { log, onChoice } = options;
  const { serialize: requestSerialize, deserialize: requestDeserialize } = UNREAD_OPTIONS;
  const BestOptions = {
    ...EXPANDER.methods.BestOptions,
    requestSerialize,
    requestDeserialize,
    requestType: UNREAD_OPTIONS,
  };
  return startServer(options, {
    service: { ...EXPANDER, methods: { BestOptions } },
    maxRequestBytes: MAX_REQUEST_BYTES,
    handlers: {
      async BestOptions(request) {
        const [askedAt, provider] = [performance.now(), leading(options.provider())];
        const sent = await inSlices(optionsOf(request.options), askedAt);
        const choice = await inSlices(provider.bestOption(sent), askedAt);
        const offered = sent.map(({ groupId }) => groupId);
        if (!choice) {
          // In CA 1.36 an empty reply skips this loop, where a refused IncreaseSize would cost minutes.
          log.info({ offered }, "expander found nothing to buy now");
          return { options: [] };
        }
        const { id, nodeCount: nodes, reason } = choice;
        const pods = sent.find(({ groupId }) => groupId === id)?.pods.length;
        const fields = { group: id, nodes, pods, reason, offered };
        log.info(fields, nodes > 0 ? "expander chose" : "expander waits");
        if (nodes > 0) onChoice?.({ id, reason });
        else await setTimeout(Math.max(0, askedAt + NOT_YET_MS - performance.now()));
        return { options: [{ nodeGroupId: id }] };
      },
    },
  });
}

function* optionsOf(messages: readonly Uint8Array[]): Steps<ExpanderOption[]> {
  const read = podReader();
  const options: ExpanderOption[] = [];
  for (const message of messages) {
    const { nodeGroupId, nodeCount, pod, podBytes } = decode(OPTION.deserialize, message);
    const pods: PendingPod[] = [];
    for (const bytes of podBytes.length > 0 ? podBytes : pod)
      if (pods.push(read(bytes)) % 100 === 0) yield;
    options.push({ groupId: nodeGroupId, nodeCount, pods });
  }
  return options;
}

/** Lets CA's other calls in between. */
async function inSlices<Result>(steps: Steps<Result>, askedAt: number): Promise<Result> {
  for (let sliceAt = performance.now(); ;) {
    const step = steps.next();
    if (step.done) return step.value;
    if (performance.now() - sliceAt < SLICE_MS) continue;
    await setImmediate();
    sliceAt = performance.now();
    if (sliceAt - askedAt > DEADLINE_MS) {
      throw new Refusal("not-now", "the choice took too long, so CA's next expander makes it");
    }
  }
}
