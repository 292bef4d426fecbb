import { createHash } from "node:crypto";
import type { Architecture, Image, ServerType } from "../hetzner/resources.js";
import { matchesSelector, parseSelector } from "../hetzner/selector.js";
import { OUR_DOMAIN } from "../model/names.js";
import { parseVersion } from "../units/version.js";

/** What a pool asks of the image that its servers boot. */
export interface SnapshotSpec {
  /** An id, an image name or a label selector, for each architecture that has one. */
  image: Partial<Record<Architecture, string>>;
  version?: string;
  /** Stated, or computed from `extensions`. */
  schematicId?: string;
  /** Sorted, without repeats. Empty when the schematic was stated by id. */
  extensions: readonly string[];
  buildSnapshots?: boolean;
}

export const TALOS_LABEL = `${OUR_DOMAIN}/talos`;
export const SCHEMATIC_LABEL = `${OUR_DOMAIN}/schematic`;

// Ours, KSail's, and those of the hcloud-k8s Terraform module.
const VERSION_LABELS = [TALOS_LABEL, "ksail.io/talos-version", "talos_version"];
const SCHEMATIC_LABELS = [SCHEMATIC_LABEL, "ksail.io/talos-schematic", "talos_schematic_id"];
/** No label holds a whole schematic id, and this is the shortest cut in use. */
export const SCHEMATIC_LENGTH = 32;

const ID = /^\d+$/;
/** A single word names an image such as `ubuntu-24.04`, or else is a label to look for. */
const WORD = /^[\w.-]+$/;

export interface ImageFacts {
  talosVersion?: string;
  /** The first 32 characters of the schematic id. */
  schematic?: string;
}

/** `missing` means that the snapshot does not exist yet, as opposed to being unusable. */
type ImageChoice = { image: Image } | { problem: string; missing: boolean };

type Target = Pick<ServerType, "name" | "architecture" | "diskGb">;

/** What the labels say that an image holds. */
export function imageFacts({ labels }: Pick<Image, "labels">): ImageFacts {
  // The hcloud-talos module writes a plain `version`, which on other images could mean anything.
  const versionKeys = labels.os === "talos" ? [...VERSION_LABELS, "version"] : VERSION_LABELS;
  const talosVersion = versionKeys.map((key) => parseVersion(labels[key] ?? "")).find(Boolean);
  const schematic = SCHEMATIC_LABELS.map((key) => labels[key]).find(Boolean);
  return {
    ...(talosVersion && { talosVersion }),
    ...(schematic && { schematic: shorten(schematic) }),
  };
}

/** The version in a Node's `osImage`, such as `Talos (v1.12.6)`. */
export function talosVersionOf({ osImage }: { osImage: string }): string | undefined {
  return parseVersion(/^Talos \((.+)\)$/.exec(osImage)?.[1] ?? "");
}

/** What a snapshot that we build says that it holds. */
export function snapshotLabels(version: string, schematicId: string): Record<string, string> {
  return { [TALOS_LABEL]: version, [SCHEMATIC_LABEL]: shorten(schematicId) };
}

export function isImageId(reference: string): boolean {
  return ID.test(reference);
}

/** An id or an image name is a single word, and so reads as a selector too. */
export function isImageReference(text: string): boolean {
  return "selector" in parseSelector(text);
}

/** Whether system and app images must be listed too. An id can stand for one, as a name does. */
export function needsNamedImages(spec: SnapshotSpec): boolean {
  return Object.values(spec.image).some((reference) => WORD.test(reference.trim()));
}

/** The newest image that the spec allows and that a server of this type can boot. */
export function chooseImage(
  images: readonly Image[],
  spec: SnapshotSpec,
  type: Target,
): ImageChoice {
  const reference = spec.image[type.architecture]?.trim();
  if (!reference && !(spec.schematicId && spec.version)) {
    const remedy = "set talos.image, or talos.version with talos.schematicId or talos.extensions";
    return {
      problem: `no ${type.architecture} image is set for ${type.name}: ${remedy}`,
      missing: false,
    };
  }
  const referred = reference ? resolve(images, reference) : images.filter(isSnapshot);
  if ("problem" in referred) return { ...referred, missing: false };

  const matches = referred
    .filter((image) => mismatch(image, spec, type) === undefined)
    .sort(newestFirst);
  const available = matches.filter(({ status }) => status === "available");
  const image = available.find(({ diskGb }) => diskGb <= type.diskGb);
  if (image) return { image };

  const nearest = available[0] ?? matches[0];
  if (nearest) {
    return { problem: whyUnusable(nearest, type), missing: nearest.status === "creating" };
  }
  return { problem: whyMissing(reference ? referred : [], spec, type), missing: true };
}

function resolve(images: readonly Image[], reference: string): Image[] | { problem: string } {
  if (isImageId(reference)) return images.filter(({ id }) => id === Number(reference));
  const named = images.filter(({ name }) => name === reference);
  if (named.length > 0) return named;
  const parsed = parseSelector(reference);
  if ("problem" in parsed) {
    return { problem: `talos.image is no image id, name or label selector: ${parsed.problem}` };
  }
  return images.filter(
    (image) => isSnapshot(image) && matchesSelector(parsed.selector, image.labels),
  );
}

/** How an image differs from what is wanted, if it does. */
function mismatch(image: Image, spec: SnapshotSpec, type: Target): string | undefined {
  if (image.architecture !== type.architecture) return `is for ${image.architecture}`;
  const { talosVersion, schematic } = imageFacts(image);
  if (spec.version && talosVersion !== parseVersion(spec.version)) {
    return talosVersion
      ? `holds Talos ${talosVersion}`
      : `has no version label such as ${TALOS_LABEL}`;
  }
  if (!spec.schematicId || schematic === shorten(spec.schematicId)) return undefined;
  if (schematic) return `holds schematic ${schematic}`;
  // Not every tool labels the schematic, so an image that the user points at is trusted.
  return spec.image[type.architecture] ? undefined : "has no schematic label";
}

function whyUnusable(image: Image, type: Target): string {
  if (image.status === "creating") return `image ${image.id} is still being created: wait for it`;
  if (image.status !== "available") return `image ${image.id} is ${image.status}: replace it`;
  return `image ${image.id} needs a disk of ${image.diskGb} GB and ${type.name} has ${type.diskGb} GB: take the snapshot on a smaller server, or choose a larger type`;
}

function whyMissing(referred: readonly Image[], spec: SnapshotSpec, type: Target): string {
  const reference = spec.image[type.architecture];
  const wanted = [
    reference && `talos.image ${JSON.stringify(reference)}`,
    spec.version && `Talos ${spec.version}`,
    spec.schematicId && `schematic ${shorten(spec.schematicId)}`,
  ].filter(Boolean);
  const sorted = referred.toSorted(newestFirst);
  const nearest = sorted.find((image) => image.architecture === type.architecture) ?? sorted[0];
  const hint = nearest ? ` (image ${nearest.id} ${mismatch(nearest, spec, type)})` : "";
  const toBuild = spec.buildSnapshots
    ? "the provider builds one, since talos.buildSnapshots is set"
    : "run `hetzner-autoscaler snapshot build`, or set talos.buildSnapshots";
  const remedy = reference ? "create such a snapshot, or correct the talos settings" : toBuild;
  return `no ${type.architecture} image for ${type.name} matches ${wanted.join(" and ")}${hint}: ${remedy}`;
}

function isSnapshot(image: Image): boolean {
  return image.type === "snapshot";
}

function newestFirst(a: Image, b: Image): number {
  return b.createdAt - a.createdAt || b.id - a.id;
}

function shorten(schematicId: string): string {
  return schematicId.slice(0, SCHEMATIC_LENGTH).toLowerCase();
}

/** The schematic as Go writes it, with the extensions in this order. */
export function schematicOf(extensions: readonly string[]): string {
  const lines = [
    "customization:",
    "    systemExtensions:",
    "        officialExtensions:",
    ...extensions.map((name) => `            - ${name}`),
  ];
  return `${extensions.length === 0 ? "customization: {}" : lines.join("\n")}\n`;
}

/** The id that the Image Factory gives it. */
export function schematicIdOf(extensions: readonly string[]): string {
  return createHash("sha256").update(schematicOf(extensions)).digest("hex");
}
