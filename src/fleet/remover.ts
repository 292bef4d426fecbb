import type { Server } from "../hetzner/resources.js";
import { CA_DELETING_TAINT } from "../model/names.js";
import { hasTaint, type Node } from "../model/node.js";
import { messageOf } from "../runtime/log.js";
import { startLoop, type Loop } from "../runtime/loop.js";
import { during, type LeaderContext } from "../state/leader-context.js";
import { MINUTE, SECOND } from "../units/duration.js";
import type { Instance } from "./instance.js";
import type { Ledger } from "./ledger.js";
import { isOwnedBy } from "./server-labels.js";

const MAX_IN_FLIGHT = 4;
const FIRST_RETRY_MS = 5 * SECOND;
const LAST_RETRY_MS = 5 * MINUTE;

interface Removal {
  /** Otherwise the server may go only if it has no Node. */
  drained: boolean;
  /** Its Node was closed to new pods after the drain, so the drain counts only while it still is. */
  closed: boolean;
  failures: number;
  retryAt: number;
}

/** Deletes the servers of instances that are marked for it, and then their Nodes. */
export class Remover {
  readonly #removals = new Map<Instance, Removal>();
  readonly #inFlight = new Set<Instance>();
  readonly #loop: Loop;

  constructor(
    private readonly context: LeaderContext,
    private readonly ledger: Ledger,
  ) {
    const pass = async (): Promise<void> => this.#dispatch();
    this.#loop = startLoop(context, { name: "deleting servers", intervalMs: 30 * SECOND, pass });
    during(
      context,
      context.config.onChange(() => this.wake()),
    );
  }

  /** An instance whose create is still on its way is deleted once `wake` finds it with a server. */
  remove(instance: Instance, drained: boolean): void {
    if (instance.phase === "queued") return this.ledger.drop(instance);
    const node = drained ? this.#nodeOf(instance) : undefined;
    const closed = node !== undefined && isClosed(node);
    this.#removals.set(instance, { drained, closed, failures: 0, retryAt: 0 });
    this.ledger.update(instance, { phase: "deleting" });
    this.wake();
  }

  wake(): void {
    this.#loop.wake();
  }

  #dispatch(): void {
    const { clock, config } = this.context;
    for (const [instance, removal] of this.#removals) {
      if (!this.ledger.has(instance)) this.#removals.delete(instance);
      const dueAt = Math.max(removal.retryAt, instance.keepUntil ?? 0);
      const due = dueAt <= clock.now() && (removal.drained || config.current.enabled);
      const free = this.#inFlight.size < MAX_IN_FLIGHT && !this.#inFlight.has(instance);
      if (!instance.server || !due || !free || !this.ledger.has(instance)) continue;
      this.#inFlight.add(instance);
      void this.#delete(instance, instance.server, removal)
        .catch((error: unknown) => this.#retryLater(instance, removal, error))
        .finally(() => {
          this.#inFlight.delete(instance);
          this.wake();
        });
    }
  }

  async #delete(instance: Instance, { id }: Server, removal: Removal): Promise<void> {
    const { hetzner, cluster, owner, log } = this.context;
    // Both sides are read once more, because the ledger and the Node cache can be behind.
    const server = await hetzner.getServer(id);
    if (server && !isOwnedBy(owner, server)) {
      this.ledger.setOthers([...this.ledger.others.values(), server]);
      return this.ledger.drop(instance);
    }
    const node = this.#nodeOf(instance) ?? (await cluster.getNode(instance.name));
    const ours = node !== undefined && this.ledger.behind(node) === instance;
    if (server && ours && mayRunPods(node, removal)) {
      this.#removals.delete(instance);
      return this.ledger.update(instance, { phase: "made" });
    }
    // The request budget and retries can take minutes, which is time enough for a server to join.
    const beforeAttempt = (): void => {
      const now = this.#nodeOf(instance);
      if (now && mayRunPods(now, removal)) throw new Error("its Node has just opened to pods");
    };
    if (server) await hetzner.deleteServer(id, { beforeAttempt });
    log.info({ server: instance.name, id }, "deleted the server");
    // The Node goes second, or its kubelet could register it again. Should this fail, it is removed
    // as one whose server is gone.
    if (ours) await cluster.deleteNode(node).catch(() => undefined);
    this.ledger.bury(id);
  }

  #nodeOf(instance: Instance): Node | undefined {
    return [...this.context.nodes.nodes.values()].find(
      (node) => this.ledger.behind(node) === instance,
    );
  }

  #retryLater({ name, pool }: Instance, removal: Removal, error: unknown): void {
    const { clock, recorder, signal } = this.context;
    if (signal.aborted) return;
    const delayMs = Math.min(LAST_RETRY_MS, FIRST_RETRY_MS * 2 ** removal.failures++);
    removal.retryAt = clock.now() + delayMs;
    this.#loop.wakeAfter(delayMs);
    const message = `Server ${name} could not be deleted yet: ${messageOf(error)}`;
    recorder.record({ reason: "DeleteFailed", message, warning: true, pool });
  }
}

function isClosed(node: Node): boolean {
  return node.cordoned || hasTaint(node, CA_DELETING_TAINT);
}

/** A restarted CA lifts its taints, also from nodes whose delete an outage has held up. */
function mayRunPods(node: Node, { drained, closed }: Removal): boolean {
  return !drained || (closed && !isClosed(node));
}
