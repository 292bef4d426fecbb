import type { Config, OfferingSpec, Pool } from "../config/model.js";
import { matchesType } from "../config/server-types.js";
import { defined } from "../config/sources.js";
import { closest } from "../config/suggest.js";
import type { Architecture, Image, ServerType } from "../hetzner/resources.js";
import { estimateCapacity, resourcesOf, withExtended } from "../model/allocatable.js";
import {
  identityOf,
  providedLabels,
  registrationOf,
  withBetaTopology,
  type Identity,
} from "../model/identity.js";
import { offeringId, sameOffering, type OfferingKey } from "../model/ids.js";
import { HOSTNAME_LABEL } from "../model/names.js";
import type { NodeGroup } from "../model/node-group.js";
import { distinctTaints, type NodeShape, type Taint } from "../model/node.js";
import type { BuildRecord } from "../model/server.js";
import type { StateReader } from "../state/store.js";
import { chooseImage, imageFacts, SCHEMATIC_LENGTH } from "../talos/snapshots.js";
import { networkDigestOf, resolveAttachments, type Attachments } from "./attachments.js";
import { isSold, priceOf, type Catalog } from "./catalog.js";
import { capacityOf, IMAGES, NEEDS } from "./learned.js";

/** Everything that a create needs but a name. */
export interface LaunchSpec extends Attachments {
  type: ServerType;
  image: Image;
  record: BuildRecord;
  userData: (serverName: string, moreTaints?: readonly Taint[]) => string;
}

/** One offering of one pool, resolved against the catalog. It has a launch spec or a problem. */
export interface Offering extends Omit<NodeGroup, "room"> {
  settings: Pool;
  identity: Identity;
  launchSpec?: LaunchSpec;
  problem?: string;
  /** What its servers should be built from, also where the type is no longer sold. */
  record?: BuildRecord;
  /** Set while the pool's snapshot does not exist. Any launch spec then has the last good one. */
  missingSnapshot?: { architecture: Architecture; problem: string };
  /** When Hetzner stops selling the type here. */
  retiresAt?: number;
}

export type Launchable = Offering & { launchSpec: LaunchSpec };

export function isLaunchable(offering: Offering | undefined): offering is Launchable {
  return offering?.launchSpec !== undefined;
}

interface OfferingSource {
  config: Config;
  catalog: Catalog;
  now: number;
  state: StateReader;
}

export function resolveOfferings(source: OfferingSource): Offering[] {
  return source.config.pools.flatMap((pool) =>
    offeringSpecsIn(pool, source.catalog, source.now).map((spec) => offeringOf(source, pool, spec)),
  );
}

function offeringOf(source: OfferingSource, pool: Pool, spec: OfferingSpec): Offering {
  const { config, catalog, state, now } = source;
  const requiredTags = new Set(state.get(NEEDS).requiredTags);
  const { serverType, location, placement } = spec;
  const identity = identityOf({ cluster: config.cluster, pool, placement, requiredTags });
  const type = catalog.serverTypes.find(({ name }) => name === serverType);
  const here = type?.locations.find(({ name }) => name === location);
  const capacity = capacityOf(state, pool, serverType);
  const { publicIPv4 } = pool.hetzner;
  const offering: Offering = {
    id: groupIdOf(pool.name, pool, spec),
    pool: pool.name,
    serverType,
    location,
    rank: pool.choosesType ? 0 : pool.offerings.indexOf(spec),
    choosesType: pool.choosesType,
    settings: pool,
    identity,
    template: type && templateOf(pool, identity, { type, location }, capacity),
    price: type && priceOf(catalog.pricing, type, { location, publicIPv4 }),
    flaggedUnavailable: here?.available === false,
    retiresAt: here?.unavailableAfter,
  };
  const resolved = type && resolveLaunchSpec(source, offering, type);
  const record = resolved?.launchSpec?.record;
  if (type && isSold(type, location, now)) return { ...offering, ...resolved, record };
  const problem = type
    ? `Hetzner does not sell ${serverType} in ${location} (any more)`
    : whyNoType(spec, catalog, now);
  return { ...offering, record, problem: `${problem}; choose another serverType or location` };
}

function resolveLaunchSpec(
  { catalog, state }: OfferingSource,
  { settings, location, identity, template }: Offering,
  type: ServerType,
): Pick<Offering, "launchSpec" | "problem" | "missingSnapshot"> {
  const { talos } = settings;
  const { architecture } = type;
  const choice = chooseImage(catalog.images, talos, type);
  if ("problem" in choice && !choice.missing) return { problem: choice.problem };
  const missingSnapshot =
    "problem" in choice ? { architecture, problem: choice.problem } : undefined;
  const lastImageId = state.get(IMAGES)[`${settings.name}/${architecture}`];
  const image =
    "image" in choice
      ? choice.image
      : catalog.images.find(({ id, diskGb }) => id === lastImageId && diskGb <= type.diskGb);
  if (!image) return { problem: missingSnapshot?.problem, missingSnapshot };
  const attachments = resolveAttachments(settings.hetzner, location, catalog);
  if ("problem" in attachments) return { ...attachments, missingSnapshot };

  const room = template?.allocatable;
  if (room && Math.min(room.millicores, room.memoryBytes, room.storageBytes) === 0) {
    const problem =
      `the worker config's reserves and huge pages leave a ${type.name} no room for pods; ` +
      "lower them or choose a larger serverType";
    return { problem, missingSnapshot };
  }

  const { talosVersion, schematic } = imageFacts(image);
  const { machineConfig, kubernetesVersion } = talos;
  const record: BuildRecord = {
    talos: talosVersion,
    // An image without the label is trusted to hold what the config says.
    schematic: schematic ?? talos.schematicId?.slice(0, SCHEMATIC_LENGTH),
    image: String(image.id),
    kubernetes: kubernetesVersion ?? machineConfig.kubernetesVersion,
    config: machineConfig.digest,
    network: networkDigestOf(attachments),
  };
  const { labels, taints } = registrationOf(identity, settings.choosesType);
  const userData: LaunchSpec["userData"] = (name, more = []) =>
    machineConfig.render({ labels, taints: [...taints, ...more], name, kubernetesVersion });
  return { launchSpec: { ...attachments, type, image, record, userData }, missingSnapshot };
}

/** `pool` is undefined once it has left the config. */
export function groupIdOf(name: string, pool: Pool | undefined, key: OfferingKey): string {
  const first = pool !== undefined && !pool.choosesType && sameOffering(pool.offerings[0], key);
  return first ? name : `${name}/${offeringId(key)}`;
}

/**
 * What the pool lists, with each pattern replaced by the types that are sold where it says, the
 * cheapest first. A pattern that matches none in any location stays, so that it is reported.
 */
function offeringSpecsIn(pool: Pool, catalog: Catalog, now: number): readonly OfferingSpec[] {
  if (!pool.choosesType) return pool.offerings;
  const matches = pool.offerings.flatMap((spec) =>
    catalog.serverTypes
      .filter((type) => matchesType(spec.serverType, type.name) && isSold(type, spec.location, now))
      .map(({ name, prices }) => {
        const { monthly = Infinity } = prices.find((it) => it.location === spec.location) ?? {};
        return { pattern: spec.serverType, spec: { ...spec, serverType: name }, monthly };
      }),
  );
  const unmatched = pool.offerings.filter(
    ({ serverType, location }) =>
      location === pool.offerings[0].location &&
      !matches.some(({ pattern }) => pattern === serverType),
  );
  const cheapestFirst = matches.toSorted((a, b) => Number(a.monthly) - Number(b.monthly));
  const specs = [...cheapestFirst.map(({ spec }) => spec), ...unmatched];
  return [...new Map(specs.map((spec) => [offeringId(spec), spec])).values()];
}

/** For a name or a pattern that the catalog has no type for. */
function whyNoType({ serverType, location }: OfferingSpec, catalog: Catalog, now: number): string {
  const names = catalog.serverTypes
    .filter((type) => isSold(type, location, now))
    .map(({ name }) => name);
  const [stem = "", ...rest] = serverType.split("*");
  const cut = (name: string): string => (rest.length > 0 ? name.slice(0, stem.length) : name);
  const guess = closest(stem, names.map(cut));
  const nearest = names.find((name) => cut(name) === guess);
  const problem =
    rest.length > 0
      ? `${serverType} matches no server type that Hetzner sells in ${location}`
      : `Hetzner has no server type ${serverType} (any more)`;
  return nearest ? `${problem}, and the nearest is ${nearest}` : problem;
}

/** The node that a server will become, once the kubelet, the CCM and we have all had our say. */
function templateOf(
  pool: Pool,
  identity: Identity,
  { type, location }: { type: ServerType; location: string },
  capacity = estimateCapacity(type),
): NodeShape {
  const { reserves, lastingTaints } = pool.talos.machineConfig;
  const { extended, ...stated } = pool.allocatable;
  const computed = resourcesOf(capacity, withExtended(reserves, extended));
  return {
    labels: {
      [HOSTNAME_LABEL]: `template-${type.name}-${location}`,
      "kubernetes.io/os": "linux",
      "kubernetes.io/arch": type.architecture,
      "beta.kubernetes.io/os": "linux",
      "beta.kubernetes.io/arch": type.architecture,
      ...providedLabels(type.name, location),
      ...withBetaTopology(identity.labels),
    },
    taints: distinctTaints([...lastingTaints, ...identity.taints]),
    capacity: computed.capacity,
    allocatable: { ...computed.allocatable, ...defined(stated) },
  };
}
