import type { Server } from "../hetzner/resources.js";
import { CA_DELETING_TAINT } from "../model/names.js";
import { indexServers } from "../model/node-match.js";
import { hasTaint, type Node } from "../model/node.js";
import type { LeaderContext } from "../state/leader-context.js";
import type { Instance, Removal } from "./instance.js";
import type { Inventory } from "./inventory.js";
import { serverFactsOf } from "./server-labels.js";

interface Deletion {
  instance: Instance;
  server: Server;
  removal: Removal;
  /** The server's Nodes at this moment. */
  nodes: () => readonly Node[];
}

/** Deletes a server and then its Nodes. One that is not what it was is returned instead. */
export async function deleteServer(
  { hetzner, cluster, owner, log }: LeaderContext,
  inventory: Inventory,
  { instance, server: { id }, removal, nodes }: Deletion,
): Promise<"gone" | "in use" | Server> {
  const checkToken = (): void => {
    if (!inventory.isTokenChecked) throw new Error("the token has just been rotated");
  };
  // Both sides are read once more, because the ledger and the Node cache can be behind.
  const server = await hetzner.getServer(id);
  if (server && !serverFactsOf(owner, server)) return server;
  if (!server && instance.keepUntil !== undefined) {
    // We assume that Hetzner may remove a server whose create fails, and a late try then take its name.
    const successor = await hetzner.findServer(instance.name);
    if (successor && successor.id !== id && serverFactsOf(owner, successor)) return successor;
  }
  let read: Node[] = [];
  async function reread(): Promise<void> {
    const names = new Set([instance.name, ...nodes().map(({ name }) => name)]);
    const found = await Promise.all([...names].map((name) => cluster.getNode(name)));
    read = found.flatMap((node) => (node && indexServers([instance]).behind(node) ? node : []));
  }
  await reread();
  const inUse = (): boolean => [...read, ...nodes()].some((node) => mayRunPods(node, removal));
  if (server && inUse()) return "in use";

  // The request budget and retries can take minutes, which is time enough for a server to join.
  const beforeAttempt = (): void => {
    checkToken();
    if (inUse()) throw new Error("its Node has just opened to pods");
  };
  if (server) await hetzner.deleteServer(id, { reread, beforeAttempt });
  checkToken();
  log.info({ server: instance.name, id }, "deleted the server");
  // The Node goes second, or its kubelet could register it again. Should this fail, it is removed
  // as one whose server is gone.
  const all = new Map([...read, ...nodes()].map((node) => [node.name, node]));
  for (const node of all.values()) await cluster.deleteNode(node).catch(() => undefined);
  return "gone";
}

/** `node` is the one that has been drained, if any has. */
export function removalOf(node: Node | undefined, twins: readonly Node[]): Removal {
  if (!node) return { drained: [], closed: false };
  // A newer twin may be where the pods are: the abandoned Node stays Ready for a while.
  const stale = twins.filter(({ ready, createdAt }) => !ready && createdAt <= node.createdAt);
  return { drained: [node, ...stale].map(({ name }) => name), closed: isCordoned(node) };
}

/** By us, or by CA, whose taint stands in for a cordon. */
function isCordoned(node: Node): boolean {
  return node.cordoned || hasTaint(node, CA_DELETING_TAINT);
}

function mayRunPods(node: Node, { drained, closed }: Removal): boolean {
  if (node.name !== drained[0]) return node.ready === true || !drained.includes(node.name);
  // A restarted CA (1.31 to 1.36) lifts its taints, also where an outage has held the delete up.
  return closed && !isCordoned(node);
}
