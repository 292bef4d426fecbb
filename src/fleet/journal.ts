import type { Cluster, ObjectRef } from "../kubernetes/cluster.js";
import type { Node } from "../placement/node.js";
import { MINUTE, type Clock } from "../runtime/clock.js";
import { messageOf, type Log } from "../runtime/log.js";

const KEPT_DECISIONS = 100;
const MAX_UNSENT_EVENTS = 100;
const REPEAT_AFTER_MS = 10 * MINUTE;
/** Kubernetes forgets an Event after an hour. */
const REMIND_AFTER_MS = 45 * MINUTE;

export interface Entry {
  /** An Event's reason, such as `SoldOut`. */
  reason: string;
  message: string;
  warning?: boolean;
  pool?: string;
  /** Default: the provider's ConfigMap. */
  subject?: ObjectRef;
}

export interface DatedEntry extends Entry {
  at: number;
}

export function nodeRef({ name, uid }: Node): ObjectRef {
  return { apiVersion: "v1", kind: "Node", name, uid };
}

/** Tells people what was decided and what stands in the way: in the log, as Events, in the status. */
export class Journal {
  readonly #decisions: DatedEntry[] = [];
  readonly #conditions = new Map<string, Map<string, DatedEntry & { toldAt: number }>>();
  #sending = Promise.resolve();
  #unsent = 0;

  constructor(private readonly to: { cluster: Cluster; clock: Clock; log: Log }) {}

  /** Newest first. */
  get decisions(): readonly DatedEntry[] {
    return this.#decisions;
  }

  /** What holds now, each dated from when it began. */
  get conditions(): readonly DatedEntry[] {
    return [...this.#conditions.values()].flatMap((entries) => [...entries.values()]);
  }

  declaredBy(source: string): readonly DatedEntry[] {
    return [...(this.#conditions.get(source)?.values() ?? [])];
  }

  /** Something happened. A warning that was just given is not repeated. */
  record(entry: Entry): void {
    const at = this.to.clock.now();
    const repeats = (earlier: DatedEntry): boolean =>
      earlier.message === entry.message && at - earlier.at < REPEAT_AFTER_MS;
    if (entry.warning && this.#decisions.some(repeats)) return;
    this.#decisions.unshift({ ...entry, at });
    this.#decisions.splice(KEPT_DECISIONS);
    this.#tell(entry);
  }

  /** Everything that one source finds wrong now. Each is told when it begins or changes. */
  declare(source: string, entries: readonly Entry[]): void {
    const now = this.to.clock.now();
    const before = this.#conditions.get(source);
    const after = new Map<string, DatedEntry & { toldAt: number }>();
    for (const entry of entries) {
      if (after.has(entry.message)) continue;
      const { at, toldAt } = before?.get(entry.message) ?? { at: now, toldAt: -Infinity };
      const due = now - toldAt >= REMIND_AFTER_MS;
      if (due) this.#tell(entry);
      after.set(entry.message, { ...entry, at, toldAt: due ? now : toldAt });
    }
    this.#conditions.set(source, after);
  }

  #tell({ reason, message, warning, pool, subject }: Entry): void {
    const { cluster, log } = this.to;
    log[warning ? "warn" : "info"]({ reason, pool }, message);
    // The log has it, and a burst of Events must not queue up without end.
    if (this.#unsent >= MAX_UNSENT_EVENTS) return;
    this.#unsent++;
    const type = warning ? "Warning" : "Normal";
    this.#sending = this.#sending
      .then(() =>
        cluster.recordEvent({ subject: subject ?? cluster.notesRef, type, reason, message }),
      )
      .catch((error: unknown) => log.debug({ error: messageOf(error) }, "an Event was lost"))
      .finally(() => this.#unsent--);
  }
}
