import type { Fleet } from "../fleet/fleet.js";
import type { Instance } from "../fleet/instance.js";
import { hasNode, isStarting, isStaying, type NodeMember } from "../fleet/member.js";
import type { Snapshot } from "../fleet/snapshot.js";
import type { NodeChange } from "../kubernetes/cluster.js";
import { providedLabels } from "../model/identity.js";
import { providerIdOf } from "../model/ids.js";
import type { Node } from "../model/node.js";
import { isWorkload } from "../model/pod.js";
import { messageOf } from "../runtime/log.js";
import { startLoop } from "../runtime/loop.js";
import { nodeRef } from "../state/event-recorder.js";
import { MINUTE, SECOND } from "../units/duration.js";
import { appliedTo, changeOf, identityOfMember, isHeld } from "./change.js";
import { waitingToOpen } from "./opening.js";
import { complianceChanges, homelessAfter } from "./placement-warnings.js";
import { registeredKeysOf, storeRegisteredKeys } from "./registered-keys.js";
import { RepeatedWrites } from "./repeated-writes.js";

const SWEEP_EVERY_MS = 10 * MINUTE;
/** Then it looks again, so that an edit to a large pool keeps no new node waiting. */
const WRITES_PER_PASS = 20;
/** A pass walks every server, and a burst changes the fleet hundreds of times a second. */
const GAP_MS = 50;
const OPENING_POLL_MS = 200;

/** Gives each of our Nodes its pool's placement, labels and taints, and keeps them so. */
export function startNodeSync(
  fleet: Fleet,
  concerns: (it: Instance) => boolean = () => true,
): void {
  const { context } = fleet;
  let sweep = { at: -Infinity, offerings: fleet.offerings.current };
  /** Nodes that are right, and whether they were held then. A changed Node is a new object. */
  let checked = new WeakMap<Node, boolean>();
  const repeats = new RepeatedWrites();

  async function pass(): Promise<void> {
    const snapshot = fleet.snapshot();
    const { offerings } = snapshot;
    if (offerings !== sweep.offerings || snapshot.at - sweep.at >= SWEEP_EVERY_MS) {
      sweep = { at: snapshot.at, offerings };
      checked = new WeakMap();
      storeRegisteredKeys(context.store, snapshot);
    }
    context.recorder.setConditions("node sync", repeats.warnings(snapshot.at));
    const members = snapshot.members
      .filter(hasNode)
      .filter((it) => isStaying(it) && concerns(it.instance));
    const waiting = waitingToOpen(snapshot, context.clock.now());
    if (waiting.size > 0) loop.wakeAfter(OPENING_POLL_MS);
    const writes: Promise<void>[] = [];
    for (const member of [...members.filter(isStarting), ...members.filter((m) => m.joined)]) {
      const hold = isHeld(snapshot, member);
      if (checked.get(member.node) === hold || !member.instance.server) continue;
      const closed = waiting.has(member);
      const change = changeFor(fleet, snapshot, member, { hold, closed });
      if (!change && !closed) checked.set(member.node, hold);
      else if (change && !repeats.isResting(member, change, context.clock.now()))
        writes.push(send(member, change));
      if (writes.length === WRITES_PER_PASS) break;
    }
    await Promise.all(writes);
    if (writes.length === WRITES_PER_PASS) loop.wake();
  }

  async function send(member: NodeMember, change: NodeChange): Promise<void> {
    const outcome = await write(fleet, member, change).catch(messageOf);
    if (outcome === false || context.signal.aborted) return;
    const error = outcome === true ? undefined : outcome;
    if (error) context.log.warn({ node: member.node.name, error }, "could not place the node");
    const restMs = repeats.tried(member, change, { at: context.clock.now(), error });
    if (restMs > 0) loop.wakeAfter(restMs);
  }

  const timing = { intervalMs: 30 * SECOND, retryMs: SECOND, gapMs: GAP_MS };
  const loop = startLoop(context, { name: "placing nodes", ...timing, pass });
  fleet.onChange(() => loop.wake());
}

function changeFor(
  fleet: Fleet,
  snapshot: Snapshot,
  member: NodeMember,
  timing: { hold: boolean; closed: boolean },
): NodeChange | undefined {
  const { server, serverType, location, placementGroup } = member.instance;
  const identity = identityOfMember(snapshot, member, snapshot.requiredTags);
  if (!identity || !server) return undefined;
  const wanted = {
    identity,
    registered: registeredKeysOf(fleet.context.store, member),
    provided: providedLabels(serverType, location),
    providerID: providerIdOf(server.id),
    placementGroup: placementGroup?.name,
    ...timing,
  };
  return changeOf(member.node, wanted, fleet.context.clock.now());
}

/** False if someone else wrote first. */
async function write(fleet: Fleet, member: NodeMember, change: NodeChange): Promise<boolean> {
  const { cluster } = fleet.context;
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
  const { cluster, recorder } = fleet.context;
  const { nodes, requiredTags } = fleet.snapshot();
  const [before, after] = [appliedTo(node), appliedTo(written)];
  if (!before || !after) return;

  const edit = { nodeName: node.name, before, after };
  const warnings = homelessAfter(edit, [...nodes.values()], requiredTags);
  const compliance = complianceChanges(edit);
  if (compliance.length > 0 && (await cluster.podsOn(node.name)).some(isWorkload)) {
    warnings.push(...compliance);
  }
  const about = { reason: "PlacementChanged", pool: instance.pool, subject: nodeRef(node) };
  for (const message of warnings) recorder.record({ ...about, message, warning: true });
}
