import type { Placement, Tag } from "../model/identity.js";
import { MAX_NAME_LENGTH } from "../model/ids.js";
import { KNOWN_LOCATIONS, networkZoneOf } from "../model/locations.js";
import type { ScaleDown } from "../model/node-group.js";
import { DEFAULT_SERVER_NAME, serverNameOf } from "../model/server-name.js";
import { inDomain, isLabelKey, isOurs } from "../talos/labels.js";
import { formatBytes, parseBytes } from "../units/quantity.js";
import type { HetznerSettings, OfferingSpec, Pool } from "./model.js";
import type { Place } from "./place.js";
import { poolIdentityOf } from "./pool-identity.js";
import { checkUserDataSize, talosOf } from "./pool-talos.js";
import { schedulesOf, spareOf } from "./schedules.js";
import type { StatedConfig, StatedPlacement, StatedPool } from "./schema.js";
import { checkChoices } from "./server-types.js";
import { defined, type Resolving, type Where } from "./sources.js";
import { closest } from "./suggest.js";

const MAX_FIREWALLS = 5;

export function resolvePool(pool: StatedPool, place: Place, context: Resolving): Pool {
  const { stated, root, ksail, inTree } = context;
  const { name, min = 0, max = 0 } = pool;
  const choosesType = place.at("serverTypes").stated || place.at("locations").stated;
  if (choosesType) checkChoices(pool, place);
  for (const key of ["serverType", "location", "max"]) {
    if (!place.at(key).or(place.at(`${key}s`)).stated)
      place.fault(`the pool ${name} needs the key ${key}`);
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
    ...defined({
      spare: spareOf(pool.spare, place.at("spare")),
      schedules: schedulesOf(pool, place.at("schedules")),
    }),
    ...(choosesType && { choosesType }),
    offerings: choosesType ? everyChoiceOf(pool, place) : offeringSpecsOf(pool, place),
    ...poolIdentityOf(pool, imports, place),
    scaleDown: { ...scaleDownOf(stated), ...scaleDownOf(pool) },
    allocatable: allocatableOf(pool, place.at("allocatable")),
    talos,
    hetzner: hetznerOf({ ...stated.hetzner, ...pool.hetzner }, inHetzner),
  };
  checkEndpoint(resolved, inHetzner("network").or(root.at("hetzner")));
  checkServerName(resolved, stated.cluster ?? "", inHetzner("serverName"));
  checkUserDataSize(resolved, stated.cluster ?? "", place);
  return resolved;
}

export function scaleDownOf(stated: StatedConfig | StatedPool): ScaleDown {
  return defined({
    unneededMs: stated.scaleDownUnneededTime,
    utilizationThreshold: stated.scaleDownUtilizationThreshold,
  });
}

function allocatableOf({ allocatable = {} }: StatedPool, place: Place): Pool["allocatable"] {
  const { cpu, memory, ephemeralStorage, pods, ...extended } = allocatable;
  for (const [name, amount] of Object.entries(extended)) {
    const objection = objectionToResource(name, amount);
    if (objection) place.at(name).fault(objection);
  }
  return defined({
    millicores: cpu,
    memoryBytes: memory,
    storageBytes: ephemeralStorage,
    pods,
    extended: Object.keys(extended).length > 0 ? extended : undefined,
  });
}

function objectionToResource(name: string, amount: number): string | undefined {
  const size = /^hugepages-(.*)$/.exec(name)?.[1];
  if (size === undefined)
    return isLabelKey(name) ? undefined : "is not a resource name such as example.com/dongle";
  const pageBytes = parseBytes(size);
  if (!pageBytes || formatBytes(pageBytes) !== size || !size.endsWith("i")) {
    return "is not how a kubelet names huge pages; write hugepages-2Mi or hugepages-1Gi";
  }
  return amount % pageBytes === 0
    ? undefined
    : `must be the size of whole pages, such as ${formatBytes(512 * pageBytes)}`;
}

function checkServerName({ name, hetzner }: Pool, cluster: string, place: Place): void {
  const { length } = serverNameOf(hetzner.serverName, { cluster, pool: name }, () => 0);
  if (length <= MAX_NAME_LENGTH) return;
  place.fault(
    `gives the servers of ${name} names of ${length} characters, and a hostname holds ` +
      `${MAX_NAME_LENGTH}; shorten the pattern or the pool's name`,
  );
}

function checkEndpoint({ talos, hetzner }: Pool, place: Place): void {
  const { privateEndpoint } = talos.machineConfig;
  if (privateEndpoint === undefined || hetzner.network !== undefined) return;
  place.warn(
    `the worker config's cluster endpoint ${privateEndpoint} is a private address, which a server ` +
      "outside its network cannot reach; set hetzner.network",
  );
}

function hetznerOf(stated: NonNullable<StatedConfig["hetzner"]>, where: Where): HetznerSettings {
  const settings = {
    publicIPv4: true,
    publicIPv6: true,
    serverName: DEFAULT_SERVER_NAME,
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
  if (settings.firewalls.length > MAX_FIREWALLS) {
    where("firewalls").fault(
      `gives a server ${settings.firewalls.length} firewalls, and Hetzner allows ${MAX_FIREWALLS}; merge their rules`,
    );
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

/** The first choice and the fallbacks, each with the placement that its own location gives it. */
function offeringSpecsOf(pool: StatedPool, place: Place): Pool["offerings"] {
  const { serverType = "", location = "" } = pool;
  const first = specOf({ serverType, location }, pool.placement, place);
  const seen = new Set([`${serverType} in ${location}`]);
  const fallbacks = (pool.fallbacks ?? []).map((fallback, index) => {
    const at = place.at("fallbacks", index);
    const choice = {
      serverType: fallback.serverType ?? serverType,
      location: fallback.location ?? location,
    };
    const name = `${choice.serverType} in ${choice.location}`;
    const faulty = (["serverType", "location"] as const).some(
      (k) => at.at(k).stated && !fallback[k],
    );
    if (seen.has(name) && !faulty)
      at.fault(`the pool already has ${name}; name another type or location`);
    seen.add(name);

    const [home, away] = [networkZoneOf(location), networkZoneOf(choice.location)];
    const abroad = home !== undefined && away !== undefined && home !== away;
    if (abroad && !at.at("placement").stated) {
      at.at("location").fault(
        `${choice.location} is in the network zone ${away}, and the pool is in ${home}; ` +
          "give this fallback a placement of its own if that is meant",
      );
    }
    const inherited = pool.placement && {
      region: abroad ? undefined : first.placement?.region,
      zone: choice.location === location ? pool.placement.zone : undefined,
      tags: pool.placement.tags,
    };
    const placement = (inherited ?? fallback.placement) && { ...inherited, ...fallback.placement };
    return specOf(choice, placement, at);
  });
  return [first, ...fallbacks];
}

/** Each of `serverTypes` in each of `locations`. */
function everyChoiceOf(pool: StatedPool, place: Place): Pool["offerings"] {
  const { serverTypes = [pool.serverType], locations = [pool.location] } = pool;
  const [first = { serverType: "", location: "" }, ...others] = locations.flatMap(
    (location = "", index) => {
      const at = place.at("locations", index).or(place.at("location"));
      const spec = specOf({ serverType: "", location }, pool.placement, place, at);
      return serverTypes.map((serverType = "") => ({ ...spec, serverType }));
    },
  );
  return [first, ...others];
}

function specOf(
  choice: OfferingSpec,
  stated: StatedPlacement | undefined,
  place: Place,
  locationAt = place.at("location"),
): OfferingSpec {
  const { location } = choice;
  const networkZone = networkZoneOf(location);
  if (location !== "" && networkZone === undefined && locationAt.stated) {
    const guess = closest(location, KNOWN_LOCATIONS) ?? `one of ${KNOWN_LOCATIONS.join(", ")}`;
    locationAt.warn(
      `${location} is not a location that this release knows; did you mean ${guess}?`,
    );
  }
  if (!stated) return choice;
  const region = stated.region ?? networkZone?.split("-")[0];
  if (region === undefined && location !== "" && !place.at("placement", "region").stated) {
    place.at("placement").fault(`the region of ${location} is not known; set placement.region`);
  }
  const placement: Placement = {
    region: region ?? "",
    zone: stated.zone ?? `hetzner-${location}`,
    tags: tagsOf(stated, place.at("placement", "tags")),
  };
  return { ...choice, placement };
}

function tagsOf({ tags = [] }: StatedPlacement, place: Place): Tag[] {
  const named = tags.map((tag) => (typeof tag === "string" ? { name: tag } : tag));
  place.refuseRepeats(named.map(({ name }) => name));
  return named.map(({ name, reserved = false, compliance = false }) => {
    return { name, reserved: reserved || compliance, compliance };
  });
}
