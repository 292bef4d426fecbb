import type { Architecture } from "../hetzner/resources.js";

/** What a pool asks of the image that its servers boot. */
export interface SnapshotSpec {
  /** An id, an image name or a label selector, for each architecture that has one. */
  image: Partial<Record<Architecture, string>>;
  version?: string;
  /** Stated, or computed from `extensions`. */
  schematicId?: string;
  /** Sorted, without repeats. Empty when the schematic was stated by id. */
  extensions: readonly string[];
}
