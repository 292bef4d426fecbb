import { workerConfig } from "../support/config.js";
import type { Dice } from "./dice.js";

/** Small ceilings and short timeouts, so that a few minutes run into all of them. */
export function firstDocument(dice: Dice) {
  return {
    joinTimeout: "3m",
    notReadyTimeout: "3m",
    recycle: { drainTimeout: "2m", maxUnavailable: dice.pick([1, 1, 2]) },
    talos: { version: "v1.12.1" },
    limits: limitsOf(dice),
    pools: poolsOf(dice),
  };
}

/** Each gives its nodes other sizes. */
const MACHINES = [
  {},
  { sysctls: { "vm.nr_hugepages": "256" } },
  { kubelet: { extraConfig: { maxPods: 40, kubeReserved: { cpu: "200m", memory: "1Gi" } } } },
];

export function workerConfigOf(dice: Dice, ccm: string) {
  const machine = dice.pick(MACHINES);
  if (ccm !== "none") return workerConfig({ machine });
  const kubelet = { ...machine.kubelet, extraArgs: undefined };
  const cluster = { externalCloudProvider: undefined };
  return workerConfig({ machine: { ...machine, kubelet }, cluster });
}

function poolsOf(dice: Dice) {
  return [placedPool(dice), plainPool(dice), ...(dice.chance(0.2) ? [brokenPool(dice)] : [])];
}

/** It can never grow, and that must not concern the others. */
function brokenPool(dice: Dice) {
  return { name: "broken", serverType: "cx34", location: "fsn1", min: dice.between(0, 1), max: 2 };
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
    taints: [{ key: "dedicated", value: "web", effect: "NoSchedule" }],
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
  "change the pools": (dice) => ({ pools: poolsOf(dice) }),
  "remove a pool": (dice) => ({ pools: [placedPool(dice)] }),
  "switch it off or on": (dice) => ({ enabled: dice.chance(0.6) }),
};

/** Nothing stands in the way of this one, so under it every rollout has to end. */
export function roomyVersionOf(document) {
  const pools = document.pools.map((pool) => ({ ...pool, max: 20 }));
  return { ...document, enabled: true, limits: {}, pools };
}
