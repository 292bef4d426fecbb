import type { Identity } from "../model/identity.js";
import { REGION_LABEL, TAG_PREFIX } from "../model/names.js";
import type { Node } from "../model/node.js";

interface PlacementEdit {
  nodeName: string;
  before: Identity;
  after: Identity;
}

/** What the edit has left without a home. `nodes` is the whole cluster after it. */
export function homelessAfter(
  { before, after }: PlacementEdit,
  nodes: readonly Node[],
  requiredTags: ReadonlySet<string>,
): string[] {
  const lost = (key: string): boolean =>
    before.labels[key] !== undefined &&
    before.labels[key] !== after.labels[key] &&
    !nodes.some(({ labels }) => labels[key] === before.labels[key]);
  const stuck = "workloads that need it keep running, but cannot restart until a node has it";
  // Without Geass's projects at hand, a compliance tag is the sign that one requires it.
  const tags = new Set([...requiredTags, ...complianceTagsOf(before)]);
  return [
    ...(lost(REGION_LABEL) ? [`Region ${before.labels[REGION_LABEL]}`] : []),
    ...[...tags].filter((tag) => lost(TAG_PREFIX + tag)).map((tag) => `The required tag ${tag}`),
  ].map((what) => `${what} has lost its last node; ${stuck}`);
}

/** These matter only if the node runs pods, which a taint does not move. */
export function complianceChanges({ nodeName, before, after }: PlacementEdit): string[] {
  const [was, is] = [complianceTagsOf(before), complianceTagsOf(after)];
  const begun = is.filter((tag) => !was.includes(tag));
  const ended = was.filter((tag) => !is.includes(tag));
  return [
    ...begun.map(
      (tag) =>
        `${tag} has become a compliance tag on ${nodeName}, whose pods stay; ` +
        `restart those of projects that do not require ${tag}`,
    ),
    ...ended.map(
      (tag) =>
        `${tag} has stopped being a compliance tag on ${nodeName}, whose pods stay; ` +
        "other workloads may now start beside them",
    ),
  ];
}

function complianceTagsOf({ taints }: Identity): string[] {
  return taints
    .filter(({ key, value }) => key.startsWith(TAG_PREFIX) && value === "compliance")
    .map(({ key }) => key.slice(TAG_PREFIX.length));
}
