import { nameInPlaceholder, serverIdOf } from "../model/ids.js";
import type { Node } from "../model/node.js";
import type { Clock } from "../runtime/clock.js";
import { SECOND } from "../units/duration.js";
import type { Instance } from "./instance.js";
import type { Ledger } from "./ledger.js";

/** A heartbeat raises a Node's version without an event. */
const LIFE_MS = SECOND;

/**
 * The Node of each instance that has one. Matching walks every Node, so the result is kept through
 * a burst, whose servers have no Nodes yet.
 */
export class NodeMatch {
  #nodeOf: ReadonlyMap<Instance, Node> | undefined;
  #matchedAt = 0;
  /** The server ids and names by which a Node could still come to another instance. */
  readonly #sought = new Set<number | string | undefined>();

  constructor(
    private readonly clock: Clock,
    private readonly ledger: Ledger,
    private readonly nodes: () => Iterable<Node>,
  ) {}

  get nodeOf(): ReadonlyMap<Instance, Node> {
    if (this.clock.now() - this.#matchedAt >= LIFE_MS) this.forget();
    return (this.#nodeOf ??= this.#match());
  }

  forget(): void {
    this.#nodeOf = undefined;
  }

  /** For an instance that came, went or got its server. */
  reconsider(instance: Instance): void {
    const { name, server } = instance;
    const sought = this.#sought.has(name) || (server && this.#sought.has(server.id));
    if (sought || this.#nodeOf?.has(instance)) this.forget();
  }

  #match(): Map<Instance, Node> {
    const nodeOf = new Map<Instance, Node>();
    this.#matchedAt = this.clock.now();
    this.#sought.clear();
    for (const node of this.nodes()) {
      const instance = this.ledger.behind(node);
      // A kubelet that changes its name leaves its old Node behind.
      if (instance && !nodeOf.get(instance)?.ready) nodeOf.set(instance, node);
      if (instance?.server) continue;
      const { name, providerID } = node;
      this.#sought.add(serverIdOf(providerID)).add(nameInPlaceholder(providerID) ?? name);
    }
    return nodeOf;
  }
}
