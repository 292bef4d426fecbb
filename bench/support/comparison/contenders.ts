// Ours and its two peers, each set up as a careful user would.
import { create } from "../../../test/support/cluster.js";
import { AUTOSCALERS, startUnhurried } from "../../../test/support/real-autoscaler.js";
import { startInTree } from "../autoscalers.js";
import { HETZNER, LOCATION, TYPES, type Contender } from "./contest.js";
import { hasKarpenter, karpenter } from "./karpenter.js";
import { ANY_TYPE, RELAXED } from "../metered.js";

export const hasContenders = AUTOSCALERS.length > 0 && hasKarpenter;

/** Of several, the last. */
const AUTOSCALER = AUTOSCALERS.at(-1);
/** On a busy machine a lost lease would end CA. */
const ALONE = "--leader-elect=false";
const RUNS_OUT = { "cluster-autoscaler.kubernetes.io/safe-to-evict": "on-completion" };

/** Neither peer weighs prices when it buys, so each is told which types to try first. */
const CX_FIRST = [/^cx/, /^cpx/];
/** These cost the least for each core, and leave room for the pods that come next. */
const LARGE_FIRST = [/^cx[45]3/, /^cx[23]3/, /^cpx/];

interface Waits {
  /** Our keys, beside `enabled` and the two for availability. */
  savings: object;
  /** How long a peer waits before it takes a node out, in each of its two set-ups. */
  eager: string;
  large: string;
  /** Karpenter's `consolidationPolicy` with the large types. */
  policy: string;
}

// Only the settled fleet is judged, so nobody waits for long, and ours not for the paid hour.
export const IN_STORIES = contendersWith({
  savings: { after: "10s", paidHours: false },
  eager: "10s",
  large: "10s",
  policy: "WhenEmptyOrUnderutilized",
});
export const IN_TRACE = contendersWith({
  savings: {},
  eager: "1m",
  large: "10m",
  policy: "Balanced",
});

/** No one set-up of a peer is best for every workload, so each plays in two. */
function contendersWith({ savings, eager, large, policy }: Waits) {
  const contenders = {
    ours: ours("Ours, relaxed", { ...savings, ...RELAXED }),
    defaults: ours("Ours, defaults", savings),
    inTree: [
      inTree("In-tree, eager", CX_FIRST, eager),
      inTree("In-tree, large types", LARGE_FIRST, large),
    ],
    karpenter: [
      karpenter("Karpenter, eager", CX_FIRST, { consolidateAfter: eager }),
      karpenter("Karpenter, large types", LARGE_FIRST, {
        consolidateAfter: large,
        consolidationPolicy: policy,
      }),
    ],
  };
  return { ...contenders, all: Object.values(contenders).flat() };
}

function ours(name: string, savings: object): Contender {
  return {
    name,
    savings: { enabled: true, ...savings },
    jobAnnotations: RUNS_OUT,
    async start(stage, track) {
      const serve = await stage.serve();
      track("provider", serve);
      await serve.ready();
      track("autoscaler", await startUnhurried(AUTOSCALER, stage, serve.addresses, ALONE));
    },
  };
}

function inTree(name: string, tiers: RegExp[], unneededTime: string): Contender {
  const pools = TYPES.map(({ name: type }) => {
    return { name: type, serverType: type, location: LOCATION, min: 0, max: ANY_TYPE.max };
  });
  const priorities = tiers.map(({ source }, at) => `${tiers.length - at}: ["${source}"]`);
  const flags = [
    ALONE,
    "--expander=priority,least-waste",
    "--startup-taint=node.cloudprovider.kubernetes.io/uninitialized",
    `--scale-down-unneeded-time=${unneededTime}`,
    // Any node goes whose pods fit elsewhere, however full it is and whatever was just bought.
    "--scale-down-utilization-threshold=1",
    "--scale-down-delay-after-add=0s",
    "--unremovable-node-recheck-timeout=10s",
    "--max-drain-parallelism=10",
  ];
  return {
    name,
    jobAnnotations: RUNS_OUT,
    async start(stage, track) {
      await create(stage.api, {
        apiVersion: "v1",
        kind: "ConfigMap",
        metadata: { name: "cluster-autoscaler-priority-expander", namespace: "kube-system" },
        data: { priorities: priorities.join("\n") },
      });
      const document = { pools, hetzner: HETZNER };
      track("autoscaler", await startInTree(AUTOSCALER, stage, document, ...flags));
    },
  };
}
