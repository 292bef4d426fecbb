import type { Architecture, Image } from "../../hetzner/resources.js";
import {
  chooseImage,
  imageFacts,
  SCHEMATIC_LENGTH,
  talosVersionOf,
} from "../../talos/snapshots.js";
import { parseVersion } from "../../units/version.js";
import { byFrequency, type Survey } from "./survey.js";

const EXTENSION_PREFIX = "extensions.talos.dev/";
/** Labels that a tool gives all of its snapshots, so that a selector finds the next version too. */
const LASTING_LABELS = ["ksail.io/cluster", "cluster", "os"];

/** What the nodes run. */
export interface Running {
  architecture: Architecture;
  talosVersion: string | undefined;
  kubernetesVersion: string | undefined;
  schematicId: string | undefined;
  extensions: string[];
}

export function runningOn({ models }: Survey): Running {
  const nodes = models.map(({ node }) => node);
  const commonest = <T>(read: (node: (typeof nodes)[number]) => T | undefined): T | undefined =>
    byFrequency(nodes.map(read))[0];
  const extensions = Object.keys(nodes[0]?.labels ?? {}).filter((key) =>
    key.startsWith(EXTENSION_PREFIX),
  );
  return {
    architecture:
      byFrequency(models.map(({ server }) => server?.serverType.architecture))[0] ?? "amd64",
    talosVersion: commonest(talosVersionOf),
    kubernetesVersion: commonest(({ kubeletVersion }) => parseVersion(kubeletVersion)),
    schematicId: commonest(
      ({ annotations }) =>
        /^[0-9a-f]{64}$/.exec(annotations[`${EXTENSION_PREFIX}schematic`] ?? "")?.[0],
    ),
    extensions: extensions.map((key) => key.replace(EXTENSION_PREFIX, "siderolabs/")).sort(),
  };
}

/** The `talos` keys that name a snapshot of what the nodes run. Undefined if the project has none. */
export function snapshotFor(
  { catalog, members }: Survey,
  running: Running,
): { image: string; version?: string } | undefined {
  const { architecture, talosVersion, schematicId } = running;
  const isBooted = (image: Image): boolean =>
    members.some(({ server }) => server?.imageId === image.id);
  const suitable = catalog.images.filter((image) => {
    const { talosVersion: version, schematic } = imageFacts(image);
    const isTalos =
      version !== undefined ||
      isBooted(image) ||
      /talos/i.test(`${image.description} ${image.labels.os}`);
    return (
      isTalos &&
      image.status === "available" &&
      image.architecture === architecture &&
      agree(version, talosVersion) &&
      agree(schematic, schematicId?.slice(0, SCHEMATIC_LENGTH))
    );
  });
  const isVersioned = (image: Image): boolean => imageFacts(image).talosVersion !== undefined;
  const newestFirst = suitable.toSorted((a, b) => b.createdAt - a.createdAt);
  const image = newestFirst.find(isBooted) ?? newestFirst.find(isVersioned) ?? newestFirst[0];
  if (!image) return undefined;

  const version = imageFacts(image).talosVersion;
  const selector = LASTING_LABELS.filter((key) => image.labels[key])
    .map((key) => `${key}=${image.labels[key]}`)
    .join(",");
  const spec = { image: { [architecture]: selector }, version, extensions: [] };
  const chosen = chooseImage(catalog.images, spec, { name: "", architecture, diskGb: Infinity });
  return {
    image: "image" in chosen && chosen.image === image ? selector : String(image.id),
    version,
  };
}

function agree(a: string | undefined, b: string | undefined): boolean {
  return a === undefined || b === undefined || a === b;
}
