import { dirname, isAbsolute, join } from "node:path";
import { identityOf, registrationOf } from "../placement/identity.js";
import { messageOf } from "../runtime/log.js";
import { inDomain } from "../talos/label-syntax.js";
import type { MachineConfig } from "../talos/machine-config.js";
import { ABSENT_MACHINE_CONFIG, readMachineConfig } from "../talos/read-machine-config.js";
import { schematicIdOf } from "../talos/schematic.js";
import type { Loading } from "./input.js";
import { KSAIL_NODE_LABELS } from "./ksail.js";
import type { HetznerSettings, Pool, ScaleDown, TalosSettings } from "./model.js";
import { offeringsOf } from "./offerings.js";
import type { Place } from "./place.js";
import { isOurs, poolIdentityOf } from "./pool-identity.js";
import type { StatedConfig, StatedPool } from "./schema.js";
import type { Sources } from "./sources.js";

export interface Resolving extends Loading, Omit<Sources, "tree"> {
  stated: StatedConfig;
  root: Place;
  /** By source, so that pools which share a worker config read it once. */
  machineConfigs: Map<string, MachineConfig>;
}

/** Finds a key of the `talos` or `hetzner` block: in the pool, else at the top, else the pool. */
type Where = (key: string) => Place;

export function resolvePool(pool: StatedPool, place: Place, context: Resolving): Pool {
  const { stated, root, ksail, inTree } = context;
  const { name, min = 0, max = 0, allocatable = {} } = pool;
  for (const key of ["serverType", "location", "max"]) {
    if (!place.at(key).stated) place.fault(`the pool ${name} needs the key ${key}`);
  }
  if (pool.max !== undefined && min > max) {
    place.at("min").fault(`${min} is above the pool's max of ${max}; lower min or raise max`);
  }
  const within =
    (block: string): Where =>
    (key) =>
      place.at(block, key).or(root.at(block, key));
  const talos = talosOf(pool, within("talos"), context);
  const imported = [
    { labels: ksail ? KSAIL_NODE_LABELS : {}, taints: [] },
    talos.machineConfig.moved,
    inTree.identity(name),
  ];
  const resolved: Pool = {
    name,
    min,
    max,
    offerings: offeringsOf(pool, place),
    ...poolIdentityOf(pool, imported, place),
    scaleDown: { ...scaleDownOf(stated), ...scaleDownOf(pool) },
    allocatable: defined({
      millicores: allocatable.cpu,
      memoryBytes: allocatable.memory,
      storageBytes: allocatable.ephemeralStorage,
      pods: allocatable.pods,
    }),
    talos,
    hetzner: hetznerOf({ ...stated.hetzner, ...pool.hetzner }, within("hetzner")),
  };
  checkUserData(resolved, stated.cluster ?? "", place);
  return resolved;
}

export function scaleDownOf(stated: StatedConfig | StatedPool): ScaleDown {
  return defined({
    unneededMs: stated.scaleDownUnneededTime,
    utilizationThreshold: stated.scaleDownUtilizationThreshold,
  });
}

/** Without the keys that are undefined, which would hide a default when spread over it. */
export function defined<T extends object>(fields: T): T {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as T;
}

function talosOf(pool: StatedPool, where: Where, context: Resolving): TalosSettings {
  const stated = { ...context.stated.talos, ...pool.talos };
  const { image = {}, version, kubernetesVersion, buildSnapshots = false } = stated;
  // A pool's own extensions beat a schematic id from the top level.
  const statedId = pool.talos?.extensions ? pool.talos.schematicId : stated.schematicId;
  const extensions = statedId ? [] : [...new Set(stated.extensions)].sort();
  const schematicId = statedId ?? (stated.extensions && schematicIdOf(extensions));
  const images = typeof image === "string" ? { amd64: image, arm64: image } : image;

  const schematic = where("schematicId").or(where("extensions"));
  const unnamed = where("image").stated ? stated.image && !images.amd64 && !images.arm64 : true;
  if (schematic.stated && !where("version").stated) {
    schematic.fault("needs talos.version beside it, to find the snapshot");
  } else if (!schematic.stated && buildSnapshots) {
    where("buildSnapshots").fault("needs talos.version and talos.schematicId or talos.extensions");
  } else if (!schematic.stated && unnamed) {
    where("image").fault(
      "no snapshot is named; set talos.image, or talos.version with talos.extensions",
    );
  }
  const machineConfig = machineConfigOf(
    pool.name,
    stated.machineConfig,
    where("machineConfig"),
    context,
  );
  if (kubernetesVersion && !machineConfig.isTalos) {
    where("kubernetesVersion").warn("cannot be set in user data that is not a Talos config");
  }
  return defined({
    machineConfig,
    image: images,
    version,
    schematicId,
    extensions,
    kubernetesVersion: machineConfig.isTalos ? kubernetesVersion : undefined,
    buildSnapshots,
  });
}

function machineConfigOf(
  pool: string,
  path: string | undefined,
  place: Place,
  context: Resolving,
): MachineConfig {
  const { machineConfigs, findings, input, ksail } = context;
  const given = place.stated ? undefined : context.inTree.userData(pool);
  const file = path && (isAbsolute(path) ? path : join(dirname(place.origin.file), path));
  const source = file ?? given?.source;
  if (source === undefined) {
    const message =
      `the pool ${pool} has no worker config; set talos.machineConfig` +
      `${ksail ? " in a second --config file" : ""}, or HCLOUD_CLUSTER_CONFIG or HCLOUD_CLOUD_INIT`;
    if (!place.stated) place[ksail && input.machineConfigOptional ? "warn" : "fault"](message);
    return ABSENT_MACHINE_CONFIG;
  }
  let machineConfig = machineConfigs.get(source);
  if (!machineConfig) {
    const bytes = given?.bytes ?? context.read(source, place.origin);
    machineConfig = (bytes && readMachineConfig(bytes, source, findings)) ?? ABSENT_MACHINE_CONFIG;
    machineConfigs.set(source, machineConfig);
  }
  return machineConfig;
}

function hetznerOf(stated: NonNullable<StatedConfig["hetzner"]>, where: Where): HetznerSettings {
  const settings = {
    publicIPv4: true,
    publicIPv6: true,
    serverLabels: {},
    spread: false,
    ...stated,
    firewalls: [...new Set(stated.firewalls)],
    sshKeys: [...new Set(stated.sshKeys)],
  };
  if (!where("network").stated) {
    if (settings.subnet) where("subnet").fault("needs hetzner.network, the network that it is in");
    if (!settings.publicIPv4 && !settings.publicIPv6) {
      where("publicIPv4").fault("a server with no public address needs hetzner.network");
    }
  }
  for (const key of Object.keys(settings.serverLabels)) {
    if (isOurs(key) || key === "ksail.owned" || inDomain(key, "hetzner.cloud")) {
      where("serverLabels")
        .at(key)
        .fault("is reserved for the autoscaler, KSail or Hetzner; remove it");
    }
  }
  return settings;
}

/** The size is known only with the labels and taints in, so each placement is rendered once. */
function checkUserData(pool: Pool, cluster: string, place: Place): void {
  const { machineConfig, kubernetesVersion } = pool.talos;
  if (machineConfig === ABSENT_MACHINE_CONFIG) return;
  try {
    for (const { placement } of pool.offerings) {
      const node = registrationOf(identityOf({ cluster, pool, placement }));
      machineConfig.render({ ...node, kubernetesVersion });
    }
  } catch (error) {
    place.fault(messageOf(error));
  }
}
