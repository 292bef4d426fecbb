import type { Config, Offering, Pool } from "../config/model.js";
import type { Architecture, Image, ServerType } from "../hetzner/resources.js";
import { identityOf, registrationOf, type Identity } from "../placement/identity.js";
import type { Resources } from "../placement/node.js";
import type { Offer } from "../sizing/offer.js";
import { chooseImage, imageFacts, SCHEMATIC_LENGTH } from "../talos/snapshots.js";
import { networkDigestOf, resolveAttachments, type Attachments } from "./attachments.js";
import { isSold, priceOf, type Catalog } from "./catalog.js";
import { groupIdOf } from "./names.js";
import type { BuildRecord } from "./server-labels.js";
import { templateOf } from "./template.js";

/** Everything that a create needs but a name. */
export interface Recipe extends Attachments {
  type: ServerType;
  image: Image;
  record: BuildRecord;
  /** Rendered when first needed, and then shared by every server. */
  userData: () => string;
}

/** One offering of one pool, resolved against the catalog. It has a recipe or a problem. */
export interface Blueprint extends Omit<Offer, "room"> {
  settings: Pool;
  identity: Identity;
  recipe?: Recipe;
  problem?: string;
  /** What its servers should be built from, also where the type is no longer sold. */
  record?: BuildRecord;
  /** Set while the pool's snapshot does not exist. Any recipe then has the last good one. */
  missingSnapshot?: { architecture: Architecture; problem: string };
  /** When Hetzner stops selling the type here. */
  retiresAt?: number;
}

interface BlueprintSource {
  config: Config;
  catalog: Catalog;
  now: number;
  requiredTags?: ReadonlySet<string>;
  /** What real nodes have reported, by server type. */
  capacityOf?: (serverType: string) => Resources | undefined;
  /** The id of the image that the pool last had for this architecture. */
  lastImageOf?: (pool: string, architecture: Architecture) => number | undefined;
}

export function blueprintsOf(source: BlueprintSource): Blueprint[] {
  return source.config.pools.flatMap((pool) =>
    pool.offerings.map((offering) => blueprintOf(source, pool, offering)),
  );
}

function blueprintOf(source: BlueprintSource, pool: Pool, offering: Offering): Blueprint {
  const { config, catalog, requiredTags, now } = source;
  const { serverType, location, placement } = offering;
  const identity = identityOf({ cluster: config.cluster, pool, placement, requiredTags });
  const type = catalog.serverTypes.find(({ name }) => name === serverType);
  const here = type?.locations.find(({ name }) => name === location);
  const capacity = source.capacityOf?.(serverType);
  const { publicIPv4 } = pool.hetzner;
  const blueprint: Blueprint = {
    id: groupIdOf(pool.name, pool, offering),
    pool: pool.name,
    serverType,
    location,
    rank: pool.offerings.indexOf(offering),
    settings: pool,
    identity,
    template: type && templateOf({ pool, identity, type, location, capacity }),
    price: type && priceOf(catalog.pricing, type, { location, publicIPv4 }),
    flaggedUnavailable: here?.available === false,
    retiresAt: here?.unavailableAfter,
  };
  const resolved = type && recipeOf(source, blueprint, type);
  const record = resolved?.recipe?.record;
  if (type && isSold(type, location, now)) return { ...blueprint, ...resolved, record };
  const problem = type
    ? `Hetzner does not sell ${serverType} in ${location} (any more)`
    : `Hetzner has no server type ${serverType} (any more)`;
  return { ...blueprint, record, problem: `${problem}; choose another serverType or location` };
}

function recipeOf(
  { catalog, lastImageOf }: BlueprintSource,
  { settings, location, identity }: Blueprint,
  type: ServerType,
): Pick<Blueprint, "recipe" | "problem" | "missingSnapshot"> {
  const { talos } = settings;
  const { architecture } = type;
  const choice = chooseImage(catalog.images, talos, type);
  if ("problem" in choice && !choice.missing) return { problem: choice.problem };
  const missingSnapshot =
    "problem" in choice ? { architecture, problem: choice.problem } : undefined;
  const lastImageId = lastImageOf?.(settings.name, architecture);
  const image =
    "image" in choice
      ? choice.image
      : catalog.images.find(({ id, diskGb }) => id === lastImageId && diskGb <= type.diskGb);
  if (!image) return { problem: missingSnapshot?.problem, missingSnapshot };
  const attachments = resolveAttachments(settings.hetzner, location, catalog);
  if ("problem" in attachments) return { ...attachments, missingSnapshot };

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
  let rendered: string | undefined;
  const userData = (): string =>
    (rendered ??= machineConfig.render({ ...registrationOf(identity), kubernetesVersion }));
  return { recipe: { ...attachments, type, image, record, userData }, missingSnapshot };
}
