import type { Config } from "../config/model.js";
import type { Architecture, Server } from "../hetzner/resources.js";
import { CLUSTER_LABEL } from "../model/names.js";
import type { Catalog } from "../offerings/catalog.js";
import { chooseImage, imageFacts, type ImageFacts } from "../talos/snapshots.js";
import { typesOf } from "./orders.js";

export interface SnapshotUse extends ImageFacts {
  id: number;
  architecture: Architecture;
  status: string;
  createdAt: string;
  /** We built it, for a cluster of this name. */
  ours: boolean;
  /** The pools whose next server boots it. */
  pools: string[];
  /** Any server of the project that was made from it. */
  servers: string[];
}

export interface SnapshotUsage {
  /** Newest first. */
  snapshots: SnapshotUse[];
  /** The pools that have no snapshot to boot. */
  lacking: { pool: string; architecture: Architecture; problem: string }[];
}

/** Every snapshot that holds Talos or that a pool boots. */
export function snapshotUsageOf(
  config: Config,
  { images, serverTypes }: Pick<Catalog, "images" | "serverTypes">,
  servers: readonly Server[],
): SnapshotUsage {
  const choices = typesOf(config.pools, serverTypes).map(({ pool, type }) => ({
    pool: pool.name,
    architecture: type.architecture,
    ...chooseImage(images, pool.talos, type),
  }));
  const snapshots = images
    .filter(({ type }) => type === "snapshot")
    .toSorted((a, b) => b.createdAt - a.createdAt || b.id - a.id)
    .flatMap((image): SnapshotUse[] => {
      const { id, architecture, status, labels } = image;
      const facts = imageFacts(image);
      const choosers = choices.filter((choice) => "image" in choice && choice.image === image);
      if (choosers.length === 0 && !facts.talosVersion && labels.os !== "talos") return [];
      const use = {
        createdAt: new Date(image.createdAt).toISOString(),
        ours: labels[CLUSTER_LABEL] === config.cluster,
        pools: [...new Set(choosers.map(({ pool }) => pool))],
        servers: servers.filter(({ imageId }) => imageId === id).map(({ name }) => name),
      };
      return [{ id, architecture, status, ...facts, ...use }];
    });
  const lacking = new Map<string, SnapshotUsage["lacking"][number]>();
  for (const { pool, architecture, ...choice } of choices) {
    if (!("problem" in choice)) continue;
    lacking.set(`${pool}/${architecture}`, { pool, architecture, problem: choice.problem });
  }
  return { snapshots, lacking: [...lacking.values()] };
}

/**
 * Ours that nothing uses, but for the newest few of each architecture. While a pool lacks its
 * snapshot it grows from an earlier one, so all of that architecture stay.
 */
export function prunable({ snapshots, lacking }: SnapshotUsage, keep: number): SnapshotUse[] {
  const unused = snapshots.filter(
    ({ ours, status, pools, servers }) =>
      ours && status !== "creating" && pools.length + servers.length === 0,
  );
  return (["amd64", "arm64"] as const)
    .filter((architecture) => !lacking.some((it) => it.architecture === architecture))
    .flatMap((architecture) => unused.filter((it) => it.architecture === architecture).slice(keep));
}
