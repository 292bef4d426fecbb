import type { Fleet } from "../fleet/fleet.js";
import type { Snapshot } from "../fleet/snapshot.js";
import { providerIdOf, serverIdOf } from "../model/ids.js";
import { CLUSTER_LABEL, POOL_LABEL } from "../model/names.js";
import type { Node } from "../model/node.js";
import { startLoop } from "../runtime/loop.js";
import { nodeRef } from "../state/event-recorder.js";
import type { LeaderContext } from "../state/leader-context.js";
import { SECOND } from "../units/duration.js";

const INTERVAL_MS = 15 * SECOND;
/** Kubernetes marks a silent Node after 50 s by default (`--node-monitor-grace-period`, from 1.32). */
const NODE_GRACE_MS = 90 * SECOND;

/** Removes our Nodes that no kubelet will use again. Hetzner's CCM 1.35 does too; CA 1.36 does not. */
export function startOrphanNodes(fleet: Fleet): void {
  const { inventory, context } = fleet;

  async function removeIfOrphan(node: Node): Promise<void> {
    const { hetzner } = context;
    const serverId = serverIdOf(node.providerID);
    const server = await (serverId ? hetzner.getServer(serverId) : hetzner.findServer(node.name));
    if (!server && inventory.isTokenChecked)
      await removeNode(context, node, "whose server is gone");
  }

  async function pass(): Promise<void> {
    const { standstill, members } = fleet.snapshot();
    if (standstill) return;
    // A node that has just died may have lost its server, and the next list can be minutes away.
    const justDied = members.some(
      ({ node, joined }) =>
        joined && !node?.ready && (node?.readyChangedAt ?? 0) > inventory.listedAt,
    );
    if (justDied) await inventory.refresh(2 * INTERVAL_MS);
    for (const node of serverlessNodes(fleet.snapshot())) {
      // With another project's token every server looks gone, so a working Node is believed first.
      if (!node.ready || inventory.isTokenProven) await removeIfOrphan(node);
    }
    const { members: all, at } = fleet.snapshot();
    for (const { node, twins = [] } of all) {
      const stale = twins.filter((twin) => node && isLeftBehind(twin, node, at));
      for (const twin of stale)
        await removeNode(context, twin, `whose server is now ${node?.name}`);
    }
  }

  startLoop(context, { name: "removing orphaned Nodes", intervalMs: INTERVAL_MS, pass });
}

/** An abandoned Node stays Ready for a while, so it is no proof against a newer one that has just failed. */
function isLeftBehind(twin: Node, live: Node, now: number): boolean {
  if (twin.ready || !live.ready) return false;
  return live.createdAt > twin.createdAt || now - twin.readyChangedAt > NODE_GRACE_MS;
}

function serverlessNodes({ nodes, owner, behind, neighbours, unlabelled }: Snapshot): Node[] {
  const others = [...neighbours.servers, ...unlabelled.flatMap(({ server }) => server ?? [])];
  const ids = new Set(others.map(({ id }) => providerIdOf(id)));
  return [...nodes.values()].filter(
    (node) =>
      node.labels[CLUSTER_LABEL] === owner.cluster &&
      !behind(node) &&
      !ids.has(node.providerID) &&
      (!node.ready || serverIdOf(node.providerID) !== undefined),
  );
}

export async function removeNode(context: LeaderContext, node: Node, why: string): Promise<void> {
  await context.cluster.deleteNode(node);
  const about = { pool: node.labels[POOL_LABEL], subject: nodeRef(node) };
  const message = `Removed Node ${node.name}, ${why}`;
  context.recorder.record({ reason: "NodeRemoved", message, ...about });
}
