import type { Config, ConfigSource, Pool } from "../config/model.js";
import type { Architecture } from "../hetzner/resources.js";
import { labelsMatching } from "../hetzner/selector.js";
import type { Imager } from "../images/imager.js";
import type { KubeApi } from "../kubernetes/api.js";
import { networkZoneOf } from "../model/locations.js";
import type { Scope } from "../runtime/loop.js";
import { joinMachines, type SandboxNodes } from "../sandbox/cluster/join.js";
import { MemoryApi } from "../sandbox/cluster/memory-api.js";
import { listenProject } from "../sandbox/hetzner/listen.js";
import { SandboxProject } from "../sandbox/hetzner/project.js";
import { SCHEMATIC_LABEL, TALOS_LABEL } from "../talos/snapshots.js";
import { SECOND } from "../units/duration.js";
import type { Backends } from "./service.js";

/** New enough for any kubelet that Talos can run. */
const API_SERVER_VERSION = "v1.37.0";

/** The sandbox has no disks. It takes a snapshot's labels for what was written. */
export const SANDBOX_IMAGER: Imager = {
  prepare: async () => ({ publicKey: "ssh-ed25519 AAAA sandbox", writeTo: async () => {} }),
};

export interface Sandbox extends Backends {
  project: SandboxProject;
  nodes: SandboxNodes;
}

/** A simulated project on loopback, whose servers join `kube` or else a cluster in memory. */
export async function startSandbox(
  config: ConfigSource,
  scope: Scope,
  { kube, bootMs = 3 * SECOND }: { kube?: KubeApi; bootMs?: number } = {},
): Promise<Sandbox> {
  const { clock, log, signal } = scope;
  const project = new SandboxProject({ clock, bootMs });
  const seedProject = seederOf(project);
  seedProject(config.current);
  config.onChange(() => seedProject(config.current));
  const listening = await listenProject(project);
  signal.addEventListener("abort", () => void listening.close());
  const { endpoint } = listening;
  log.info({ endpoint }, "using the sandbox: no server is real, and nothing is billed");

  const api = kube ?? new MemoryApi({ clock, version: API_SERVER_VERSION });
  const nodes = joinMachines(project, api, { ...scope, ccm: "hetzner", joinMs: bootMs / 3 });
  const hetzner = { endpoint, token: () => project.token };
  return { project, nodes, kube: api, hetzner, imager: SANDBOX_IMAGER };
}

/** Gives the project every snapshot, network, firewall and key that a config names, once each. */
export function seederOf(project: SandboxProject): (config: Config) => void {
  const made = new Set<string>();
  const isNew = (...key: unknown[]): boolean =>
    !made.has(JSON.stringify(key)) && made.add(JSON.stringify(key)).size > 0;
  const subnets = new Map<string, string[]>();

  function seedProject(pool: Pool): void {
    for (const architecture of ["amd64", "arm64"] as const) {
      const snapshot = snapshotFor(pool, architecture);
      if (isNew(snapshot.id ?? snapshot)) project.addSnapshot(snapshot);
    }
    const { network, subnet, firewalls, sshKeys } = pool.hetzner;
    for (const name of firewalls) if (isNew("firewall", name)) project.addFirewall(name);
    for (const name of sshKeys) if (isNew("key", name)) project.addSshKey(name);
    if (network === undefined) return;
    const ranges = subnets.get(network) ?? ["10.0.1.0/24"];
    subnets.set(network, ranges);
    if (subnet !== undefined && !ranges.includes(subnet)) ranges.push(subnet);
    const networkZone = networkZoneOf(pool.offerings[0].location) ?? "eu-central";
    if (isNew("network", network)) project.addNetwork(network, { subnets: ranges, networkZone });
  }
  return (config) => config.pools.forEach(seedProject);
}

function snapshotFor(
  { talos }: Pool,
  architecture: Architecture,
): { architecture: Architecture; labels: Record<string, string>; id?: number } {
  const image = talos.image[architecture] ?? "";
  const labels = {
    ...(talos.version && { [TALOS_LABEL]: talos.version }),
    ...(talos.schematicId && { [SCHEMATIC_LABEL]: talos.schematicId.slice(0, 32) }),
  };
  if (/^\d+$/.test(image)) return { architecture, labels, id: Number(image) };
  return { architecture, labels: { ...labelsMatching(image), ...labels } };
}
