import type { Fleet } from "../fleet/fleet.js";
import { serverIdOf } from "../model/ids.js";
import { CLUSTER_LABEL, POOL_LABEL } from "../model/names.js";
import type { Node } from "../model/node.js";
import { startLoop } from "../runtime/loop.js";
import { nodeRef } from "../state/event-recorder.js";
import { SECOND } from "../units/duration.js";

const INTERVAL_MS = 15 * SECOND;

/** Removes our Nodes whose server is gone. Of the CCMs only Hetzner's does, and CA never does. */
export function startOrphanNodes(fleet: Fleet): void {
  const { cluster, hetzner, nodes, owner, recorder } = fleet.context;

  function isSuspect(node: Node): boolean {
    if (node.labels[CLUSTER_LABEL] !== owner.cluster || fleet.ledger.behind(node)) return false;
    const serverId = serverIdOf(node.providerID);
    if (serverId !== undefined && fleet.ledger.others.has(serverId)) return false;
    // With another project's token every server looks gone, so a working Node is believed first.
    return node.ready !== true || (serverId !== undefined && fleet.ledger.wasDeleted(serverId));
  }

  async function removeIfOrphan(node: Node): Promise<void> {
    const serverId = serverIdOf(node.providerID);
    const server = await (serverId ? hetzner.getServer(serverId) : hetzner.findServer(node.name));
    if (server) return;
    await cluster.deleteNode(node);
    const message = `Removed Node ${node.name}, whose server is gone`;
    const pool = node.labels[POOL_LABEL];
    recorder.record({ reason: "NodeRemoved", message, pool, subject: nodeRef(node) });
  }

  async function pass(): Promise<void> {
    const { standstill, members } = fleet.snapshot();
    if (standstill) return;
    // A node that has just died may have lost its server, and the next list can be minutes away.
    const justDied = members.some(
      ({ node, joined }) =>
        joined && !node?.ready && (node?.readyChangedAt ?? 0) > fleet.inventory.listedAt,
    );
    if (justDied) await fleet.inventory.refresh(2 * INTERVAL_MS);
    for (const node of [...nodes.nodes.values()].filter(isSuspect)) await removeIfOrphan(node);
  }

  startLoop(fleet.context, { name: "removing orphaned Nodes", intervalMs: INTERVAL_MS, pass });
}
