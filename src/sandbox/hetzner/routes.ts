import { LOCATIONS, type CatalogueType } from "./catalogue.js";
import { checkNameFree } from "./create-server.js";
import * as payloads from "./payloads.js";
import { found, limitExceeded, Refusal } from "./refusal.js";
import * as bodies from "./route.js";
import { list, type Handler, type Listed, type Routes } from "./route.js";
import { SERVER_ROUTES } from "./server-routes.js";
import { store, type ProjectState } from "./state.js";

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
