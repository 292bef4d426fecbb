// The planner's input, made from a few words. Only the catalog comes from the sandbox.
import { changeTo } from "../../src/disruption/command.js";
import { NO_SAVINGS } from "../../src/disruption/savings/move.js";
import { detailsOfOrder } from "../../src/fleet/instance.js";
import { healthyNodesOf, JOINED_ANNOTATION } from "../../src/fleet/member.js";
import { buildSnapshot } from "../../src/fleet/snapshot.js";
import { nodeOf } from "../../src/kubernetes/nodes.js";
import { podOf } from "../../src/kubernetes/pods.js";
import { CSI_LOCATION_LABEL } from "../../src/model/names.js";
import { resolveOfferings } from "../../src/offerings/offering.js";
import { stateIn } from "../../src/state/store.js";
import { HOUR } from "../../src/units/duration.js";
import { node as nodeObject, pod } from "../support/cluster.js";
import { configOf } from "../support/config.js";
import { NEW, OLD } from "../support/rollout.js";
import { pool, startWorld } from "../support/world.js";

const world = await startWorld({ talos: { version: NEW }, pools: [pool()] });
const { catalog, owner, at, offerings } = world.fleet.snapshot();
const details = detailsOfOrder(offerings[0]);
world.process.kill();

export const NOW = at;

function nodeNamed(name, { annotations = {}, progress, ...more } = {}) {
  const plain = {
    ...nodeOf(nodeObject(name, { labels: { [CSI_LOCATION_LABEL]: "fsn1" } })),
    annotations: annotations ? { [JOINED_ANNOTATION]: "", ...annotations } : {},
    readyChangedAt: NOW - HOUR,
    ...more,
  };
  if (!progress) return plain;
  const change = changeTo(plain, { since: NOW, began: NOW, keepThree: true, ...progress });
  const stored = Object.entries(change.annotations).filter(([, value]) => value !== null);
  return {
    ...plain,
    annotations: { ...plain.annotations, ...Object.fromEntries(stored) },
    labels: { ...plain.labels, ...change.labels },
    cordoned: change.cordoned ?? plain.cordoned,
  };
}

/**
 * `servers` is by name. Each is an hour old, of the current version unless it is `old`, and has a Ready
 * Node unless `node` says otherwise or is false.
 */
export function inputWith(servers, { document = {}, settings = {}, statics = 3, ...more } = {}) {
  const config = configOf({ talos: { version: NEW }, pools: [pool(settings)], ...document });
  const entries = Object.entries(servers);
  const instances = entries.map(([name, { old, ageMs = HOUR, node, ...fields }], id) => ({
    ...details,
    name,
    pool: "workers",
    phase: "made",
    server: { id, name, createdAt: NOW - ageMs },
    record: { ...details.record, ...(old && { talos: OLD }) },
    joined: node !== false,
    ...fields,
  }));
  const all = [
    ...entries.flatMap(([name, { node }]) => (node === false ? [] : nodeNamed(name, node))),
    ...Array.from({ length: statics }, (_, index) => nodeNamed(`static-${index}`, { labels: {} })),
  ];
  const nodes = new Map(all.map((node) => [node.name, node]));
  const known = { at: NOW, config, owner, catalog, nodes, state: stateIn({}), instances };
  const quiet = { others: [], slots: [], failures: [], refusals: [], standstill: more.standstill };
  return {
    snapshot: buildSnapshot({
      ...known,
      ...quiet,
      offerings: resolveOfferings({ ...known, now: NOW }),
    }),
    healthy: healthyNodesOf(nodes),
    paused: false,
    savings: NO_SAVINGS,
    apiServerVersion: "v1.34.3",
    withVolumes: new Set(),
    stranded: [],
    shrinking: {},
    startingSince: new Map(entries.map(([name]) => [name, NOW - HOUR])),
    deletingSince: new Map(),
    buildProblems: [],
    ...more,
  };
}

export function podWith({ kind = "ReplicaSet", ...options } = {}) {
  const owner = { kind, name: "web", uid: "web" };
  return { ...podOf(pod("web", { owner, ...options })), ready: true };
}
