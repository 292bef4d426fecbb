import type { Config, Pool } from "../config/model.js";
import { recycleOf } from "../config/recycle.js";
import { isUnderWay } from "../disruption/command.js";
import { statedRecordOf, whyOutdated } from "../disruption/methods/drift.js";
import { adoptionLabels } from "../fleet/billing.js";
import { detailsOfServer } from "../fleet/instance.js";
import { hasJoined } from "../fleet/member.js";
import { snapshotOf, type Readings } from "../fleet/readings.js";
import { serverFactsOf, serverLabels } from "../fleet/server-labels.js";
import type { Snapshot } from "../fleet/snapshot.js";
import type { HetznerApi } from "../hetzner/api.js";
import type { Server } from "../hetzner/resources.js";
import { sameOffering } from "../model/ids.js";
import * as names from "../model/names.js";
import { nodeOfServer } from "../model/node-match.js";
import { taintId, type Labels, type Node } from "../model/node.js";
import { followsPattern, IN_TREE_SERVER_NAME } from "../model/server-name.js";
import type { BuildRecord } from "../model/server.js";
import { networkDigestOf, resolveAttachments } from "../offerings/attachments.js";
import type { Offering } from "../offerings/offering.js";
import { imageFacts, talosVersionOf } from "../talos/snapshots.js";
import { parseVersion } from "../units/version.js";

/** A Snapshot, with every server of the project. */
type Project = Snapshot & Pick<Readings, "servers">;

/** What is to happen to one server. */
interface Handover {
  id: number;
  name: string;
  pool: string;
  /** The labels that replace any of ours. Undefined leaves the server alone. */
  labels?: Labels;
  outcome: string;
}

/**
 * One entry for each server of a node group that is not ours yet. A server of a pool that the config
 * lacks would be drained and deleted, so it is taken only with `unlisted`.
 */
export function adoptionsOf(readings: Readings, { unlisted }: { unlisted: boolean }): Handover[] {
  const { servers, nodes } = readings;
  const project = { ...snapshotOf(readings), servers };
  const { config, owner } = project;
  const planned = servers.flatMap((server): Handover[] => {
    const group = server.labels[names.NODE_GROUP_LABEL];
    if (!group || serverFactsOf(owner, server) || server.status === "deleting") return [];
    // The in-tree provider (August 2026) keeps the case of a pool's name, and our config does not.
    const about = { id: server.id, name: server.name, pool: group.toLowerCase() };
    const leave = (why: string): Handover[] => [{ ...about, outcome: `left alone: ${why}` }];
    const node = nodeOfServer(server, nodes);
    if (!node) return leave("it has no Node in this cluster");
    if (names.CONTROL_PLANE_LABEL in node.labels) return leave("it is a control-plane node");
    const pool = config.pools.find(({ name }) => name === about.pool);
    if (pool) return [{ ...about, ...adoptionOf(project, { server, node, pool }) }];
    const why = "its pool is not in the config";
    if (!unlisted) return leave(`${why}; add it, or pass --unlisted to have the server removed`);
    const labels = serverLabels(owner, { pool: about.pool, record: {}, price: undefined });
    return [{ ...about, labels, outcome: `drained and deleted after 10 minutes: ${why}` }];
  });
  return planned
    .map((it) => ({ ...it, labels: it.labels && { ...it.labels, ...adoptionLabels(project.at) } }))
    .map((it) => withSurplus(it, planned, project));
}

interface Candidate {
  server: Server;
  node: Node;
  pool: Pool;
}

function adoptionOf(project: Project, candidate: Candidate): Pick<Handover, "labels" | "outcome"> {
  const { config, owner, offerings, catalog, at: now } = project;
  const { server, node, pool } = candidate;
  const key = { serverType: server.serverType.name, location: server.location };
  const offering = offerings.find((it) => it.pool === pool.name && sameOffering(it, key));
  const record = recordOf(project, candidate, offering);
  const facts = { pool: pool.name, record, price: undefined };
  const details = detailsOfServer(server, facts, catalog, now);
  const state = { phase: "made", claimed: false, joined: true } as const;
  const instance = { ...details, ...state, name: server.name, pool: pool.name, server };
  const { maxAgeMs, enabled } = recycleOf(config, pool);
  const why = whyOutdated({ instance, node, joined: true }, offering, { maxAgeMs, now });

  const outcomes: string[] = [];
  if (!hasJoined(node)) outcomes.push("removed unless its Node becomes Ready first");
  else if (!why) outcomes.push("kept");
  else outcomes.push(`replaced${enabled ? "" : " once recycle.enabled is true"}: ${why}`);
  const { taints } = offering?.identity ?? pool;
  const gained = taints.map(taintId).filter((id) => !node.taints.map(taintId).includes(id));
  if (gained.length > 0) outcomes.push(`its Node is tainted with ${gained.join(", ")}`);
  return { labels: serverLabels(owner, instance), outcome: outcomes.join("; ") };
}

/**
 * The Node tells the versions. Hetzner's API of July 2026 returns no user data, so the rest is taken
 * to be what the pool has now: nothing is replaced on a guess, and the next change still shows as one.
 */
function recordOf(
  { catalog }: Project,
  { server, node, pool }: Candidate,
  offering: Offering | undefined,
): BuildRecord {
  const current = { ...offering?.record, ...statedRecordOf(pool) };
  const image = catalog.images.find(({ id }) => id === server.imageId);
  const attachments = resolveAttachments(pool.hetzner, server.location, catalog);
  return {
    talos: talosVersionOf(node),
    schematic: (image && imageFacts(image).schematic) ?? current.schematic,
    image: image ? String(image.id) : current.image,
    kubernetes: parseVersion(node.kubeletVersion),
    config: current.config,
    network: "problem" in attachments ? undefined : networkDigestOf(attachments),
  };
}

function withSurplus(handover: Handover, all: readonly Handover[], project: Project): Handover {
  const { pools, owner, servers } = project;
  const pool = pools.get(handover.pool);
  if (!pool || !handover.labels) return handover;
  const size =
    servers.filter((server) => serverFactsOf(owner, server)?.pool === pool.name).length +
    all.filter((other) => other.labels && other.pool === pool.name).length;
  if (size <= pool.max) return handover;
  const surplus = `${size - pool.max} of the pool's ${size} will be drained, as its max is ${pool.max}`;
  return { ...handover, outcome: `${handover.outcome}; but ${surplus}` };
}

/** One warning for each pool whose next servers would be named unlike those that it adopts. */
export function renamingsAmong(
  handovers: readonly Handover[],
  { cluster, pools }: Config,
): string[] {
  return pools.flatMap(({ name: pool, hetzner: { serverName } }) => {
    const follows = (name: string, pattern: string): boolean =>
      followsPattern(name, pattern, { cluster, pool });
    const odd = handovers.find(
      (it) => it.labels && it.pool === pool && !follows(it.name, serverName),
    );
    if (!odd) return [];
    const remedy = follows(odd.name, IN_TREE_SERVER_NAME) ? ` to "${IN_TREE_SERVER_NAME}"` : "";
    return (
      `new servers of ${pool} will be named ${serverName}, unlike ${odd.name}; if anything matches ` +
      `on names, set hetzner.serverName${remedy}`
    );
  });
}

/** The way back: each of our servers keeps only the label that the in-tree provider knows it by. */
export function releasesOf(readings: Readings): Handover[] {
  const { servers, nodes } = readings;
  const { owner } = snapshotOf(readings);
  return servers.flatMap((server) => {
    const pool = serverFactsOf(owner, server)?.pool;
    if (pool === undefined) return [];
    const about = { id: server.id, name: server.name, pool };
    const node = nodeOfServer(server, nodes);
    const leave = (why: string): Handover => ({
      ...about,
      outcome: `left alone: ${why}; run the provider until that is over`,
    });
    if (!node || !hasJoined(node)) return leave("it has not joined");
    if (isUnderWay(node) || names.HOLD_ANNOTATION in node.annotations) {
      return leave("it is being replaced, or is held back from scale-down");
    }
    return { ...about, labels: { [names.NODE_GROUP_LABEL]: pool }, outcome: "handed back" };
  });
}

/** `PUT /servers/{id}` replaces the whole label map, so the others are read at the last moment. */
export async function relabel(hetzner: HetznerApi, { id, labels }: Handover): Promise<void> {
  const server = await hetzner.getServer(id);
  if (!server) throw new Error("it is gone");
  const others = Object.entries(server.labels).filter(
    ([key]) => !key.startsWith(`${names.OUR_DOMAIN}/`),
  );
  await hetzner.relabelServer(id, { ...Object.fromEntries(others), ...labels });
}
