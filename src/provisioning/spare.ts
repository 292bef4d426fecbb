import type { Pool } from "../config/model.js";
import { isStaying, isTrial, type Member } from "../fleet/member.js";
import { usageWith, type Usage } from "../fleet/room.js";
import { groupsOfPool, roomAt, type Group, type Snapshot } from "../fleet/snapshot.js";
import { allowancesOf } from "../fleet/supply.js";
import type { Workloads } from "../kubernetes/workloads.js";
import { CA_DELETING_TAINT, POOL_LABEL, SCALE_DOWN_DISABLED } from "../model/names.js";
import { byChoice } from "../model/node-group.js";
import { hasTaint, isHealthy, NO_RESOURCES } from "../model/node.js";
import { plainPod, staysWithNode, type Pod } from "../model/pod.js";
import type { Batch } from "../scheduling/batches.js";
import { cheapestPlan } from "../scheduling/cheapest-plan.js";
import type { SimulatedNode } from "../scheduling/filters.js";
import { copiesIn } from "../scheduling/fit.js";
import { podsByNode, Simulator } from "../scheduling/simulator.js";
import { counted } from "../units/count.js";
import { inOrderOfChoice, type Launch } from "./minimums.js";

/** By default CA 1.31 to 1.36 drains one node at a time, so looking further only costs time. */
const DRAINS_TRIED = 20;
/** Room for more pods than this is bought over several passes. */
const MOST_AT_ONCE = 1000;

interface SparePlan {
  pool: string;
  pods: number;
  /** How many of its spare pods would start at once. */
  room: number;
  /** By group: the servers that CA has to leave. */
  keep: Record<string, number>;
  launches: Launch[];
  /** Why the rest of the room cannot be bought, if that is so. */
  obstacle?: string;
}

interface Seat {
  member: Member;
  group: Group;
  node: SimulatedNode;
  /** Ready, and open to new pods. */
  open: boolean;
}

/** The pods that a pool keeps room for. They exist only in simulations. */
export function sparePodsOf({ name: pool, spare }: Pool): Batch | undefined {
  if (!spare?.pods) return undefined;
  const { pods, ...size } = spare;
  const pod = plainPod({
    requests: { ...NO_RESOURCES, ...size },
    nodeSelector: { [POOL_LABEL]: pool },
    affinity: [],
    // Any taint: if every new node gained an unknown one, we would buy up to the max.
    tolerations: [{ key: "", operator: "Exists", value: "", effect: "" }],
  });
  return { name: `the spare room of pool ${pool}`, count: pods, pod };
}

/** For each pool with `spare`: what to buy, and what to keep from CA's scale-down. */
export function planSpare(
  snapshot: Snapshot,
  { pods, daemons }: Omit<Workloads, "budgets">,
): SparePlan[] {
  const byNode = podsByNode(pods);
  let { usage } = snapshot;
  return [...snapshot.pools.values()].flatMap((pool) => {
    const batch = sparePodsOf(pool);
    if (!batch) return [];
    const simulator = new Simulator({ daemons });
    const seats = seatsOf(snapshot, pool, { simulator, byNode });
    const [open, coming] = [seats.filter((it) => it.open), seats.filter((it) => !it.member.joined)];
    const room = Math.min(batch.count, roomOn(open, batch));
    const count = Math.min(MOST_AT_ONCE, batch.count - room - roomOn(coming, batch));
    const bought = buy({ ...batch, count }, { snapshot, usage, pool, simulator, seats });
    for (const it of bought.launches) usage = usageWith(usage, it.group.offering, it.count);
    const released = releasable(seats, { ...batch, count: room }, simulator);
    const keep: SparePlan["keep"] = {};
    for (const { group } of seats.filter((it) => !released.has(it))) {
      keep[group.id] = (keep[group.id] ?? 0) + 1;
    }
    return { pool: pool.name, pods: batch.count, room, keep, ...bought };
  });
}

/** A server that has not joined yet stands as its template. */
function seatsOf(
  snapshot: Snapshot,
  pool: Pool,
  { simulator, byNode }: { simulator: Simulator; byNode: ReadonlyMap<string, Pod[]> },
): Seat[] {
  return groupsOfPool(snapshot, pool.name).flatMap((group) =>
    group.members
      .filter((it) => isStaying(it) && !isTrial(it.instance))
      .flatMap((member) => {
        const real = member.joined ? member.node : undefined;
        const shape = real ?? group.template;
        if (!shape || (real && hasTaint(real, CA_DELETING_TAINT))) return [];
        const node = simulator.addNode(shape, real && byNode.get(real.name));
        return { member, group, node, open: real !== undefined && isHealthy(real) };
      }),
  );
}

function roomOn(seats: readonly Seat[], { pod }: Batch): number {
  return seats.reduce((sum, { node }) => sum + copiesIn(node.free, pod.requests), 0);
}

interface Shop {
  snapshot: Snapshot;
  usage: Usage;
  pool: Pool;
  simulator: Simulator;
  seats: readonly Seat[];
}

/** In the pool's order of choice, and at the lowest price among equal choices. */
function buy(lacking: Batch, shop: Shop): Pick<SparePlan, "launches" | "obstacle"> {
  const { snapshot, pool, simulator } = shop;
  let { usage } = shop;
  const launches: Launch[] = [];
  if (lacking.count <= 0) return { launches };
  const groups = inOrderOfChoice(groupsOfPool(snapshot, pool.name)).filter((group) =>
    holdsOne(group, lacking, shop),
  );
  const withRoom = groups
    .map((group) => ({ ...group, room: roomAt(snapshot, group, usage) }))
    .filter(({ room }) => room.count > 0);
  const [first] = withRoom;
  if (!first) {
    const obstacle = groups[0]?.room.reason ?? "none of its server types holds a pod of that size";
    return { launches, obstacle };
  }
  const choices = withRoom.filter((group) => byChoice(group, first) === 0);
  const supply = { groups: choices, allowances: allowancesOf(snapshot, usage) };
  const plan = simulator.trial(() => cheapestPlan(simulator, [lacking], supply));
  for (const [group, wanted] of plan.purchases) {
    const count = Math.min(wanted, roomAt(snapshot, group, usage).count);
    if (count === 0) continue;
    const boughtFor = `spare room for ${counted(pool.spare?.pods ?? 0, "pod")}`;
    launches.push({ group, count, reason: "KeepSpare", boughtFor });
    usage = usageWith(usage, group.offering, count);
  }
  return { launches };
}

/** An empty node that has no room for it overrules the template, or we would buy without end. */
function holdsOne(group: Group, batch: Batch, { simulator, seats }: Shop): boolean {
  const { template, id } = group;
  const empty = seats.find((it) => it.group.id === id && it.open && loadOf(it) === 0);
  if (empty && roomOn([empty], batch) === 0) return false;
  return (
    !!template && simulator.trial(() => simulator.fits(batch.pod, simulator.addNode(template)))
  );
}

/**
 * We can tell CA 1.31 to 1.36 only how many nodes of a group may go, and it takes the empty ones
 * first. So we go from the emptiest up, and stop at the first whose loss would cost room.
 */
function releasable(seats: readonly Seat[], batch: Batch, simulator: Simulator): Set<Seat> {
  const candidates = seats
    .filter(
      ({ member }) => member.joined && member.node?.annotations[SCALE_DOWN_DISABLED] !== "true",
    )
    .map((seat) => ({ seat, load: loadOf(seat) }))
    .toSorted((a, b) => a.load - b.load || Number(a.seat.open) - Number(b.seat.open));
  const released = new Set<Seat>();
  let drains = 0;
  for (const { seat, load } of candidates) {
    if (load > 0 && ++drains > DRAINS_TRIED) break;
    const rest = seats.filter((it) => it.open && it !== seat && !released.has(it));
    for (const pod of workloadsOn(seat)) {
      // The scheduler prefers the emptiest node. A pod that fits none can only leave the pool.
      const fitting = rest.filter(({ node }) => copiesIn(node.free, pod.requests) > 0);
      const [home] = fitting.toSorted((a, b) => freeShareOf(b.node) - freeShareOf(a.node));
      if (home) simulator.bind(pod, home.node);
    }
    if (roomOn(rest, batch) < batch.count) break;
    released.add(seat);
  }
  return released;
}

function workloadsOn({ node }: Seat): Pod[] {
  return [...node.pods.keys()].filter(
    (pod): pod is Pod => "uid" in pod && !staysWithNode(pod as Pod),
  );
}

/** Zero for a node that runs only its own pods, and otherwise more the fuller it is. */
function loadOf(seat: Seat): number {
  return workloadsOn(seat).length === 0 ? 0 : 3 - freeShareOf(seat.node);
}

/** Of CPU and memory together, so from 0 to 2. */
function freeShareOf({ free, shape: { allocatable } }: SimulatedNode): number {
  return free.millicores / allocatable.millicores + free.memoryBytes / allocatable.memoryBytes;
}
