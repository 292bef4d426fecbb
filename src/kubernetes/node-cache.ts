import type { Node } from "../model/node.js";
import { messageOf } from "../runtime/log.js";
import type { Scope } from "../runtime/loop.js";
import { MINUTE } from "../units/duration.js";
import type { KubeApi } from "./api.js";
import type { NodeCache } from "./cluster.js";
import { isUnchanged, nodeOf } from "./nodes.js";
import { isLater, NODES } from "./objects.js";
import { follow } from "./watch.js";

/** Far longer than any list or event can be on its way. */
const TOMBSTONE_MS = 10 * MINUTE;

/** The watch and our own writes both feed the cache, and the later version of a Node wins. */
export class WatchedNodes implements NodeCache {
  readonly nodes = new Map<string, Node>();
  readonly synced: Promise<void>;
  confirmedAt = 0;
  readonly #scope: Scope;
  readonly #listeners = new Set<(name: string) => void>();
  /** When we deleted the Node with this UID. */
  readonly #tombstones = new Map<string, number>();
  #watchedVersion = "0";

  constructor(api: KubeApi, scope: Scope, random?: () => number) {
    this.#scope = scope;
    this.synced = new Promise((resolve) => {
      void follow(api, scope, {
        path: NODES,
        keep: nodeOf,
        random,
        onList: (nodes, version, askedAt) => {
          // A list that follows a delete and shows the Node is right: etcd has been restored.
          this.#forgetDeletesBefore(askedAt);
          this.#replace(nodes, version);
          resolve();
        },
        onEvent: (type, node) => {
          const changed =
            type === "DELETED" ? this.#drop(node.name, node.resourceVersion) : this.#put(node);
          if (changed) this.#announce(node.name);
        },
        onConfirmed: (version) => {
          // After etcd is restored from a backup, versions start again from an earlier one.
          if (isLater(this.#watchedVersion, version)) this.#disownVersions();
          this.#watchedVersion = version;
          this.confirmedAt = scope.clock.now();
        },
      });
    });
  }

  onChange(listener: (name: string) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Takes in a Node from an answer, unless the watch has gone past it and may have seen it go. */
  remember(node: Node): void {
    if (!isLater(node.resourceVersion, this.#watchedVersion)) return;
    if (this.#put(node)) this.#announce(node.name);
  }

  forget({ name, uid }: Node): void {
    const now = this.#scope.clock.now();
    this.#forgetDeletesBefore(now - TOMBSTONE_MS);
    this.#tombstones.set(uid, now);
    if (this.nodes.get(name)?.uid !== uid) return;
    this.nodes.delete(name);
    this.#announce(name);
  }

  #forgetDeletesBefore(time: number): void {
    for (const [uid, deletedAt] of this.#tombstones) {
      if (deletedAt < time) this.#tombstones.delete(uid);
    }
  }

  /** Listeners are told only once the whole list is in. */
  #replace(nodes: Node[], version: string): void {
    const listed = new Set(nodes.map((node) => node.name));
    const gone = [...this.nodes.keys()].filter(
      (name) => !listed.has(name) && this.#drop(name, version),
    );
    const changed = nodes.filter((node) => this.#put(node, version)).map((node) => node.name);
    for (const name of [...gone, ...changed]) this.#announce(name);
  }

  #disownVersions(): void {
    for (const [name, node] of this.nodes) this.nodes.set(name, { ...node, resourceVersion: "0" });
  }

  #put(node: Node, asOf = node.resourceVersion): boolean {
    const known = this.nodes.get(node.name);
    if (this.#tombstones.has(node.uid) || this.#isAhead(known, asOf)) return false;
    this.nodes.set(node.name, node);
    return !known || !isUnchanged(known, node);
  }

  #drop(name: string, version: string): boolean {
    return !this.#isAhead(this.nodes.get(name), version) && this.nodes.delete(name);
  }

  #isAhead(known: Node | undefined, version: string): boolean {
    return known !== undefined && isLater(known.resourceVersion, version);
  }

  #announce(name: string): void {
    for (const listener of this.#listeners) {
      try {
        listener(name);
      } catch (error) {
        this.#scope.log.error({ node: name, error: messageOf(error) }, "a Node listener failed");
      }
    }
  }
}
