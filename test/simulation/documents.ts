import { workerConfig } from "../support/config.js";
import type { Dice } from "./dice.js";

/** The share of schedules that have savings on. */
const SAVINGS_SHARE = Number(process.env.SAVINGS_SHARE ?? 0.35);

/** For the pods, so that they can run in every pool. */
export const TOLERANT = { tolerations: [{ key: "dedicated", operator: "Exists" }] };

/** Small ceilings and short timeouts, so that a few minutes run into all of them. */
export function firstDocument(dice: Dice) {
  return {
    joinTimeout: "3m",
    notReadyTimeout: "3m",
    recycle: {
      drainTimeout: "2m",
      maxUnavailable: dice.pick([1, 1, 2]),
      strategy: dice.pick(["replace", "replace", "rebuild"]),
      surge: dice.pick([0, 0, 1]),
    },
    talos: { version: "v1.12.1" },
    limits: limitsOf(dice),
    pools: poolsOf(dice),
    budget: budgetOf(dice),
    savings: dice.chance(SAVINGS_SHARE) ? savingsOf(dice) : undefined,
  };
}

function budgetOf(dice: Dice) {
  return dice.chance(0.15) ? { monthly: dice.between(20, 80) } : undefined;
}

function savingsOf(dice: Dice) {
  return {
    enabled: true,
    after: "20s",
    paidHours: dice.chance(0.15),
    keepReplicasApart: dice.chance(0.3),
    evictSingleReplicas: dice.chance(0.7),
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
    ...(dice.chance(0.4)
      ? { serverTypes: ["cx23", "cx33", "cx43", "cpx32"] }
      : { serverType: dice.pick(["cx33", "cx33", "cx33", "cx43"]) }),
    location: "fsn1",
    max: dice.between(1, 4),
    labels: { team: dice.pick(["a", "b"]) },
    hetzner: { spread: dice.chance(0.3) },
    schedules: dice.chance(0.15) ? [windowOf(dice)] : undefined,
  };
}

/** The virtual clock starts at noon. */
function windowOf(dice: Dice) {
  const max = dice.between(0, 5);
  const schedule = `${dice.between(1, 8)} 12 * * *`;
  return { schedule, duration: "3m", min: Math.min(max, dice.between(0, 2)), max };
}

export const EDITS = {
  "change the version": (dice) => ({ talos: { version: `v1.12.${dice.between(1, 3)}` } }),
  "change the limits": (dice) => ({ limits: limitsOf(dice), budget: budgetOf(dice) }),
  "change the pools": (dice) => ({ pools: poolsOf(dice) }),
  "remove a pool": (dice) => ({ pools: [placedPool(dice)] }),
  "switch it off or on": (dice) => ({ enabled: dice.chance(0.6) }),
};

/** Nothing stands in the way of this one, so under it every rollout has to end. */
export function roomyVersionOf(document, { giveUpRebuilds }) {
  const recycle = { ...document.recycle, ...(giveUpRebuilds && { strategy: "replace" }) };
  const pools = document.pools.map((pool) => ({ ...pool, max: 20, schedules: undefined }));
  return { ...document, enabled: true, limits: {}, budget: undefined, recycle, pools };
}
