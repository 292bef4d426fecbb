import type { ScaleDown } from "../model/node-group.js";
import { inDomain } from "../talos/label-syntax.js";
import { isOurs } from "../talos/reserved-keys.js";
import type { HetznerSettings, Pool } from "./model.js";
import { offeringSpecsOf } from "./offerings.js";
import type { Place } from "./place.js";
import { poolIdentityOf } from "./pool-identity.js";
import { checkUserData, talosOf } from "./pool-talos.js";
import { defined, type Resolving, type Where } from "./resolving.js";
import type { StatedConfig, StatedPool } from "./schema.js";

export function resolvePool(pool: StatedPool, place: Place, context: Resolving): Pool {
  const { stated, root, ksail, inTree } = context;
  const { name, min = 0, max = 0, allocatable = {} } = pool;
  for (const key of ["serverType", "location", "max"]) {
    if (!place.at(key).stated) place.fault(`the pool ${name} needs the key ${key}`);
  }
  if (pool.max !== undefined && min > max) {
    place.at("min").fault(`${min} is above the pool's max of ${max}; lower min or raise max`);
  }
  const inHetzner: Where = (key) => place.at("hetzner", key).or(root.at("hetzner", key));
  const talos = talosOf(pool, place, context);
  const imports = {
    fromKsail: ksail !== undefined,
    moved: talos.machineConfig.moved,
    inTree: inTree.identity(name),
  };
  const resolved: Pool = {
    name,
    min,
    max,
    offerings: offeringSpecsOf(pool, place),
    ...poolIdentityOf(pool, imports, place),
    scaleDown: { ...scaleDownOf(stated), ...scaleDownOf(pool) },
    allocatable: defined({
      millicores: allocatable.cpu,
      memoryBytes: allocatable.memory,
      storageBytes: allocatable.ephemeralStorage,
      pods: allocatable.pods,
    }),
    talos,
    hetzner: hetznerOf({ ...stated.hetzner, ...pool.hetzner }, inHetzner),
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
