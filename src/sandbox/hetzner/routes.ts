import * as bodies from "./bodies.js";
import { LOCATIONS, type CatalogueType } from "./catalogue.js";
import { checkNameFree, createServer, imageFor } from "./create-server.js";
import {
  boot,
  halt,
  isBusy,
  planAttachment,
  removeServer,
  SHORT,
  startAction,
  type Step,
} from "./lifecycle.js";
import * as payloads from "./payloads.js";
import { found, invalidField, limitExceeded, Refusal } from "./refusal.js";
import { list, type ApiRequest, type Handler, type Listed, type Routes } from "./route.js";
import { versionInLabels } from "./seeds.js";
import { store, type ProjectState, type SandboxImage, type SandboxServer } from "./state.js";

const ROOT_PASSWORD = "sandbox-root-password";
const MAX_ACTION_IDS = 25;

const SERVER_ROUTES: Routes = {
  "GET /servers": list("servers", listedServers, payloads.server),
  "GET /servers/{id}": (state, { id }) => ({ server: payloads.server(serverOf(state, id), state) }),

  "POST /servers"(state, { body }) {
    const server = createServer(state, bodies.read(bodies.newServer, body));
    const [action, ...next_actions] = server.actions.map(payloads.action);
    const root_password = server.sshKeyIds.length > 0 ? null : ROOT_PASSWORD;
    return { server: payloads.server(server, state), action, next_actions, root_password };
  },

  "PUT /servers/{id}"(state, { id, body }) {
    const server = serverOf(state, id);
    const { name = server.name, labels = server.labels } = bodies.read(bodies.serverUpdate, body);
    return { server: payloads.server(Object.assign(server, { name, labels }), state) };
  },

  "DELETE /servers/{id}"(state, { id }) {
    const server = serverOf(state, id, state.settings.locksDeletes ? "idle" : "unlocked");
    if (server.protected) throw new Refusal("protected");
    removeServer(state, server);
    const action = startAction(state, server, { command: "delete_server", share: SHORT });
    return { action: payloads.action(action) };
  },

  "POST /servers/{id}/actions/poweron": serverAction((state, server) => {
    if (!server.publicIPv4 && !server.publicIPv6 && server.networks.length === 0) {
      throw new Refusal("invalid_input", "a server with no network interface cannot start");
    }
    return { command: "start_server", share: SHORT, onSuccess: () => boot(state, server) };
  }),

  "POST /servers/{id}/actions/poweroff": serverAction((state, server) => ({
    command: "stop_server",
    share: SHORT,
    onSuccess: () => halt(state, server),
  })),

  "POST /servers/{id}/actions/rebuild": serverAction(
    (state, server, { body }) => {
      const request = bodies.read(bodies.rebuild, body);
      const image = imageFor(state, server.type, request.image);
      if (server.protected) throw new Refusal("protected");
      // Hetzner's API of July 2026 does not say whether a server that was off is started. Here it is not.
      const wasRunning = server.status === "running";
      halt(state, server);
      function onSuccess(): void {
        const userData = request.user_data ?? server.userData;
        Object.assign(server, { image, talosVersion: image.talosVersion, userData });
        if (wasRunning) boot(state, server);
      }
      return { command: "rebuild_server", share: 1, onSuccess };
    },
    { root_password: ROOT_PASSWORD },
  ),

  "POST /servers/{id}/actions/attach_to_network": serverAction((state, server, { body }) => {
    const { network, ip_range } = bodies.read(bodies.attachment, body);
    return planAttachment(state, server, network, ip_range);
  }),

  "POST /servers/{id}/actions/enable_rescue": serverAction(
    (state, server, { body }) => {
      for (const key of bodies.read(bodies.rescue, body).ssh_keys)
        found(state.sshKeys.get(key), "SSH key");
      return {
        command: "enable_rescue",
        share: SHORT,
        onSuccess: () => (server.rescue = "enabled"),
      };
    },
    { root_password: ROOT_PASSWORD },
  ),

  "POST /servers/{id}/actions/create_image"(state, { id, body }) {
    const server = serverOf(state, id, "idle");
    const { description, labels } = bodies.read(bodies.newImage, body);
    const image = store<SandboxImage>(state.images, {
      ...state.newResource("", labels),
      type: "snapshot",
      status: "creating",
      description,
      architecture: server.architecture,
      diskGb: server.diskGb,
      // The sandbox has no disks, so it believes the labels about what the rescue system wrote.
      talosVersion: server.rescue === "booted" ? versionInLabels(labels) : server.talosVersion,
      source: { id, name: server.name },
    });
    const action = startAction(state, server, {
      command: "create_image",
      share: 1,
      onSuccess: () => (image.status = "available"),
      onError: () => state.images.delete(image.id),
    });
    return { image: payloads.image(image), action: payloads.action(action) };
  },

  "GET /servers/{id}/actions": list(
    "actions",
    (state, { id }) => serverOf(state, id).actions,
    payloads.action,
  ),

  "GET /actions/{id}": (state, { id }) => ({
    action: payloads.action(found(state.actions.get(id), "action")),
  }),

  "GET /actions"(state, { query }) {
    const ids = query.getAll("id").slice(0, MAX_ACTION_IDS);
    if (ids.length === 0) throw invalidField("id", "is required");
    return {
      actions: ids.flatMap((id) => state.actions.get(Number(id)) ?? []).map(payloads.action),
    };
  },
};

function serverOf(state: ProjectState, id: number, mustBe?: "unlocked" | "idle"): SandboxServer {
  const server = found(state.servers.get(id), "server");
  const locked = server.lockedUntil > state.clock.now() || (mustBe === "idle" && isBusy(server));
  if (mustBe && locked) throw new Refusal("locked");
  return server;
}

function serverAction(
  plan: (state: ProjectState, server: SandboxServer, request: ApiRequest) => Step,
  extra: object = {},
): Handler {
  return (state, request) => {
    const server = serverOf(state, request.id, "idle");
    const action = startAction(state, server, plan(state, server, request));
    return { action: payloads.action(action), ...extra };
  };
}

function listedServers(state: ProjectState): SandboxServer[] {
  const asOf = state.clock.now() - state.settings.listLagMs;
  const lingering = state.recentlyDeleted.filter(({ at }) => at > asOf).map(({ server }) => server);
  return [...state.servers.values(), ...lingering].filter(
    ({ id, createdAt }) => createdAt <= asOf && !state.hiddenServerIds.has(id),
  );
}

const MAX_PLACEMENT_GROUPS = 50;

export const ROUTES: Routes = {
  ...SERVER_ROUTES,
  ...readable("server_type", listedTypes, payloads.serverType),
  ...readable(
    "location",
    () => LOCATIONS,
    (location) => location,
  ),
  ...readable("image", (state) => state.images.values(), payloads.image),
  ...readable("network", (state) => state.networks.values(), payloads.network),
  ...readable("firewall", (state) => state.firewalls.values(), payloads.firewall),
  ...readable("ssh_key", (state) => state.sshKeys.values(), payloads.sshKey),
  ...readable(
    "placement_group",
    (state) => state.placementGroups.values(),
    payloads.placementGroup,
  ),

  "GET /pricing": (state) => ({ pricing: payloads.pricing(listedTypes(state)) }),

  "GET /datacenters"() {
    throw new Refusal("deprecated_api_endpoint");
  },

  "POST /ssh_keys"(state, { body }) {
    const { name, public_key, labels } = bodies.read(bodies.newSshKey, body);
    checkNameFree(state.sshKeys.values(), name);
    const key = store(state.sshKeys, { ...state.newResource(name, labels), publicKey: public_key });
    return { ssh_key: payloads.sshKey(key) };
  },

  "POST /placement_groups"(state, { body }) {
    const { name, labels } = bodies.read(bodies.newGroup, body);
    checkNameFree(state.placementGroups.values(), name);
    if (state.placementGroups.size >= MAX_PLACEMENT_GROUPS) {
      throw limitExceeded("placement_group_limit", "placement group limit exceeded");
    }
    const group = store(state.placementGroups, state.newResource(name, labels));
    return { placement_group: payloads.placementGroup(group, state), action: null };
  },

  "DELETE /images/{id}": deletes("image", (state) => state.images),
  "DELETE /ssh_keys/{id}": deletes("SSH key", (state) => state.sshKeys),
  "DELETE /placement_groups/{id}"(state, request) {
    for (const server of state.serversInGroup(request.id)) server.placementGroup = undefined;
    return deletes("placement group", () => state.placementGroups)(state, request);
  },
};

function listedTypes(state: ProjectState): CatalogueType[] {
  return state.types.filter(({ retired }) => !retired);
}

function readable<T extends Listed>(
  kind: string,
  all: (state: ProjectState) => Iterable<T>,
  payload: (item: T, state: ProjectState) => object,
): Routes {
  return {
    [`GET /${kind}s`]: list(`${kind}s`, all, payload),
    [`GET /${kind}s/{id}`](state, request) {
      const item = [...all(state)].find(({ id }) => id === request.id);
      return { [kind]: payload(found(item, kind), state) };
    },
  };
}

function deletes(kind: string, from: (state: ProjectState) => Map<number, unknown>): Handler {
  return (state, { id }) => {
    found(from(state).get(id), kind);
    from(state).delete(id);
    return undefined;
  };
}
