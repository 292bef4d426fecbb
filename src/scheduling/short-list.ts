// CA 1.31 to 1.36 packs every Pending pod for each group with room, and sends them all to the expander
// once for each. A pool can have 60 groups, so only those that a plan could use show room.
import { HOSTNAME_LABEL, ZONE_LABEL } from "../model/names.js";
import type { NodeGroup } from "../model/node-group.js";
import { groupBy } from "../units/group-by.js";
import { Simulator } from "./simulator.js";
import type { AnyPod } from "./topology.js";
import type { Daemon } from "../model/pod.js";

interface Waiting {
  /** One of each kind. */
  pods: readonly AnyPod[];
  daemons: readonly Daemon[];
  /** Given if the chain chooses sites by Spread. */
  nodesBySite?: ReadonlyMap<string, number>;
}

/** Of one pool's groups: the best for a pod that asks for nothing but room, and the best for each Pending pod. */
export function shortList<Group extends NodeGroup>(
  groups: readonly Group[],
  { pods, daemons, nodesBySite }: Waiting,
): Set<Group> {
  const open = groups.filter(({ room, template }) => room.count > 0 && template);
  const simulator = new Simulator({ daemons });
  const nodes = new Map(
    open.flatMap((it) => (it.template ? [[it, simulator.addNode(it.template)]] : [])),
  );
  const choices = new Map([["", open]]);
  for (const pod of pods) {
    // What depends on other pods can differ from site to site, so each site is offered.
    const alone = { ...pod, unmodelled: undefined, podAffinity: [], antiAffinity: [], spread: [] };
    const able = [...nodes]
      .filter(([, node]) => simulator.fits(alone, node))
      .map(([group]) => group);
    for (const some of groupBy(able, (it) => looksAtSites(pod) && it.location).values()) {
      choices.set(some.map(({ id }) => id).join(), some);
    }
  }
  return new Set([...choices.values()].flatMap((some) => bestOf(emptiestSite(some, nodesBySite))));
}

function looksAtSites({ spread, podAffinity, antiAffinity, unmodelled }: AnyPod): boolean {
  const rules = [...spread, ...podAffinity, ...antiAffinity];
  return (
    unmodelled !== undefined || rules.some((it) => it.required && it.topologyKey !== HOSTNAME_LABEL)
  );
}

function emptiestSite<Group extends NodeGroup>(
  groups: readonly Group[],
  nodesBySite: Waiting["nodesBySite"],
): readonly Group[] {
  const nodesAt = ({ template }: Group): number =>
    nodesBySite?.get(template?.labels[ZONE_LABEL] ?? "") ?? 0;
  const fewest = Math.min(...groups.map(nodesAt));
  return groups.filter((it) => nodesAt(it) === fewest);
}

/** Leaves out a group if another is as large and no dearer. Of two that are alike, the first stays. */
function bestOf<Group extends NodeGroup>(groups: readonly Group[]): Group[] {
  return groups.filter((group, at) =>
    groups.every((other, i) => !standsIn(other, group) || (i >= at && standsIn(group, other))),
  );
}

function standsIn(a: NodeGroup, b: NodeGroup): boolean {
  if (!a.template || !b.template || !a.price) return a === b;
  const [big, small] = [a.template.allocatable, b.template.allocatable];
  return (
    big.millicores >= small.millicores &&
    big.memoryBytes >= small.memoryBytes &&
    a.price.monthly <= (b.price?.monthly ?? a.price.monthly)
  );
}
