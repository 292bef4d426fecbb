// What a CCM, Talos and the CSI driver write to a Node, as of Hetzner's CCM 1.35, Talos 1.12 to 1.14
// and CSI driver 2.22. Each returns a merge patch, or undefined if it has nothing to change.
import type { NodeObject } from "../../kubernetes/objects.js";
import { ccmZoneOf } from "../../model/locations.js";
import * as names from "../../model/names.js";
import type { Labels } from "../../model/node.js";
import type { Machine } from "../machine.js";
import { nodeMaySet, type Boot } from "./user-data.js";

export type Ccm = "hetzner" | "talos" | "none";

const BETA_INSTANCE_TYPE = "beta.kubernetes.io/instance-type";
const OWNED_LABELS = "talos.dev/owned-labels";
const BETA_TO_CURRENT = [
  [names.BETA_REGION_LABEL, names.REGION_LABEL],
  [names.BETA_ZONE_LABEL, names.ZONE_LABEL],
  [BETA_INSTANCE_TYPE, names.INSTANCE_TYPE_LABEL],
] as const;

export function cloudLabels(ccm: Ccm, machine: Pick<Machine, "location" | "serverType">): Labels {
  const { location, serverType } = machine;
  return {
    [names.REGION_LABEL]: location,
    [names.BETA_REGION_LABEL]: location,
    [names.ZONE_LABEL]: ccmZoneOf(location),
    [names.BETA_ZONE_LABEL]: ccmZoneOf(location),
    ...(ccm === "hetzner" && {
      [names.INSTANCE_TYPE_LABEL]: serverType,
      [BETA_INSTANCE_TYPE]: serverType,
      "instance.hetzner.cloud/provided-by": "cloud",
    }),
  };
}

/** One write sets the providerID, overwrites region and zone, and lifts the kubelet's taint. */
export function initialise(node: NodeObject, ccm: Ccm, machine: Machine): object | undefined {
  if (!isUninitialised(node)) return undefined;
  return {
    metadata: { labels: cloudLabels(ccm, machine) },
    spec: {
      providerID: node.spec?.providerID || `hcloud://${machine.id}`,
      taints: node.spec?.taints?.filter(({ key }) => key !== names.UNINITIALIZED_TAINT),
    },
  };
}

export function copyBetaLabels(node: NodeObject): object | undefined {
  const labels = node.metadata.labels ?? {};
  const differing = BETA_TO_CURRENT.filter(
    ([beta, current]) => beta in labels && labels[beta] !== labels[current],
  );
  if (differing.length === 0 || isUninitialised(node)) return undefined;
  const copies = differing.map(([beta, current]) => [current, labels[beta]] as const);
  return { metadata: { labels: Object.fromEntries(copies) } };
}

/** The driver's pod starts once a CCM has initialised the node. */
export function registerCsiDriver(node: NodeObject, { location }: Machine): object | undefined {
  if (isUninitialised(node) || node.metadata.labels?.[names.CSI_LOCATION_LABEL]) return undefined;
  return { metadata: { labels: { [names.CSI_LOCATION_LABEL]: location } } };
}

/** Talos keeps its own labels in place, but leaves alone one that another has set first. */
export function applyTalosLabels(node: NodeObject, { talos }: Boot): object | undefined {
  // It sends everything in one update, which NodeRestriction refuses whole.
  const present = node.spec?.taints ?? [];
  const changesTaints = talos.taints.some(
    ({ key, effect }) => !present.some((taint) => taint.key === key && taint.effect === effect),
  );
  if (changesTaints || !Object.keys(talos.labels).every(nodeMaySet)) return undefined;

  const labels = new Map(Object.entries(node.metadata.labels ?? {}));
  const owned = JSON.parse(node.metadata.annotations?.[OWNED_LABELS] ?? "[]") as string[];
  const ours = Object.entries(talos.labels).filter(
    ([key, value]) => owned.includes(key) || (labels.get(key) ?? value) === value,
  );
  const annotations = {
    ...talos.annotations,
    ...(ours.length > 0 && { [OWNED_LABELS]: JSON.stringify(ours.map(([key]) => key).sort()) }),
  };
  const settled =
    ours.every(([key, value]) => labels.get(key) === value) &&
    Object.entries(annotations).every(([key, value]) => node.metadata.annotations?.[key] === value);
  return settled ? undefined : { metadata: { labels: Object.fromEntries(ours), annotations } };
}

function isUninitialised(node: NodeObject): boolean {
  return node.spec?.taints?.some(({ key }) => key === names.UNINITIALIZED_TAINT) ?? false;
}
