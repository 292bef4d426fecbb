import { GEASS_NAMESPACE } from "../model/names.js";
import { MINUTE } from "../units/duration.js";
import { Findings, listFaults } from "../yaml/findings.js";
import { child, dataOf, itemsOf } from "../yaml/tree.js";
import { startLoading, type ConfigInput, type Loading } from "./input.js";
import type { Config } from "./model.js";
import { Place } from "./place.js";
import { reportLacking } from "./pool-talos.js";
import { resolvePool, scaleDownOf } from "./pool.js";
import { resolveRecycle } from "./recycle.js";
import { checkRules } from "./rules.js";
import { configSchema, MAX_POOLS } from "./schema.js";
import { defined, readSources, type Resolving, type Sources } from "./sources.js";

export class ConfigError extends Error {
  constructor(
    /** Each reads `file:line:column: key: what is wrong and what to do`. */
    readonly faults: readonly string[],
    readonly warnings: readonly string[],
  ) {
    super(listFaults("The configuration has", faults));
  }
}

export interface LoadedConfig {
  config: Config;
  warnings: string[];
  sources: Sources;
}

/** Throws a ConfigError that lists every fault. */
export function loadConfig(input: ConfigInput): LoadedConfig {
  const findings = new Findings();
  const loading = startLoading(input, findings);
  const sources = readSources(loading);
  const config = sources && !findings.full && resolve(sources, loading);
  const warnings = [...findings.warnings];
  if (!config || findings.faults.size > 0) throw new ConfigError([...findings.faults], warnings);
  return { config, warnings, sources };
}

function resolve({ tree, ksail, inTree }: Sources, loading: Loading): Config | undefined {
  const root = new Place(tree, loading.findings, tree.at);
  const poolCount = itemsOf(child(tree, "pools")).length;
  if (poolCount > MAX_POOLS) {
    root
      .at("pools")
      .fault(`the sources add up to ${poolCount} pools; at most ${MAX_POOLS} are allowed`);
    return undefined;
  }
  const stated = configSchema.parse(dataOf(tree));
  const context: Resolving = {
    ...loading,
    ksail,
    inTree,
    stated,
    root,
    machineConfigs: new Map(),
    lacking: [],
  };
  const { limits = {}, budget = {}, savings = {} } = stated;
  const config: Config = {
    cluster: stated.cluster ?? "",
    enabled: stated.enabled ?? true,
    expander: stated.expander?.length ? stated.expander : ["LeastWaste"],
    scaleDown: scaleDownOf(stated),
    autoscaler: defined({
      capacityBuffers: stated.capacityBuffers ?? false,
      ignoreDaemonSetsUtilization: stated.ignoreDaemonsetsUtilization ?? false,
      skipNodesWithLocalStorage: stated.skipNodesWithLocalStorage,
      skipNodesWithSystemPods: stated.skipNodesWithSystemPods,
    }),
    limits: defined({
      maxNodesTotal: limits.maxNodesTotal || undefined,
      serverLimit: limits.serverLimit || undefined,
      maxMonthlyCost: limits.maxMonthlyCost,
      maxCores: limits.maxCores,
      maxMemoryBytes: limits.maxMemory,
      maxDiskBytes: limits.maxDisk,
    }),
    ...(budget.monthly && { budget: { monthly: budget.monthly, reserveMs: budget.reserve } }),
    joinTimeoutMs: stated.joinTimeout ?? 15 * MINUTE,
    notReadyTimeoutMs: stated.notReadyTimeout ?? 20 * MINUTE,
    recycle: {
      enabled: true,
      maxUnavailable: { count: 1 },
      drainTimeoutMs: 15 * MINUTE,
      // The order of the keys is part of a stored digest.
      ...defined({ maxAgeMs: stated.recycle?.maxAge }),
      windows: [],
      ...resolveRecycle(stated.recycle, root.at("recycle")),
    },
    savings: {
      enabled: savings.enabled ?? false,
      paidHours: savings.paidHours ?? true,
      afterMs: savings.after ?? 10 * MINUTE,
      minSaving: savings.minSaving ?? 0.05,
      keepReplicasApart: savings.keepReplicasApart ?? true,
      evictSingleReplicas: savings.evictSingleReplicas ?? false,
      podDeletionCost: savings.podDeletionCost ?? true,
    },
    geass: { enabled: false, retry: false, namespace: GEASS_NAMESPACE, ...stated.geass },
    pools: (stated.pools ?? []).map((pool, i) => ({
      ...resolvePool(pool, root.at("pools", i), context),
      ...(pool.recycle && {
        recycle: resolveRecycle(pool.recycle, root.at("pools", i, "recycle")),
      }),
    })),
  };
  reportLacking(context);
  checkRules(config, ksail, root);
  return config;
}
