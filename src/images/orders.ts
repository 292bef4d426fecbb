import type { Pool } from "../config/model.js";
import { matchesType } from "../config/server-types.js";
import type { Architecture, Image, ServerType } from "../hetzner/resources.js";
import { labelsMatching } from "../hetzner/selector.js";
import type { Labels } from "../model/node.js";
import { digestOf } from "../runtime/digest.js";
import { chooseImage, snapshotLabels } from "../talos/snapshots.js";

/** Each is a request to Hetzner, and only a sold-out one leads on to the next. */
const BUILDERS_TRIED = 8;

interface Project {
  serverTypes: readonly ServerType[];
  images: readonly Image[];
  /** They go on every snapshot that we build, whatever a selector asks for. */
  ownerLabels: Labels;
}

/** A snapshot to be built. */
export interface SnapshotOrder {
  /** The same for as long as the same snapshot is wanted. */
  key: string;
  architecture: Architecture;
  version: string;
  schematicId: string;
  extensions: readonly string[];
  labels: Labels;
  /** A snapshot needs a disk as large as its builder's, so that must be no larger than this. */
  maxDiskGb: number;
  pools: readonly string[];
}

export interface Orders {
  orders: SnapshotOrder[];
  /** Snapshots that are missing, where building one would not help. */
  problems: { pool: string; message: string }[];
}

/** The snapshots that the pools lack or cannot boot. One that is being created is not ordered again. */
export function snapshotOrdersOf(pools: readonly Pool[], project: Project): Orders {
  const images = project.images.map((image) =>
    image.status === "creating" ? { ...image, status: "available" } : image,
  );
  const orders = new Map<string, SnapshotOrder>();
  const problems = new Map<string, Orders["problems"][number]>();
  for (const { pool, type } of typesOf(pools, project.serverTypes)) {
    const choice = chooseImage(images, pool.talos, type);
    if ("image" in choice) continue;
    const order = orderOf(pool, type);
    const built = order ? [imageOf(order, project.ownerLabels)] : [];
    if (!order || "problem" in chooseImage([...images, ...built], pool.talos, type)) {
      const message = `No build can help pool ${pool.name}: ${choice.problem}`;
      problems.set(`${pool.name}/${type.architecture}`, { pool: pool.name, message });
      continue;
    }
    const same = orders.get(order.key) ?? order;
    orders.set(order.key, {
      ...same,
      maxDiskGb: Math.min(same.maxDiskGb, order.maxDiskGb),
      pools: [...new Set([...same.pools, pool.name])],
    });
  }
  return { orders: [...orders.values()], problems: [...problems.values()] };
}

/** Each pool with each of its server types that Hetzner knows. */
export function typesOf(
  pools: readonly Pool[],
  serverTypes: readonly ServerType[],
): { pool: Pool; type: ServerType }[] {
  return pools.flatMap((pool) =>
    serverTypes
      .filter(({ name }) => pool.offerings.some(({ serverType }) => matchesType(serverType, name)))
      .map((type) => ({ pool, type })),
  );
}

export function describeOrder({ version, architecture, schematicId }: SnapshotOrder): string {
  return `Talos ${version} for ${architecture} (schematic ${schematicId.slice(0, 8)})`;
}

/** Smallest disk first, so that the snapshot fits most types. It boots in every location. */
export function buildersFor(
  { architecture, maxDiskGb }: SnapshotOrder,
  serverTypes: readonly ServerType[],
): { serverType: string; location: string }[] {
  return serverTypes
    .filter((type) => type.architecture === architecture && type.diskGb <= maxDiskGb)
    .flatMap(({ name: serverType, diskGb, prices, locations }) =>
      prices.flatMap(({ location, hourly }) => {
        const here = locations.find(({ name }) => name === location);
        if (!here || here.unavailableAfter !== undefined) return [];
        return { serverType, location, diskGb, hourly, soldOut: Number(!here.available) };
      }),
    )
    .sort((a, b) => a.soldOut - b.soldOut || a.diskGb - b.diskGb || Number(a.hourly - b.hourly))
    .slice(0, BUILDERS_TRIED)
    .map(({ serverType, location }) => ({ serverType, location }));
}

function orderOf({ name, talos }: Pool, type: ServerType): SnapshotOrder | undefined {
  const { version, schematicId, extensions } = talos;
  const { architecture, diskGb: maxDiskGb } = type;
  if (!version || !schematicId) return undefined;
  const selected = labelsMatching(talos.image[architecture] ?? "");
  const labels = { os: "talos", ...selected, ...snapshotLabels(version, schematicId) };
  const key = digestOf([architecture, labels]);
  return { key, architecture, version, schematicId, extensions, labels, maxDiskGb, pools: [name] };
}

/** The snapshot as it will be listed. */
function imageOf(order: SnapshotOrder, ownerLabels: Labels): Image {
  const { architecture, maxDiskGb: diskGb } = order;
  const labels = { ...order.labels, ...ownerLabels };
  const blank = { id: -1, name: "", description: "", createdAt: 0 };
  return { ...blank, type: "snapshot", status: "available", architecture, labels, diskGb };
}
