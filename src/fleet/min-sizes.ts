import { z } from "zod";
import { STOCK_SCALE_DOWN } from "../config/autoscaler-flags.js";
import type { Config } from "../config/model.js";
import type { ScaleDown } from "../model/node-group.js";
import { entryOf } from "../model/stored.js";
import { recordKey } from "../state/store.js";
import { MINUTE } from "../units/duration.js";
import { groupBy } from "../units/group-by.js";
import { healthyNodesOf, isStaying, isSurge } from "./member.js";
import type { Group, Snapshot } from "./snapshot.js";

/** By default CA 1.31 to 1.36 waits ten minutes after a scale-up, and ten for an idle node. */
const ROTATION_MARGIN_MS = 30 * MINUTE;

/** By pool with `spare`: how many of its spare pods would start at once, and what CA has to leave of each group. */
export const SPARE = recordKey(
  "spare.v1",
  z.object({ room: z.number(), keep: z.record(z.string(), z.number()) }),
);

type Facts = Omit<Snapshot, "groups" | "groupsByPool">;

/** CA 1.31 to 1.36 drains a node before it asks us, so only `minSize` keeps it from a removal. */
export function withMinSizes(groups: readonly Group[], facts: Facts): Group[] {
  const shares = sharesOfMinimums(groups, facts);
  const floored = groups.map((group) => {
    const held = facts.standstill !== undefined || needsPatience(group, facts.config);
    const kept = held ? group.targetSize : keptForSpare(group, facts);
    const minSize = Math.max(shares.get(group) ?? 0, kept);
    return minSize === 0 ? group : { ...group, minSize };
  });
  return facts.healthyFloor === 0 ? floored : aboveHealthyFloor(floored, facts);
}

/** With paid hours we delete an idle node when its hour ends, and CA only if we have failed to. */
export function scaleDownForAutoscaler(
  { scaleDown }: Pick<Config, "scaleDown">,
  { savings }: Config,
): ScaleDown {
  if (!savings.enabled || !savings.paidHours) return scaleDown;
  const unneededMs = Math.max(savings.afterMs, scaleDown.unneededMs ?? 0) + 70 * MINUTE;
  return { ...scaleDown, unneededMs };
}

/** CA 1.31 to 1.36 checks each group on its own, so the shares have to add up to the pool's min. */
function sharesOfMinimums(groups: readonly Group[], facts: Facts): Map<Group, number> {
  const shares = new Map<Group, number>();
  for (const [pool, own] of groupBy(groups, (group) => group.pool)) {
    let left = facts.pools.get(pool)?.min ?? 0;
    for (const group of left > 0 ? own : []) {
      const surge = group.members.filter((it) => isSurge(facts, it) && isStaying(it)).length;
      const share = Math.min(left, group.targetSize - group.failures.length - surge);
      shares.set(group, share > 0 ? share + surge : 0);
      left -= share;
    }
    const [first] = own;
    shares.set(first, Math.min(first.maxSize, (shares.get(first) ?? 0) + left));
  }
  return shares;
}

function keptForSpare({ id, pool, targetSize }: Group, { pools, spare }: Facts): number {
  if (!pools.get(pool)?.spare?.pods) return 0;
  return Math.min(targetSize, entryOf(entryOf(spare, pool)?.keep ?? {}, id) ?? 0);
}

/** While a node starts, its group gives no options (for CA 1.35), and CA's flags may be less patient. */
function needsPatience({ scaleDown: own, starting, members }: Group, config: Config): boolean {
  if (!starting || !members.some(({ joined }) => joined)) return false;
  const { unneededMs, utilizationThreshold } = { ...STOCK_SCALE_DOWN, ...config.scaleDown };
  return (
    (own.unneededMs ?? 0) > unneededMs || (own.utilizationThreshold ?? 1) < utilizationThreshold
  );
}

/** We cannot tell which nodes CA would remove, so the groups rotate at going first. */
function aboveHealthyFloor(groups: readonly Group[], { nodes, healthyFloor, at }: Facts): Group[] {
  const open = groups.filter((it) => it.targetSize > it.minSize);
  // In CA 1.31 to 1.36 an idle node's clock runs only while its group may shrink.
  const periodMs =
    Math.max(0, ...open.map((it) => it.scaleDown.unneededMs ?? 0)) + ROTATION_MARGIN_MS;
  const first = Math.floor(at / periodMs) % open.length;
  const minSizes = new Map<Group, number>();
  let spare = Math.max(0, healthyNodesOf(nodes).length - healthyFloor);
  for (const group of [...open.slice(first), ...open.slice(0, first)]) {
    const allowed = Math.min(spare, group.targetSize - group.minSize);
    minSizes.set(group, group.targetSize - allowed);
    spare -= allowed;
  }
  return groups.map((group) => ({ ...group, minSize: minSizes.get(group) ?? group.minSize }));
}
