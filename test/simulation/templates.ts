// Promise 5: a template is the truth, and no pod lands on a node before that is so.
import type { Run } from "./run.js";
import { POOL } from "./truth.js";

const HOSTNAME = "kubernetes.io/hostname";
/** Memory and disk are estimated until a node of the type has reported them. */
const ESTIMATED = ["memoryBytes", "storageBytes"];
const LOWEST_ESTIMATE = 0.85;
const LOWEST_LEARNED = 0.9999;

export function watchLandings({ world, require }: Run) {
  world.api.onWrite(({ resource, before, after }) => {
    if (resource !== "pods" || before?.spec.nodeName || !after?.spec.nodeName) return;
    const { name, labels, taints } = world.node(after.spec.nodeName);
    if (labels[POOL] !== "placed") return;
    const isPlaced =
      "failure-domain.beta.kubernetes.io/region" in labels &&
      labels["topology.kubernetes.io/region"] === "eu" &&
      taints.some(({ key }) => key === "dedicated");
    require(isPlaced, `5: a pod landed on ${name} before it was placed`);
  });
}

/** A schedule never edits the worker config, so this holds for outdated nodes too. */
export function checkSizes({ world, require }: Run, provider) {
  for (const node of world.poolNodes()) {
    const template = provider.groupOf(node)?.template;
    const wrong = template && wrongSizeIn(template, node, LOWEST_ESTIMATE);
    require(!wrong, `5: ${node.name} and its template differ in ${wrong}`);
  }
}

/** For a fleet at rest, in which sizes have been learned and every change has reached the Nodes. */
export function differenceFrom(template, node): string | undefined {
  const traitsOf = ({ labels, taints }) => [
    ...Object.entries({ ...labels, [HOSTNAME]: "" }).map((pair) => pair.join("=")),
    // A soft taint only steers pods away from a node that is to be emptied.
    ...taints
      .filter(({ effect }) => effect !== "PreferNoSchedule")
      .map(({ key, value, effect }) => `${key}=${value}:${effect}`),
  ];
  const [said, real] = [traitsOf(template), traitsOf(node)];
  return (
    said.find((trait) => !real.includes(trait)) ??
    real.find((trait) => !said.includes(trait)) ??
    wrongSizeIn(template, node, LOWEST_LEARNED)
  );
}

function wrongSizeIn(template, node, lowestShare: number): string | undefined {
  const [said, real] = [template, node].map(({ allocatable: { extended, ...amounts } }) => ({
    ...amounts,
    ...extended,
  }));
  const wrong = Object.keys({ ...said, ...real }).find((name) => {
    const least = real[name] * (ESTIMATED.includes(name) ? lowestShare : 1);
    return !(least <= said[name] && said[name] <= real[name]);
  });
  return wrong && `${wrong}: ${real[wrong]} and ${said[wrong]}`;
}
