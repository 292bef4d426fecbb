import type { NodeShape } from "../placement/node.js";
import type { Daemon } from "../placement/pod.js";
import { whyNotAdmitted } from "../placement/scheduling.js";
import { whyApart } from "../placement/sharing.js";
import type { Room } from "./ceilings.js";
import { chooseOption, type ExpanderSettings, type Option } from "./expanders.js";
import type { Offer } from "./offer.js";
import { afterDaemons, pack, whyNotPacked, type Batch, type Packing } from "./packing.js";

/** What is for sale. A purchase is only supposed, but takes room from the offers that follow. */
export interface Market {
  offers(): readonly Offer[];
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
  const groups = new Map(market.offers().map((it) => [it.id, groupOf(it, batches, daemons)]));
  const whyNot = (batch: Batch, { id }: Offer): string | undefined =>
    groups.get(id)?.bars.get(batch);
  const optionOf = (pods: readonly Left[], offer: Offer, maxNodes?: number): Option & Packing => {
    const node = groups.get(offer.id)?.node;
    const admitted = pods.filter(({ whole }) => whyNot(whole, offer) === undefined);
    return { offer, ...(node ? pack(admitted, node, maxNodes) : NOTHING) };
  };

  let left = batches.filter(({ count }) => count > 0).map((it): Left => ({ ...it, whole: it }));
  const estimates = market.offers().map((offer) => ({
    ...optionOf(left, offer),
    barred: left.flatMap((batch) => {
      const reason = whyNot(batch.whole, offer);
      return reason === undefined ? [] : { batch: batch.name, reason };
    }),
  }));

  const purchases: Plan["purchases"] = [];
  for (;;) {
    const options = market.offers().map((offer) => optionOf(left, offer, offer.room.count));
    const choice = chooseOption(options, market.expander());
    if (!choice) break;
    purchases.push(choice);
    market.buy(choice.option);
    left = left
      .map((batch) => ({ ...batch, count: batch.count - (choice.option.placed.get(batch) ?? 0) }))
      .filter(({ count }) => count > 0);
  }

  const offers = market.offers();
  const unplaced = left.map((batch) => ({
    batch: batch.name,
    count: batch.count,
    blocked: offers.filter((offer) => whyNot(batch.whole, offer) === undefined),
  }));
  return { estimates, purchases, unplaced };
}

/** A new node of the offer, and why each batch that cannot run there cannot. */
function groupOf(
  { template, room }: Offer,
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
