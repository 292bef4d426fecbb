import { identityOf, registrationOf } from "../model/identity.js";
import { messageOf } from "../runtime/log.js";
import type { MachineConfig } from "../talos/machine-config.js";
import { ABSENT_MACHINE_CONFIG, readMachineConfig } from "../talos/read-machine-config.js";
import { isImageId, schematicIdOf } from "../talos/snapshots.js";
import { pathFrom } from "./input.js";
import type { OfferingSpec, Pool, TalosSettings } from "./model.js";
import type { Place } from "./place.js";
import { SNAPSHOT_KEYS, type StatedPool } from "./schema.js";
import { defined, type Resolving, type Where } from "./sources.js";

/** For checks of size: no server's name is longer, or compresses worse. */
const LONGEST_NAME = "q7xk2mzv9bwj4hdn8tfc6rgp3sl5y0aeiu1o-o1uiea0y5ls3pgr6cft8ndh4jw";

/** A pool that names its own snapshot inherits no other name, which could only contradict it. */
export function talosOf(pool: StatedPool, place: Place, context: Resolving): TalosSettings {
  const namesOwn = namesSnapshot(pool, place.at("talos"));
  const inherits = (key: string): boolean => !namesOwn || !SNAPSHOT_KEYS.includes(key);
  const where: Where = (key) => {
    const own = place.at("talos", key);
    return inherits(key) ? own.or(context.root.at("talos", key)) : own;
  };
  const inherited = Object.entries(context.stated.talos ?? {}).filter(([key]) => inherits(key));
  const stated: NonNullable<StatedPool["talos"]> = {
    ...Object.fromEntries(inherited),
    ...pool.talos,
  };
  const { image = {}, version, kubernetesVersion } = stated;
  const extensions = stated.schematicId ? [] : [...new Set(stated.extensions)].sort();
  const schematicId = stated.schematicId ?? (stated.extensions && schematicIdOf(extensions));
  // The top level's wish to build does not concern a pool that brings its own image.
  const buildSnapshots =
    (namesOwn && !schematicId ? pool.talos?.buildSnapshots : stated.buildSnapshots) ?? false;
  const images = typeof image === "string" ? { amd64: image, arm64: image } : image;

  const schematic = where("schematicId").or(where("extensions"));
  const namesNoArch = ["amd64", "arm64"].every((arch) => !where("image").at(arch).stated);
  const unnamed = typeof stated.image !== "string" && namesNoArch;
  if (schematic.stated && !where("version").stated) {
    schematic.fault("needs talos.version beside it, to find the snapshot");
  } else if (!schematic.stated && buildSnapshots) {
    where("buildSnapshots").fault("needs talos.version and talos.schematicId or talos.extensions");
  } else if (!schematic.stated && unnamed) {
    where("image").fault(
      `the pool ${pool.name} has no snapshot; set talos.image, or talos.version with talos.extensions`,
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

/** A selector does not count: it narrows the search for the top level's schematic. */
function namesSnapshot({ talos }: StatedPool, place: Place): boolean {
  const { image = {} } = talos ?? {};
  const images = typeof image === "string" ? [image] : Object.values(image);
  if (images.length > 0 && images.every(isImageId)) return true;
  return place.at("schematicId").or(place.at("extensions")).stated;
}

function machineConfigOf(
  pool: string,
  path: string | undefined,
  place: Place,
  context: Resolving,
): MachineConfig {
  const { machineConfigs, findings } = context;
  const given = place.stated ? undefined : context.inTree.userData(pool);
  const file = path && pathFrom(place.origin, path);
  const source = file ?? given?.source;
  if (source === undefined) {
    if (!place.stated) context.lacking.push(pool);
    return ABSENT_MACHINE_CONFIG;
  }
  let machineConfig = machineConfigs.get(source);
  if (!machineConfig) {
    const bytes = given?.bytes ?? context.readSecret(source, place.origin);
    machineConfig =
      (bytes && readMachineConfig(bytes, source, findings, given?.restated)) ??
      ABSENT_MACHINE_CONFIG;
    machineConfigs.set(source, machineConfig);
  }
  return machineConfig;
}

export function reportLacking({ lacking, ksail, input, root }: Resolving): void {
  if (lacking.length === 0) return;
  const message =
    `there is no worker config for ${lacking.join(", ")}; set talos.machineConfig` +
    `${ksail ? " in a second --config file" : ""}, or HCLOUD_CLUSTER_CONFIG or HCLOUD_CLOUD_INIT`;
  if (input.machineConfigOptional && (ksail || input.skipsSecret)) root.warn(message);
  else root.at("talos").fault(message);
}

/** What a server of this offering is sent, unless a Geass project requires one of its tags. */
export function userDataOf(
  cluster: string,
  pool: Pool,
  { placement }: OfferingSpec,
  name = LONGEST_NAME,
): string {
  const { machineConfig, kubernetesVersion } = pool.talos;
  const node = registrationOf(identityOf({ cluster, pool, placement }), pool.choosesType);
  return machineConfig.render({ ...node, name, kubernetesVersion });
}

/** The size is known only with the labels and taints in, so each pool is rendered once. */
export function checkUserDataSize(pool: Pool, cluster: string, place: Place): void {
  if (pool.talos.machineConfig === ABSENT_MACHINE_CONFIG) return;
  const lengthOf = ({ placement }: OfferingSpec): number =>
    JSON.stringify(identityOf({ cluster, pool, placement })).length;
  const longest = pool.offerings.reduce((a, b) => (lengthOf(b) > lengthOf(a) ? b : a));
  try {
    userDataOf(cluster, pool, longest);
  } catch (error) {
    place.fault(messageOf(error));
  }
}
