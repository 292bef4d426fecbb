import type { z } from "zod";
import type { newServer } from "./bodies.js";
import { LOCATIONS, type CatalogueType, type Offering } from "./catalogue.js";
import {
  blankServer,
  boot,
  halt,
  planAttachment,
  SHORT,
  startAction,
  type Step,
} from "./lifecycle.js";
import { invalidField, limitExceeded, Refusal } from "./refusal.js";
import {
  store,
  type ProjectState,
  type Quota,
  type SandboxImage,
  type SandboxServer,
} from "./state.js";

type Order = z.infer<typeof newServer>;

const MAX_GROUP_SIZE = 10;

const QUOTAS: [keyof Quota, label: string, use: (server: SandboxServer) => number][] = [
  ["servers", "server", () => 1],
  ["sharedCores", "shared core", ({ type }) => (type.dedicated ? 0 : type.cores)],
  ["dedicatedCores", "dedicated core", ({ type }) => (type.dedicated ? type.cores : 0)],
  ["primaryIps", "Primary IP", (server) => Number(server.publicIPv4) + Number(server.publicIPv6)],
];

/** POST /servers. Nothing changes unless every check passes. */
export function createServer(state: ProjectState, order: Order): SandboxServer {
  const server = assemble(state, order);
  checkNameFree(state.servers.values(), server.name, "server name is already used");
  const offering = offeringFor(state, server);
  checkFit(state, server, order);
  checkQuota(state, server);
  if (offering.stock <= 0) throw new Refusal("resource_unavailable");
  const attachments = order.networks.map((id) => planAttachment(state, server, id));

  offering.stock--;
  store(state.servers, server);
  startActions(state, server, attachments, order.start_after_create);
  state.announce(server, "created");
  return server;
}

export function checkNameFree(
  all: Iterable<{ name: string }>,
  name: string,
  message?: string,
): void {
  for (const resource of all) {
    if (resource.name !== name) continue;
    throw new Refusal("uniqueness_error", message, { fields: [{ name: "name" }] });
  }
}

function assemble(state: ProjectState, order: Order): SandboxServer {
  const listed = state.types.filter(({ retired }) => !retired);
  const type = pick(listed, order.server_type, "server_type");
  const site = pick(LOCATIONS, order.location, "location");
  const image = imageFor(state, type, order.image);
  const group = order.placement_group;
  return {
    ...blankServer(state.newResource(order.name, order.labels), type, site),
    image,
    talosVersion: image.talosVersion,
    userData: order.user_data,
    firewallIds: order.firewalls.map(
      ({ firewall }) => pick(state.firewalls.values(), firewall, "firewalls").id,
    ),
    sshKeyIds: order.ssh_keys.map((key) => pick(state.sshKeys.values(), key, "ssh_keys").id),
    placementGroup: group
      ? pick(state.placementGroups.values(), group, "placement_group")
      : undefined,
    publicIPv4: order.public_net.enable_ipv4,
    publicIPv6: order.public_net.enable_ipv6,
  };
}

export function imageFor(
  state: ProjectState,
  type: CatalogueType,
  idOrName: number | string,
): SandboxImage {
  const bootable = [...state.images.values()].filter(
    ({ architecture, status }) => architecture === type.architecture && status === "available",
  );
  const image = pick(bootable, idOrName, "image");
  if (image.diskGb <= type.diskGb) return image;
  throw new Refusal("invalid_input", "image disk is bigger than server type disk");
}

function pick<T extends { id: number; name: string }>(
  all: Iterable<T>,
  idOrName: number | string,
  field: string,
): T {
  const wanted = String(idOrName);
  const match = [...all].find(({ id, name }) => String(id) === wanted || (name && name === wanted));
  if (!match) throw invalidField(field, `${wanted} was not found, or does not suit this server`);
  return match;
}

function offeringFor(state: ProjectState, { type, site }: SandboxServer): Offering {
  const offering = type.offerings.find(({ location }) => location === site);
  if (!offering || (offering.deprecation?.unavailableAfter ?? Infinity) <= state.clock.now()) {
    throw new Refusal("invalid_input", "unsupported location for server type");
  }
  return offering;
}

function checkFit(state: ProjectState, server: SandboxServer, order: Order): void {
  const connected = server.publicIPv4 || server.publicIPv6 || order.networks.length > 0;
  if (order.start_after_create && !connected) {
    throw invalidField("public_net", "a server with no network interface cannot start");
  }
  const group = server.placementGroup;
  if (group && state.serversInGroup(group.id).length >= MAX_GROUP_SIZE) {
    throw new Refusal(
      "placement_group_member_limit_reached",
      `placement group with ID ${group.id} contains already ${MAX_GROUP_SIZE} servers`,
    );
  }
}

function checkQuota(state: ProjectState, server: SandboxServer): void {
  for (const [key, label, use] of QUOTAS) {
    const limit = state.settings.quota[key];
    if (limit === undefined || use(server) === 0) continue;
    const used = [...state.servers.values(), server].reduce((sum, it) => sum + use(it), 0);
    const name = `${label.toLowerCase().replace(" ", "_")}_limit`;
    if (used > limit) throw limitExceeded(name, `${label} limit exceeded`);
  }
}

function startActions(
  state: ProjectState,
  server: SandboxServer,
  attachments: Step[],
  start: boolean,
): void {
  // A server whose actions fail stays, switched off and billed.
  const stayOff = (): void => halt(state, server);
  let after = startAction(state, server, {
    command: "create_server",
    share: 1 - 2 * SHORT,
    onSuccess: () => (server.status = start ? "starting" : "off"),
    onError: stayOff,
  });
  for (const step of attachments) {
    after = startAction(state, server, { ...step, share: 1 - SHORT, after });
  }
  if (server.firewallIds.length > 0) {
    startAction(state, server, { command: "apply_firewall", share: SHORT });
  }
  if (!start) return;
  const onSuccess = (): void => boot(state, server);
  startAction(state, server, {
    command: "start_server",
    share: 1,
    after,
    onSuccess,
    onError: stayOff,
  });
}
