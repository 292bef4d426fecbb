import { ceilingsOf, formatAmount } from "../cost/ceilings.js";
import type { ScaleDown } from "../model/node-group.js";
import { formatDuration } from "../units/duration.js";
import { formatMoney } from "../units/money.js";
import { formatBytes, formatMillicores } from "../units/quantity.js";
import type { Config, Pool, RecycleSettings, Spare, Window } from "./model.js";
import { listsOf } from "./server-types.js";

/** The config in the file's own keys and units, with every default filled in and no secret. */
export function effectiveConfig(config: Config): object {
  const { autoscaler, recycle } = config;
  const { afterMs, ...savings } = config.savings;
  const limits = ceilingsOf(config.limits).map(({ name, ceiling }) => {
    const isCount = name === "maxNodesTotal" || name === "serverLimit" || name === "maxCores";
    return [name, isCount ? Number(ceiling) : formatAmount(name, ceiling)] as const;
  });
  return {
    cluster: config.cluster,
    enabled: config.enabled,
    expander: config.expander,
    ...scaleDownKeys(config.scaleDown),
    capacityBuffers: autoscaler.capacityBuffers,
    ignoreDaemonsetsUtilization: autoscaler.ignoreDaemonSetsUtilization,
    skipNodesWithLocalStorage: autoscaler.skipNodesWithLocalStorage,
    skipNodesWithSystemPods: autoscaler.skipNodesWithSystemPods,
    joinTimeout: formatDuration(config.joinTimeoutMs),
    notReadyTimeout: formatDuration(config.notReadyTimeoutMs),
    limits: Object.fromEntries(limits),
    budget: config.budget && {
      monthly: formatMoney(config.budget.monthly),
      reserve: optional(config.budget.reserveMs, formatDuration),
    },
    recycle: recycleKeys({ strategy: "replace", surge: 0, ...recycle }),
    savings: { ...savings, after: formatDuration(afterMs) },
    geass: config.geass,
    pools: config.pools.map(effectivePool),
  };
}

function recycleKeys(recycle: Partial<RecycleSettings>): object {
  const { maxUnavailable: most } = recycle;
  return {
    enabled: recycle.enabled,
    maxUnavailable: most && ("count" in most ? most.count : `${most.percent}%`),
    drainTimeout: optional(recycle.drainTimeoutMs, formatDuration),
    maxAge: optional(recycle.maxAgeMs, formatDuration),
    windows: recycle.windows?.map(windowKeys),
    strategy: recycle.strategy,
    surge: recycle.surge,
  };
}

function effectivePool(pool: Pool): object {
  const [first, ...fallbacks] = pool.offerings;
  const { allocatable } = pool;
  const { machineConfig, ...talos } = pool.talos;
  return {
    name: pool.name,
    ...(pool.choosesType ? choicesOf(pool) : first),
    min: pool.min,
    max: pool.max,
    spare: spareKeys(pool.spare),
    schedules: pool.schedules?.map((it) => ({
      ...windowKeys(it),
      min: it.min,
      max: it.max,
      spare: spareKeys(it.spare),
    })),
    fallbacks: pool.choosesType ? undefined : fallbacks,
    labels: pool.labels,
    taints: pool.taints,
    allocatable: {
      cpu: optional(allocatable.millicores, formatMillicores),
      memory: optional(allocatable.memoryBytes, formatBytes),
      ephemeralStorage: optional(allocatable.storageBytes, formatBytes),
      pods: allocatable.pods,
      ...allocatable.extended,
    },
    ...scaleDownKeys(pool.scaleDown),
    recycle: pool.recycle && recycleKeys(pool.recycle),
    talos: {
      ...talos,
      kubernetesVersion: talos.kubernetesVersion ?? machineConfig.kubernetesVersion,
      machineConfigDigest: machineConfig.digest || undefined,
    },
    hetzner: pool.hetzner,
  };
}

function spareKeys(spare: Spare | undefined): object | undefined {
  return (
    spare && {
      pods: spare.pods,
      cpu: optional(spare.millicores || undefined, formatMillicores),
      memory: optional(spare.memoryBytes || undefined, formatBytes),
    }
  );
}

function windowKeys({ schedule, durationMs, timeZone }: Window): object {
  return { schedule, duration: formatDuration(durationMs), timeZone };
}

function choicesOf(pool: Pool): object {
  const { serverTypes, locations } = listsOf(pool);
  const { placement } = pool.offerings[0];
  const zone = locations.length > 1 ? undefined : placement?.zone;
  return { serverTypes, locations, placement: placement && { ...placement, zone } };
}

function scaleDownKeys({ unneededMs, utilizationThreshold }: ScaleDown): object {
  return {
    scaleDownUnneededTime: optional(unneededMs, formatDuration),
    scaleDownUtilizationThreshold: utilizationThreshold,
  };
}

function optional(
  amount: number | undefined,
  format: (amount: number) => string,
): string | undefined {
  return amount === undefined ? undefined : format(amount);
}
