import { nameInPlaceholder, serverIdOf } from "./ids.js";
import type { Node } from "./node.js";

interface NamedServer {
  name: string;
  /** Undefined until Hetzner has answered its create. */
  server?: { id: number };
}

export type NodeName = Pick<Node, "name" | "providerID">;

export interface ServerIndex<T> {
  named: (name: string | undefined) => T | undefined;
  withId: (id: number) => T | undefined;
  /** The one rule for whose a Node is. It also knows the nodes that CA makes up. */
  behind: (node: NodeName) => T | undefined;
  replace: (before: T | undefined, after: T | undefined) => void;
}

export function indexServers<T extends NamedServer>(all: readonly T[]): ServerIndex<T> {
  const byName = new Map<string | undefined, T>();
  const byId = new Map<number, T>();
  function replace(before: T | undefined, after: T | undefined): void {
    if (before && before.name !== after?.name) byName.delete(before.name);
    if (before?.server && before.server.id !== after?.server?.id) byId.delete(before.server.id);
    if (after) byName.set(after.name, after);
    if (after?.server) byId.set(after.server.id, after);
  }
  for (const each of all) replace(undefined, each);
  return {
    replace,
    named: (name) => byName.get(name),
    withId: (id) => byId.get(id),
    // A Hetzner id settles it. Under any other providerID, or none, the name does.
    behind({ name, providerID }) {
      const id = serverIdOf(providerID);
      if (id === undefined) return byName.get(nameInPlaceholder(providerID) ?? name);
      // A Node can register before the reply to its create has told us the id.
      return byId.get(id) ?? (byName.get(name)?.server ? undefined : byName.get(name));
    },
  };
}

/** A kubelet that changes its name leaves its old Node behind, so the live one is put first. */
export function matchNodes<T>(index: ServerIndex<T>, nodes: Iterable<Node>): Map<T, Node[]> {
  const matches = new Map<T, Node[]>();
  for (const node of nodes) {
    const owner = index.behind(node);
    if (owner) matches.set(owner, matches.get(owner)?.concat(node).sort(liveFirst) ?? [node]);
  }
  return matches;
}

/** The Nodes at one moment, and whose they are. It outlasts most changes to the servers. */
export interface Matches {
  nodes: ReadonlyMap<string, Node>;
  /** By server name. */
  byServer: ReadonlyMap<string, readonly Node[]>;
  /** False if such a change to one server may give a Node another owner. */
  outlasts: (before?: NamedServer, after?: NamedServer) => boolean;
}

export function matchesOf<T extends NamedServer>(
  index: ServerIndex<T>,
  nodes: ReadonlyMap<string, Node>,
): Matches {
  const [copy, byServer, claims] = [new Map(nodes), new Map<string, Node[]>(), new Set()];
  for (const [{ name }, own] of matchNodes(index, copy.values())) byServer.set(name, own);
  for (const { providerID } of copy.values())
    claims.add(serverIdOf(providerID) ?? nameInPlaceholder(providerID));
  const isClaimed = (it?: NamedServer): boolean =>
    !!it && (copy.has(it.name) || claims.has(it.name) || claims.has(it.server?.id ?? NaN));
  return {
    nodes: copy,
    byServer,
    outlasts: (before, after) =>
      (before?.name === after?.name && before?.server?.id === after?.server?.id) ||
      !(isClaimed(before) || isClaimed(after)),
  };
}

function liveFirst(a: Node, b: Node): number {
  return Number(b.ready === true) - Number(a.ready === true) || b.createdAt - a.createdAt;
}

export function nodeOfServer(
  server: { id: number; name: string },
  nodes: readonly Node[],
): Node | undefined {
  const [found] = matchNodes(indexServers([{ name: server.name, server }]), nodes).values();
  return found?.[0];
}
