import { identityOf } from "../model/identity.js";
import { barsPods } from "../model/node.js";
import { GIB } from "../units/quantity.js";
import { minorsAhead } from "../units/version.js";
import type { KsailFacts } from "./ksail.js";
import type { Config, Pool } from "./model.js";
import type { Place } from "./place.js";
import { highestMaxOf } from "./schedules.js";
import { architecturesOf } from "./server-types.js";

/** The rules that span pools or blocks. */
export function checkRules(config: Config, ksail: KsailFacts | undefined, root: Place): void {
  const { cluster, enabled, expander, geass, pools } = config;
  if (!root.at("cluster").stated) {
    root.fault(
      `the cluster has no name; set ${ksail ? "metadata.name" : "cluster"} or pass --cluster`,
    );
  }
  root.at("expander").refuseRepeats(expander);
  if (root.at("budget", "reserve").stated && !root.at("budget", "monthly").stated) {
    root.at("budget").fault("needs the key monthly");
  }
  if (geass.retry && !geass.enabled)
    root.at("geass", "retry").warn("does nothing without geass.enabled");
  if (!enabled) {
    const remedy = ksail ? "; set enabled: true in a second --config file" : "";
    root
      .at("enabled")
      .warn(`autoscaling is off, so nothing is created, deleted or recycled${remedy}`);
  }
  const inPools = root.at("pools");
  if (pools.length === 0) {
    inPools.warn(
      "there are no pools, so nothing is bought and servers of earlier pools are drained",
    );
  } else if (pools.every((pool) => isTainted(cluster, pool))) {
    inPools.warn(
      "every pool is tainted, so pods without a toleration, such as DNS, can never get a new node",
    );
  }
  checkArchitectures(config, inPools);
  checkCeilings(config, ksail, root.at("limits"));
  checkBinary(config.limits.maxMemoryBytes, root.at("limits", "maxMemory"));
  checkBinary(config.limits.maxDiskBytes, root.at("limits", "maxDisk"));
  for (const [index, pool] of pools.entries()) {
    const pin = inPools.at(index, "talos", "version").or(root.at("talos", "version"));
    checkVersions(pool, pin);
    checkScheduledMins(pool, config, inPools.at(index, "schedules"));
  }
}

/** A pod that selects no architecture can be given the cheapest server, where its image may not run. */
function checkArchitectures({ cluster, pools }: Config, place: Place): void {
  const remedy = "a pod whose image runs on only one must select kubernetes.io/arch";
  for (const [index, pool] of pools.entries()) {
    if (!pool.choosesType || architecturesOf(pool).size < 2) continue;
    place.at(index, "serverTypes").warn(`mixes amd64 and arm64; ${remedy}`);
  }
  const untainted = pools.filter((pool) => !isTainted(cluster, pool));
  const only = (architecture: string): Pool | undefined =>
    untainted.find((pool) => [...architecturesOf(pool)].join() === architecture);
  const [amd, arm] = [only("amd64"), only("arm64")];
  if (!amd || !arm) return;
  place
    .at(pools.indexOf(arm))
    .warn(
      `${arm.name} is arm64 and ${amd.name} is amd64, and neither is tainted; taint one, or ${remedy}`,
    );
}

/** Whether its nodes keep off the pods that tolerate nothing. */
export function isTainted(cluster: string, pool: Pool, offering = pool.offerings[0]): boolean {
  const { taints } = identityOf({ cluster, pool, placement: offering.placement });
  return [...taints, ...pool.talos.machineConfig.lastingTaints].some(barsPods);
}

/** The pools' maxima may add up to more than a ceiling: that is how pools stand in for each other. */
function checkCeilings(
  { limits, pools }: Config,
  ksail: KsailFacts | undefined,
  place: Place,
): void {
  const { maxNodesTotal = Infinity, serverLimit = Infinity } = limits;
  const minimums = pools.reduce((sum, { min }) => sum + min, 0);
  const baseline = ksail ? (ksail.controlPlanes ?? 1) + (ksail.workers ?? 0) : 0;
  for (const [name, ceiling] of Object.entries({ maxNodesTotal, serverLimit })) {
    if (baseline + minimums <= ceiling) continue;
    const statics = ksail ? `${baseline} static nodes and ` : "";
    place
      .at(name)
      .fault(
        `${statics}the pools' minimums of ${minimums} do not fit ${name} of ${ceiling}; raise it or lower a min`,
      );
  }

  // Only a KSail file that counts its static servers tells how far the cluster can really grow.
  const counted = ksail?.controlPlanes !== undefined || ksail?.workers !== undefined;
  const largest = pools.reduce((sum, pool) => sum + highestMaxOf(pool), baseline);
  const reachable = counted ? Math.min(maxNodesTotal, largest) : (limits.maxNodesTotal ?? largest);
  const needsSlot = ksail !== undefined || pools.some((pool) => pool.talos.buildSnapshots);
  if (limits.maxNodesTotal && maxNodesTotal > serverLimit && (!ksail || largest > serverLimit)) {
    place
      .at("maxNodesTotal")
      .fault(
        `${maxNodesTotal} is above serverLimit of ${serverLimit}; lower it or raise serverLimit`,
      );
  } else if (needsSlot && reachable >= serverLimit) {
    place
      .at("maxNodesTotal")
      .or(place.at("serverLimit"))
      .warn(
        `the cluster can fill serverLimit of ${serverLimit}, which leaves no slot for a snapshot ` +
          `build; set maxNodesTotal to ${serverLimit - 1} or raise serverLimit`,
      );
  }
}

function checkScheduledMins(pool: Pool, { limits, pools }: Config, place: Place): void {
  const ceiling = Math.min(limits.maxNodesTotal ?? Infinity, limits.serverLimit ?? Infinity);
  const others = pools.reduce((sum, it) => sum + (it === pool || it.schedules ? 0 : it.min), 0);
  for (const [index, { min = 0 }] of (pool.schedules ?? []).entries()) {
    if (min === 0 || min + others <= ceiling) continue;
    place
      .at(index, "min")
      .fault(
        `${min} and the other pools' minimums do not fit the limit of ${ceiling}; raise it or lower a min`,
      );
  }
}

/** `64GB` falls just short of four of Hetzner's "16 GB" servers. */
function checkBinary(bytes: number | undefined, place: Place): void {
  if (bytes === undefined || bytes % 1e8 !== 0 || bytes % GIB === 0) return;
  place.warn(
    `is ${(bytes / GIB).toFixed(1)}Gi, and a gigabyte in Hetzner's catalogue counts as 1Gi; ` +
      `did you mean ${bytes / 1e9}Gi?`,
  );
}

/** Talos 1.10 to 1.14 each run six Kubernetes releases, from 18 to 23 minors ahead of their own. */
function checkVersions({ talos }: Pool, place: Place): void {
  const kubernetes = talos.kubernetesVersion ?? talos.machineConfig.kubernetesVersion;
  if (!kubernetes || !talos.version || !/^v1\.1[0-4]\./.test(talos.version)) return;
  const ahead = minorsAhead(kubernetes, talos.version) ?? 18;
  if (ahead < 18 || ahead > 23) {
    place.warn(
      `Talos ${talos.version} does not support Kubernetes ${kubernetes}, so servers may never join`,
    );
  }
}
