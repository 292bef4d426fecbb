import type { NodeMember } from "../fleet/member.js";
import type { Snapshot } from "../fleet/snapshot.js";
import { hasStatus } from "../kubernetes/api.js";
import type { Workloads } from "../kubernetes/workloads.js";
import { awaitsNode } from "../model/pod.js";
import { sleep } from "../runtime/clock.js";
import { messageOf } from "../runtime/log.js";
import type { LeaderContext } from "../state/leader-context.js";
import { SECOND } from "../units/duration.js";
import { nominationsFor, type Nomination } from "./nominations.js";

const WRITES_AT_ONCE = 16;
/** A slow API server keeps a node closed for no longer than this. */
const PATIENCE_MS = SECOND;
/** The scheduler's longest back-off is 10 s, so by then it has tried every pod on the open node. */
const WITHDRAW_AFTER_MS = 15 * SECOND;

const FORBIDDEN =
  "Pools with serverTypes or locations may buy more than they need, because the account may not patch pods/status to nominate pods to new nodes; grant that permission, or upgrade the chart";

/** Writes the nominations. They are only hints, so nothing here fails. */
export class Nominator {
  /** The Nodes that have had their nominations, by name. */
  readonly #served = new Set<string>();

  constructor(private readonly context: LeaderContext) {}

  /**
   * For the last moment before the nodes open: the scheduler clears a nomination when it tries the
   * pod in vain, and CA 1.31 buys nothing in a loop that finds one to a closed node. For that reason
   * a node that fails to open gets no second round.
   */
  async nominate(opening: NodeMember[], snapshot: Snapshot, workloads: Workloads): Promise<void> {
    const { clock, signal } = this.context;
    for (const name of this.#served) if (!snapshot.nodes.has(name)) this.#served.delete(name);
    const fresh = opening.filter(({ node }) => !this.#served.has(node.name));
    for (const { node } of fresh) this.#served.add(node.name);
    const nominations = fresh.length > 0 ? nominationsFor(fresh, snapshot, workloads) : [];
    if (nominations.length === 0) return;

    const queue = [...nominations];
    const writers = Array.from({ length: WRITES_AT_ONCE }, () => this.#write(queue));
    await Promise.race([Promise.all(writers), sleep(clock, PATIENCE_MS, signal)]).catch(
      this.#report,
    );
    queue.length = 0;
    sleep(clock, WITHDRAW_AFTER_MS, signal)
      .then(() => this.#withdraw(nominations))
      .catch(this.#report);
  }

  async #write(queue: Nomination[]): Promise<void> {
    for (let next; (next = queue.shift());) {
      await this.context.cluster.nominate(next.pod, next.nodeName);
    }
  }

  /** CA 1.31 to 1.36 buys nothing for a nominated pod, and the scheduler may not retry it for five minutes. */
  async #withdraw(nominations: readonly Nomination[]): Promise<void> {
    const workloads = await this.context.workloads.read();
    if (typeof workloads === "string") return;
    const ours = new Map(nominations.map(({ pod, nodeName }) => [pod.uid, nodeName]));
    // Where pods are terminating, the nomination may by now be the scheduler's, for a preemption.
    const busy = new Set(workloads.pods.flatMap((pod) => (pod.deletesAt ? pod.nodeName : [])));
    for (const pod of workloads.pods.filter(awaitsNode)) {
      const nodeName = ours.get(pod.uid);
      if (nodeName && nodeName === pod.nominatedNodeName && !busy.has(nodeName))
        await this.context.cluster.nominate(pod, undefined);
    }
  }

  readonly #report = (error: unknown): void => {
    const { recorder, log, signal } = this.context;
    if (hasStatus(error, 403))
      recorder.record({ reason: "CannotPlan", message: FORBIDDEN, warning: true });
    else if (!signal.aborted) log.warn({ error: messageOf(error) }, "could not nominate a pod");
  };
}
