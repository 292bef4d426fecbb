import type { Fleet } from "../fleet/fleet.js";
import { nodeRef } from "../fleet/journal.js";
import { hasNode, isStarting, isStaying, type NodeMember } from "../fleet/member.js";
import { providerIdOf } from "../fleet/names.js";
import type { FleetView } from "../fleet/view.js";
import type { NodeChange } from "../kubernetes/cluster.js";
import { providedLabels } from "../placement/identity.js";
import type { Node } from "../placement/node.js";
import { isWorkload } from "../placement/pod.js";
import { MINUTE, SECOND } from "../runtime/clock.js";
import { messageOf } from "../runtime/log.js";
import { startLoop } from "../runtime/loop.js";
import { appliedTo, changeOf } from "./node-change.js";
import { complianceChanges, homelessAfter } from "./placement-warnings.js";
import { noteRegisteredKeys, registeredKeysOf } from "./registered-keys.js";
import { RepeatedWrites } from "./repeated-writes.js";
import { identityOfMember, isHeld } from "./wanted-node.js";

const SWEEP_EVERY_MS = 10 * MINUTE;
/** Then it looks again, so that an edit to a large pool keeps no new node waiting. */
const WRITES_PER_PASS = 20;
/** A pass walks every server, and a burst changes the fleet hundreds of times a second. */
const GAP_MS = 50;

/** Gives each of our Nodes its pool's placement, labels and taints, and keeps them so. */
export function startNodeSync(fleet: Fleet): void {
  const { term } = fleet;
  let sweep = { at: -Infinity, blueprints: fleet.blueprints.current };
  /** Nodes that are right, and whether they were held then. A changed Node is a new object. */
  let checked = new WeakMap<Node, boolean>();
  const repeats = new RepeatedWrites();

  async function pass(): Promise<void> {
    const view = fleet.view();
    const blueprints = fleet.blueprints.current;
    if (blueprints !== sweep.blueprints || view.at - sweep.at >= SWEEP_EVERY_MS) {
      sweep = { at: view.at, blueprints };
      checked = new WeakMap();
      noteRegisteredKeys(term.notes, view);
    }
    term.journal.declare("node sync", repeats.warnings(view.at));
    const members = view.members.filter(hasNode).filter(isStaying);
    const writes: Promise<void>[] = [];
    for (const member of [...members.filter(isStarting), ...members.filter((m) => m.joined)]) {
      const hold = isHeld(view, member);
      if (checked.get(member.node) === hold || !member.instance.server) continue;
      const change = changeFor(fleet, view, member, hold);
      if (!change) checked.set(member.node, hold);
      else if (!repeats.isResting(member, change, term.clock.now()))
        writes.push(send(member, change));
      if (writes.length === WRITES_PER_PASS) break;
    }
    await Promise.all(writes);
    if (writes.length === WRITES_PER_PASS) loop.wake();
  }

  async function send(member: NodeMember, change: NodeChange): Promise<void> {
    const outcome = await write(fleet, member, change).catch(messageOf);
    if (outcome === false || term.signal.aborted) return;
    const error = outcome === true ? undefined : outcome;
    if (error) term.log.warn({ node: member.node.name, error }, "could not place the node");
    const restMs = repeats.tried(member, change, { at: term.clock.now(), error });
    if (restMs > 0) loop.wakeAfter(restMs);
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
  const { server, serverType, location, placementGroup } = member.instance;
  const identity = identityOfMember(view, member, fleet.blueprints.requiredTags);
  if (!identity || !server) return undefined;
  const wanted = {
    identity,
    registered: registeredKeysOf(fleet.term.notes, member.instance),
    provided: providedLabels(serverType, location),
    providerID: providerIdOf(server.id),
    placementGroup: placementGroup?.name,
    hold,
  };
  return changeOf(member.node, wanted, view.at);
}

/** False if someone else wrote first. */
async function write(fleet: Fleet, member: NodeMember, change: NodeChange): Promise<boolean> {
  const { cluster } = fleet.term;
  const written = await cluster.changeNode(member.node, change);
  // Reading it puts the news in the cache, which starts another pass.
  if (!written) await cluster.getNode(member.node.name);
  else if (change.labels ?? change.taints) await warnOfEdit(fleet, member, written);
  return written !== undefined;
}

async function warnOfEdit(
  fleet: Fleet,
  { node, instance }: NodeMember,
  written: Node,
): Promise<void> {
  const { cluster, nodes, journal } = fleet.term;
  const [before, after] = [appliedTo(node), appliedTo(written)];
  if (!before || !after) return;

  const edit = { nodeName: node.name, before, after };
  const warnings = homelessAfter(edit, [...nodes.nodes.values()], fleet.blueprints.requiredTags);
  const compliance = complianceChanges(edit);
  if (compliance.length > 0 && (await cluster.podsOn(node.name)).some(isWorkload)) {
    warnings.push(...compliance);
  }
  const about = { reason: "PlacementChanged", pool: instance.pool, subject: nodeRef(node) };
  for (const message of warnings) journal.record({ ...about, message, warning: true });
}
