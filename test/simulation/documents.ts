import type { Dice } from "./dice.js";

/** Small ceilings and short timeouts, so that a few minutes run into all of them. */
export function firstDocument(dice: Dice) {
  return {
    joinTimeout: "3m",
    notReadyTimeout: "3m",
    recycle: { drainTimeout: "2m", maxUnavailable: dice.pick([1, 1, 2]) },
    talos: { version: "v1.12.1" },
    limits: limitsOf(dice),
    pools: [placedPool(dice), plainPool(dice)],
  };
}

function limitsOf(dice: Dice) {
  return dice.pick([
    { maxNodesTotal: dice.between(4, 8) },
    { serverLimit: dice.between(7, 10) },
    { maxMonthlyCost: dice.between(30, 90) },
    { maxCores: 8 * dice.between(2, 5) },
    { maxMemory: `${16 * dice.between(2, 5)}Gi`, maxDisk: "700Gi" },
    { maxNodesTotal: 7, serverLimit: 9 },
  ]);
}

function placedPool(dice: Dice) {
  return {
    name: "placed",
    serverType: "cx43",
    location: "fsn1",
    min: dice.pick([0, 0, 1]),
    max: dice.between(1, 5),
    fallbacks: [{ location: "nbg1" }],
    placement: { region: "eu", tags: dice.pick([[], ["compute"]]) },
    hetzner: { network: "net", subnet: "10.0.1.0/24" },
  };
}

function plainPool(dice: Dice) {
  return {
    name: "plain",
    serverType: dice.pick(["cx33", "cx33", "cx33", "cx43"]),
    location: "fsn1",
    max: dice.between(1, 4),
    labels: { team: dice.pick(["a", "b"]) },
    hetzner: { spread: dice.chance(0.3) },
  };
}

export const EDITS = {
  "change the version": (dice) => ({ talos: { version: `v1.12.${dice.between(1, 3)}` } }),
  "change the limits": (dice) => ({ limits: limitsOf(dice) }),
  "change the pools": (dice) => ({ pools: [placedPool(dice), plainPool(dice)] }),
  "remove a pool": (dice) => ({ pools: [placedPool(dice)] }),
  "switch it off or on": (dice) => ({ enabled: dice.chance(0.6) }),
};

/** Nothing stands in the way of this one, so under it every rollout has to end. */
export function roomyVersionOf(document) {
  const pools = document.pools.map((pool) => ({ ...pool, max: 20 }));
  return { ...document, enabled: true, limits: {}, pools };
}
