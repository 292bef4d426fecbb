import type { Room } from "../model/limits.js";
import type { NodeGroup } from "../model/node-group.js";
import type { NodeShape } from "../model/node.js";
import type { Daemon } from "../model/pod.js";
import { chooseOption, type ExpanderSettings, type Option } from "./expanders.js";
import { whyNotAdmitted } from "./fit.js";
import { afterDaemons, pack, whyNotPacked, type Batch, type Packing } from "./packing.js";
import { whyApart } from "./sharing.js";

/** What is for sale. A purchase is only supposed, but takes room from the offers that follow. */
export interface Market {
  groups(): readonly NodeGroup[];
  expander(): ExpanderSettings;
  buy(option: Option): void;
}

/** What one node group could do for the pods, if no ceiling stood in its way. */
export interface Estimate extends Option {
  barred: { batch: string; reason: string }[];
}

export interface Plan {
  estimates: Estimate[];
  purchases: { option: Option; reason: string }[];
  /** With the groups that could run them but have no room. None means that no group can. */
  unplaced: { batch: string; count: number; blocked: { id: string; room: Room }[] }[];
}

/** The pods of a batch that have no node yet. */
interface Left extends Batch {
  whole: Batch;
}

/** One choice of the expander after another, as in the cluster-autoscaler's loops. */
export function planFor(
  batches: readonly Batch[],
  daemons: readonly Daemon[],
  market: Market,
): Plan {
  const newNodes = new Map(market.groups().map((it) => [it.id, newNodeOf(it, batches, daemons)]));
  const whyNot = (batch: Batch, { id }: NodeGroup): string | undefined =>
    newNodes.get(id)?.bars.get(batch);
  const optionOf = (
    pods: readonly Left[],
    group: NodeGroup,
    maxNodes?: number,
  ): Option & Packing => {
    const node = newNodes.get(group.id)?.node;
    const admitted = pods.filter(({ whole }) => whyNot(whole, group) === undefined);
    return { group, ...(node ? pack(admitted, node, maxNodes) : NOTHING) };
  };

  let left = batches.filter(({ count }) => count > 0).map((it): Left => ({ ...it, whole: it }));
  const estimates = market.groups().map((group) => ({
    ...optionOf(left, group),
    barred: left.flatMap((batch) => {
      const reason = whyNot(batch.whole, group);
      return reason === undefined ? [] : { batch: batch.name, reason };
    }),
  }));

  const purchases: Plan["purchases"] = [];
  for (;;) {
    const options = market.groups().map((group) => optionOf(left, group, group.room.count));
    const choice = chooseOption(options, market.expander());
    if (!choice) break;
    purchases.push(choice);
    market.buy(choice.option);
    left = left
      .map((batch) => ({ ...batch, count: batch.count - (choice.option.placed.get(batch) ?? 0) }))
      .filter(({ count }) => count > 0);
  }

  const groups = market.groups();
  const unplaced = left.map((batch) => ({
    batch: batch.name,
    count: batch.count,
    blocked: groups.filter((group) => whyNot(batch.whole, group) === undefined),
  }));
  return { estimates, purchases, unplaced };
}

/** A new node of the offer, and why each batch that cannot run there cannot. */
function newNodeOf(
  { template, room }: NodeGroup,
  batches: readonly Batch[],
  daemons: readonly Daemon[],
): { node?: NodeShape; bars: Map<Batch, string | undefined> } {
  if (!template) return { bars: new Map(batches.map((batch) => [batch, room.reason])) };
  const running = daemons.filter((daemon) => whyNotAdmitted(daemon, template) === undefined);
  const node = afterDaemons(template, running);
  const whyNot = (batch: Batch) => whyNotPacked(batch, node) ?? whyNotBeside(batch, running);
  return { node, bars: new Map(batches.map((batch) => [batch, whyNot(batch)])) };
}

function whyNotBeside({ tenant }: Batch, daemons: readonly Daemon[]): string | undefined {
  for (const daemon of daemons) {
    const cause = tenant && whyApart(tenant, daemon);
    if (cause) return `${cause} keeps the pod apart from DaemonSet ${daemon.name}`;
  }
  return undefined;
}

const NOTHING: Packing = {
  nodeCount: 0,
  podCount: 0,
  requests: { millicores: 0, memoryBytes: 0, storageBytes: 0 },
  placed: new Map(),
};
