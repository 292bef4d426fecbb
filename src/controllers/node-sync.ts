import { z } from "zod";
import type { Fleet } from "../fleet/fleet.js";
import { nodeRef } from "../fleet/journal.js";
import { hasNode, isStarting, isStaying, type NodeMember } from "../fleet/member.js";
import { providerIdOf } from "../fleet/names.js";
import { entryOf, type Note } from "../fleet/notes.js";
import { groupsOfPool, type FleetView } from "../fleet/view.js";
import type { NodeChange } from "../kubernetes/cluster.js";
import { providedLabels } from "../placement/identity.js";
import type { Node } from "../placement/node.js";
import { isWorkload } from "../placement/pod.js";
import { MINUTE, SECOND } from "../runtime/clock.js";
import { startLoop } from "../runtime/loop.js";
import { appliedTo, changeOf, keysOf, type Keys } from "./node-change.js";
import { complianceChanges, homelessAfter } from "./placement-warnings.js";
import { identityOfMember, isHeld } from "./wanted-node.js";

const SWEEP_EVERY_MS = 10 * MINUTE;
/** Then it looks again, so that an edit to a large pool keeps no new node waiting. */
const WRITES_PER_PASS = 20;
/** A pass walks every server, and a burst changes the fleet hundreds of times a second. */
const GAP_MS = 50;
const NO_KEYS: Keys = { labels: [], taints: [] };

/** By pool, what its starting servers may have in their user data. The pool may no longer list it. */
const REGISTERED: Note<Record<string, Keys>> = {
  key: "registered.v1",
  schema: z.record(
    z.string(),
    z.object({ labels: z.array(z.string()), taints: z.array(z.string()) }),
  ),
  empty: {},
};

/** Gives each of our Nodes its pool's placement, labels and taints, and keeps them so. */
export function startNodeSync(fleet: Fleet): void {
  const { term } = fleet;
  let sweep = { at: -Infinity, blueprints: fleet.blueprints.current };
  /** Nodes that are right, and whether they were held then. A changed Node is a new object. */
  let checked = new WeakMap<Node, boolean>();

  async function pass(): Promise<void> {
    const view = fleet.view();
    const blueprints = fleet.blueprints.current;
    if (blueprints !== sweep.blueprints || view.at - sweep.at >= SWEEP_EVERY_MS) {
      sweep = { at: view.at, blueprints };
      checked = new WeakMap();
      noteRegistered(fleet, view);
    }
    const members = [...view.members.values()].filter(hasNode).filter(isStaying);
    const writes: Promise<void>[] = [];
    for (const member of [...members.filter(isStarting), ...members.filter((m) => m.joined)]) {
      const hold = isHeld(view, member);
      if (checked.get(member.node) === hold || !member.instance.server) continue;
      const change = changeFor(fleet, view, member, hold);
      if (!change) checked.set(member.node, hold);
      else if (writes.push(write(fleet, member, change)) >= WRITES_PER_PASS) break;
    }
    await Promise.allSettled(writes);
    await Promise.all(writes);
  }

  const timing = { intervalMs: 30 * SECOND, retryMs: SECOND, gapMs: GAP_MS };
  const loop = startLoop(term, { name: "placing nodes", ...timing, pass });
  fleet.onChange(() => loop.wake());
}

function changeFor(
  fleet: Fleet,
  view: FleetView,
  member: NodeMember,
  hold: boolean,
): NodeChange | undefined {
  const { server, pool, serverType, location, placementGroup } = member.instance;
  const identity = identityOfMember(view, member, fleet.blueprints.requiredTags);
  if (!identity || !server) return undefined;
  const wanted = {
    identity,
    registered: entryOf(fleet.term.notes.get(REGISTERED), pool) ?? NO_KEYS,
    provided: providedLabels(serverType, location),
    providerID: providerIdOf(server.id),
    placementGroup: placementGroup?.name,
    hold,
  };
  return changeOf(member.node, wanted, view.at);
}

async function write(fleet: Fleet, member: NodeMember, change: NodeChange): Promise<void> {
  const { cluster, nodes, journal } = fleet.term;
  const { node, instance } = member;
  const written = await cluster.changeNode(node, change);
  if (!written) {
    // Someone else wrote first. Reading it puts the news in the cache, which starts another pass.
    await cluster.getNode(node.name);
    return;
  }
  const [before, after] = [appliedTo(node), appliedTo(written)];
  if (!before || !after || (!change.labels && !change.taints)) return;

  const edit = { nodeName: node.name, before, after };
  const warnings = homelessAfter(edit, [...nodes.nodes.values()], fleet.blueprints.requiredTags);
  const compliance = complianceChanges(edit);
  if (compliance.length > 0 && (await cluster.podsOn(node.name)).some(isWorkload)) {
    warnings.push(...compliance);
  }
  const about = { reason: "PlacementChanged", pool: instance.pool, subject: nodeRef(node) };
  for (const message of warnings) journal.record({ ...about, message, warning: true });
}

function noteRegistered({ term: { notes } }: Fleet, view: FleetView): void {
  const registered = [...view.pools.keys()].map((pool): [string, Keys] => {
    const groups = groupsOfPool(view, pool);
    const all = groups.flatMap(({ blueprint }) => (blueprint ? [keysOf(blueprint.identity)] : []));
    const unplaced = groups.some((g) => g.members.some(({ node }) => !node || !appliedTo(node)));
    if (unplaced) all.push(entryOf(notes.get(REGISTERED), pool) ?? NO_KEYS);
    const union = (kind: keyof Keys): string[] => [...new Set(all.flatMap((keys) => keys[kind]))];
    return [pool, { labels: union("labels").toSorted(), taints: union("taints").toSorted() }];
  });
  notes.set(REGISTERED, Object.fromEntries(registered));
}
