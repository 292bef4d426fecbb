import { parseVersion } from "../../units/version.js";
import { LOCATIONS, type CatalogueType } from "./catalogue.js";
import { addressIn, blankServer } from "./lifecycle.js";
import { found } from "./refusal.js";
import {
  store,
  type Labels,
  type ProjectState,
  type SandboxImage,
  type SandboxServer,
} from "./state.js";

// What a project holds before anyone calls its API. Seeding ignores stock and quotas.

const DEFAULT_TALOS_VERSION = "v1.12.6";

type ServerFields = "name" | "serverType" | "location" | "labels" | "status" | "userData";
type MoreServerFields = "createdAt" | "protected" | "publicIPv4" | "talosVersion";

export interface ServerSeed extends Partial<Pick<SandboxServer, ServerFields | MoreServerFields>> {
  imageId?: number;
  networkIds?: readonly number[];
  placementGroupId?: number;
}

export type SnapshotSeed = Partial<Omit<SandboxImage, "name" | "type">>;

export function typeNamed(state: ProjectState, name: string): CatalogueType {
  return found(
    state.types.find((type) => type.name === name),
    `server type ${name}`,
  );
}

export function seedServer(state: ProjectState, seed: ServerSeed): SandboxServer {
  const {
    serverType = "cx23",
    location = "fsn1",
    imageId,
    networkIds = [],
    placementGroupId,
  } = seed;
  const site = found(
    LOCATIONS.find(({ name }) => name === location),
    `location ${location}`,
  );
  const resource = state.newResource(seed.name ?? `server-${state.nextId()}`, seed.labels);
  const image = state.images.get(imageId ?? 0);
  const server: SandboxServer = {
    ...blankServer(resource, typeNamed(state, serverType), site),
    createdAt: seed.createdAt ?? resource.createdAt,
    status: seed.status ?? "running",
    userData: seed.userData ?? "",
    protected: seed.protected ?? false,
    publicIPv4: seed.publicIPv4 ?? true,
    image,
    talosVersion: seed.talosVersion ?? image?.talosVersion,
    placementGroup: state.placementGroups.get(placementGroupId ?? 0),
  };
  server.networks = networkIds.map((id) => addressIn(state, server, id));
  store(state.servers, server);
  state.announce(server, "created");
  if (server.status === "running" && server.userData) state.announce(server, "booted");
  return server;
}

export function seedSnapshot(state: ProjectState, seed: SnapshotSeed): SandboxImage {
  const labels = seed.labels ?? { os: "talos" };
  return store<SandboxImage>(state.images, {
    ...state.newResource("", labels),
    type: "snapshot",
    status: "available",
    description: "Talos",
    architecture: "amd64",
    diskGb: 40,
    talosVersion: versionInLabels(labels) ?? DEFAULT_TALOS_VERSION,
    ...seed,
  });
}

export function seedSystemImages(state: ProjectState): void {
  for (const architecture of ["amd64", "arm64"] as const) {
    store<SandboxImage>(state.images, {
      ...state.newResource("ubuntu-24.04"),
      type: "system",
      status: "available",
      description: "Ubuntu 24.04",
      architecture,
      diskGb: 5,
      talosVersion: undefined,
    });
  }
}

export function versionInLabels(labels: Labels): string | undefined {
  return Object.entries(labels)
    .filter(([key]) => /talos|^version$/.test(key))
    .map(([, value]) => parseVersion(value))
    .find(Boolean);
}
