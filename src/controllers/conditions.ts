import type { Fleet } from "../fleet/fleet.js";
import { nodeRef, type Entry } from "../fleet/journal.js";
import { providerIdOf } from "../fleet/names.js";
import { isCeiling } from "../fleet/room.js";
import { isStray, type Owner } from "../fleet/server-labels.js";
import type { FleetView, Group } from "../fleet/view.js";
import { CLUSTER_UID_LABEL } from "../placement/names.js";
import { SECOND } from "../runtime/clock.js";
import { startLoop } from "../runtime/loop.js";
import { counted, firstFew } from "../units/count.js";

const NAMES_SHOWN = 5;

/** Says what holds the fleet back. CA passes over a group without room in silence. */
export function startConditions(fleet: Fleet): void {
  const { term } = fleet;
  async function pass(): Promise<void> {
    if (fleet.blueprints.upToDate)
      term.journal.declare("fleet", conditionsOf(fleet.view(), term.owner));
  }
  startLoop(term, { name: "reporting conditions", intervalMs: 10 * SECOND, pass });
}

function conditionsOf(view: FleetView, owner: Owner): Entry[] {
  const { standstill } = view;
  const entries = [...view.groups.values()].flatMap((group) => groupConditionsOf(view, group));
  if (standstill) {
    const message = `Nothing is created or deleted: ${standstill.reason}`;
    entries.unshift({ reason: "Standstill", message });
  }

  for (const { instance, node } of view.members.values()) {
    const expected = instance.server && providerIdOf(instance.server.id);
    if (!expected || !node?.providerID || node.providerID === expected) continue;
    const message =
      `Node ${node.name} has the providerID ${node.providerID}, not ${expected}. It is kept, but ` +
      "Hetzner's CCM cannot match it; remove whatever sets that id from the machine config";
    const about = { pool: instance.pool, subject: nodeRef(node) };
    entries.push({ reason: "ProviderIdMismatch", message, ...about });
  }

  const strays = view.neighbours.servers.filter((server) => isStray(owner, server));
  if (strays.length > 0) {
    const uids = new Set(strays.flatMap(({ labels }) => labels[CLUSTER_UID_LABEL] ?? []));
    const names = firstFew(
      strays.map(({ name }) => name),
      NAMES_SHOWN,
    );
    const message =
      `An earlier cluster named ${owner.cluster} has left ${counted(strays.length, "server")}: ` +
      `${names}. They are billed and count under serverLimit; to remove them, run ` +
      `\`hetzner-autoscaler teardown --cluster ${owner.cluster} --earlier ${[...uids].join(" ")}\``;
    entries.push({ reason: "StrayServers", message });
  }
  return entries.map((entry) => ({ warning: true, ...entry }));
}

function groupConditionsOf(view: FleetView, { id, pool, room, blueprint }: Group): Entry[] {
  if (!blueprint) return [];
  const { retiresAt, recipe, missingSnapshot, serverType, location, settings } = blueprint;
  const entries: Entry[] = [];
  if (room.count === 0 && !view.standstill && settings.max > 0) {
    // Reaching its own max is what a pool is for.
    const warning = room.limit !== "max";
    const reason = isCeiling(room) ? "CeilingReached" : "PoolStopped";
    entries.push({ reason, message: `${id} cannot grow: ${room.reason}`, pool, warning });
  }
  if (missingSnapshot && recipe) {
    const message =
      `${id} grows from its last good snapshot, ${recipe.image.id}, and recycles nothing: ` +
      missingSnapshot.problem;
    entries.push({ reason: "SnapshotMissing", message, pool });
  }
  if (retiresAt !== undefined && retiresAt > view.at) {
    const message =
      `Hetzner stops selling ${serverType} in ${location} on ` +
      `${new Date(retiresAt).toISOString().slice(0, 10)}; give pool ${pool} another type by then`;
    entries.push({ reason: "TypeDeprecated", message, pool });
  }
  return entries;
}
