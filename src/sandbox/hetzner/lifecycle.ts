import type { CatalogueType, Location } from "./catalogue.js";
import { found, limitExceeded, Refusal } from "./refusal.js";
import {
  store,
  takeFault,
  type ActionFault,
  type ProjectState,
  type Resource,
  type SandboxAction,
  type SandboxServer,
} from "./state.js";

const MAX_ACTIONS_KEPT = 20_000;

/** The share of the boot time that a short action takes. */
export const SHORT = 0.1;

export interface Step {
  command: string;
  /** When it ends, as a share of the boot time. */
  share: number;
  /** It fails if this one does. */
  after?: SandboxAction;
  error?: SandboxAction["error"];
  onSuccess?: () => void;
  onError?: () => void;
}

export function blankServer(
  resource: Resource,
  type: CatalogueType,
  site: Location,
): SandboxServer {
  const { cores, memoryGb, diskGb, architecture } = type;
  return {
    ...resource,
    type,
    serverType: type.name,
    cores,
    memoryGb,
    diskGb,
    architecture,
    site,
    location: site.name,
    status: "initializing",
    image: undefined,
    talosVersion: undefined,
    userData: "",
    networks: [],
    firewallIds: [],
    sshKeyIds: [],
    placementGroup: undefined,
    publicIPv4: true,
    publicIPv6: true,
    protected: false,
    lockedUntil: 0,
    rescue: "off",
    actions: [],
  };
}

export function startAction(state: ProjectState, server: SandboxServer, step: Step): SandboxAction {
  const { command, after } = step;
  const action = store<SandboxAction>(state.actions, {
    id: state.nextId(),
    command,
    serverId: server.id,
    status: "running",
    startedAt: state.clock.now(),
  });
  server.actions.push(action);
  const [oldest = 0] = state.actions.size > MAX_ACTIONS_KEPT ? state.actions.keys() : [];
  state.actions.delete(oldest);

  const fault: ActionFault | undefined = takeFault(
    state.actionFaults,
    (f) => f.command === command,
  );
  if (fault && !fault.error) return action;
  state.after(Math.round(state.settings.bootMs * step.share), () => {
    if (action.status !== "running" || after?.status === "running") return;
    const error = fault?.error ?? step.error ?? after?.error;
    endAction(state, action, error);
    (error ? step.onError : step.onSuccess)?.();
    if (fault?.removesServer) removeServer(state, server);
  });
  return action;
}

function endAction(
  state: ProjectState,
  action: SandboxAction,
  error: SandboxAction["error"],
): void {
  action.status = error ? "error" : "success";
  action.finishedAt = state.clock.now();
  action.error = error;
}

export function isBusy(server: SandboxServer): boolean {
  return server.actions.some(({ status }) => status === "running");
}

export function boot(state: ProjectState, server: SandboxServer): void {
  if (server.status === "running") return;
  server.status = "running";
  server.rescue = server.rescue === "enabled" ? "booted" : "off";
  if (server.rescue === "off") state.announce(server, "booted");
}

export function halt(state: ProjectState, server: SandboxServer): void {
  const wasRunning = server.status === "running";
  server.status = "off";
  if (wasRunning) state.announce(server, "stopped");
}

export function removeServer(state: ProjectState, server: SandboxServer): void {
  if (!state.servers.delete(server.id)) return;
  for (const action of server.actions.filter(({ status }) => status === "running")) {
    endAction(state, action, { code: "canceled", message: "the server was deleted" });
  }
  const now = state.clock.now();
  const lagging = state.recentlyDeleted.filter(({ at }) => at > now - state.settings.listLagMs);
  state.recentlyDeleted = [...lagging, { server, at: now }];
  state.announce(server, "deleted");
}

/** Without a range, the server lands in the subnet that was made last. */
export function addressIn(
  state: ProjectState,
  server: SandboxServer,
  networkId: number,
  ipRange?: string,
): SandboxServer["networks"][number] {
  const network = found(state.networks.get(networkId), "network");
  const subnet = network.subnets.findLast((range) => range === (ipRange ?? range));
  if (!subnet || network.networkZone !== server.site.network_zone) {
    throw new Refusal("no_subnet_available");
  }
  const members = state.serversInNetwork(networkId);
  const taken = new Set(members.flatMap(({ networks }) => networks.map(({ ip }) => ip)));
  const [a, b, c = 0, d = 0] = subnet.split(/[./]/).map(Number);
  for (let host = c * 256 + d + 2; ; host++) {
    const ip = [a, b, Math.floor(host / 256), host % 256].join(".");
    if (!taken.has(ip)) return { id: networkId, subnet, ip };
  }
}

/** Throws at once, or returns a step that will fail, if the network is full. */
export function planAttachment(
  state: ProjectState,
  server: SandboxServer,
  networkId: number,
  ipRange?: string,
): Step {
  if (server.networks.some(({ id }) => id === networkId)) {
    throw new Refusal("server_already_attached");
  }
  const step = { command: "attach_to_network", share: SHORT };
  const { serversPerNetwork, fullNetworkFails } = state.settings;
  if (state.serversInNetwork(networkId).length >= serversPerNetwork) {
    const message = "network server limit exceeded";
    if (fullNetworkFails === "request") throw limitExceeded("servers_per_network", message);
    return { ...step, error: { code: "resource_limit_exceeded", message } };
  }
  server.networks.push(addressIn(state, server, networkId, ipRange));
  const onError = (): void => {
    server.networks = server.networks.filter(({ id }) => id !== networkId);
  };
  return { ...step, onError };
}
