import type { PodNeeds } from "../placement/pod.js";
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

/** One choice of the expander after another, as in the cluster-autoscaler's loops. */
export function planFor(
  batches: readonly Batch[],
  daemons: readonly PodNeeds[],
  market: Market,
): Plan {
  const whyNot = (batch: Batch, { template, room }: Offer): string | undefined =>
    template ? whyNotPacked(batch, afterDaemons(template, daemons)) : room.reason;
  const optionOf = (pods: readonly Batch[], offer: Offer, maxNodes?: number): Option & Packing => ({
    offer,
    ...(offer.template ? pack(pods, afterDaemons(offer.template, daemons), maxNodes) : NOTHING),
  });

  let left = batches.filter(({ count }) => count > 0);
  const estimates = market.offers().map((offer) => ({
    ...optionOf(left, offer),
    barred: left.flatMap((batch) => {
      const reason = whyNot(batch, offer);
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
    blocked: offers.filter((offer) => whyNot(batch, offer) === undefined),
  }));
  return { estimates, purchases, unplaced };
}

const NOTHING: Packing = {
  nodeCount: 0,
  podCount: 0,
  requests: { millicores: 0, memoryBytes: 0, storageBytes: 0 },
  placed: new Map(),
};
