import type { Cluster, ObjectRef } from "../kubernetes/cluster.js";
import type { Node } from "../model/node.js";
import type { Clock } from "../runtime/clock.js";
import { messageOf, type Log } from "../runtime/log.js";
import { MINUTE } from "../units/duration.js";

const KEPT_DECISIONS = 100;
const MAX_UNSENT_EVENTS = 100;
const REPEAT_AFTER_MS = 10 * MINUTE;
/** Kubernetes forgets an Event after an hour. */
const REMIND_AFTER_MS = 45 * MINUTE;

export interface Event {
  /** An Event's reason, such as `SoldOut`. */
  reason: string;
  message: string;
  warning?: boolean;
  pool?: string;
  /** What makes a condition the same one, if the figures in its message move. Default: the message. */
  key?: string;
  /** Default: the provider's ConfigMap. */
  subject?: ObjectRef;
}

export interface DatedEvent extends Event {
  at: number;
}

export function nodeRef({ name, uid }: Node): ObjectRef {
  return { apiVersion: "v1", kind: "Node", name, uid };
}

/** Tells people what was decided and what stands in the way: in the log, as Events, in the status. */
export class EventRecorder {
  readonly #decisions: DatedEvent[] = [];
  readonly #conditions = new Map<string, Map<string, DatedEvent & { toldAt: number }>>();
  #sending = Promise.resolve();
  #unsent = 0;

  constructor(private readonly to: { cluster: Cluster; clock: Clock; log: Log }) {}

  /** Newest first. */
  get decisions(): readonly DatedEvent[] {
    return this.#decisions;
  }

  /** What holds now, each dated from when it began. */
  get conditions(): readonly DatedEvent[] {
    return [...this.#conditions.values()].flatMap((entries) => [...entries.values()]);
  }

  conditionsOf(source: string): readonly DatedEvent[] {
    return [...(this.#conditions.get(source)?.values() ?? [])];
  }

  /** Something happened. A warning that was just given is not repeated. */
  record(entry: Event): void {
    const at = this.to.clock.now();
    const repeats = (earlier: DatedEvent): boolean =>
      earlier.message === entry.message && at - earlier.at < REPEAT_AFTER_MS;
    if (entry.warning && this.#decisions.some(repeats)) return;
    this.#decisions.unshift({ ...entry, at });
    this.#decisions.splice(KEPT_DECISIONS);
    this.#tell(entry);
  }

  /** Everything that one source finds wrong now. Each is told when it begins or changes. */
  setConditions(source: string, entries: readonly Event[]): void {
    const now = this.to.clock.now();
    const before = this.#conditions.get(source);
    const after = new Map<string, DatedEvent & { toldAt: number }>();
    for (const entry of entries) {
      const { key = entry.message } = entry;
      if (after.has(key)) continue;
      const { at, toldAt } = before?.get(key) ?? { at: now, toldAt: -Infinity };
      const due = now - toldAt >= REMIND_AFTER_MS;
      if (due) this.#tell(entry);
      after.set(key, { ...entry, at, toldAt: due ? now : toldAt });
    }
    this.#conditions.set(source, after);
  }

  #tell({ reason, message, warning, pool, subject }: Event): void {
    const { cluster, log } = this.to;
    log[warning ? "warn" : "info"]({ reason, pool }, message);
    // The log has it, and a burst of Events must not queue up without end.
    if (this.#unsent >= MAX_UNSENT_EVENTS) return;
    this.#unsent++;
    const type = warning ? "Warning" : "Normal";
    this.#sending = this.#sending
      .then(() =>
        cluster.recordEvent({ subject: subject ?? cluster.stateRef, type, reason, message }),
      )
      .catch((error: unknown) => log.debug({ error: messageOf(error) }, "an Event was lost"))
      .finally(() => this.#unsent--);
  }
}
