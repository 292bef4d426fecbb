import { expect, it } from "vitest";
import { KubeError } from "../../src/kubernetes/api.js";
import { POD_DELETION_COST } from "../../src/model/names.js";
import { MINUTE } from "../../src/units/duration.js";
import { pathOf, pod, scale } from "../support/cluster.js";
import { fleetOf, web } from "./saving-fleet.js";

const THREE = ["cx43", "cx43", "cx43"];
const PAID = { paidHours: true, after: "10m", keepReplicasApart: false };

/** Three servers with four pods each. One of the servers can go. */
async function emptying({ savings = {}, ...options } = {}) {
  const objects = [web(12, "900m", options)];
  const fleet = await fleetOf(THREE, objects, { savings: { ...PAID, ...savings } });
  const pods = () => fleet.world.pods().filter(({ metadata }) => !metadata.deletionTimestamp);
  const costs = () =>
    pods().flatMap(({ metadata, spec }) => {
      const cost = metadata.annotations?.[POD_DELETION_COST];
      return cost ? { cost, isSteered: fleet.steered().includes(spec.nodeName) } : [];
    });
  return { ...fleet, pods, costs };
}

it.each([
  [true, 1],
  [false, 3],
])("with podDeletionCost %s, a scale-in leaves %i pods to evict", async (podDeletionCost, left) => {
  const { world, steered, pods } = await emptying({ savings: { podDeletionCost } });
  await world.pass(2 * MINUTE);
  const [going] = steered();
  await scale(world.api, "web", 9);
  await world.pass(MINUTE);
  expect(pods().filter(({ spec }) => spec.nodeName === going)).toHaveLength(left);
});

it("takes the costs back once the node is to stay", async () => {
  const { world, costs } = await emptying();
  await world.pass(2 * MINUTE);
  expect(costs()).toEqual(Array(4).fill({ cost: "-7331", isSteered: true }));
  await scale(world.api, "web", 24);
  await world.pass(2 * MINUTE);
  expect(costs()).toEqual([]);
});

it("leaves a workload to a user who has set a cost in it", async () => {
  const { world, costs, pods, steered } = await emptying();
  await world.pass(2 * MINUTE);
  const theirs = pods().find(({ spec }) => steered().includes(spec.nodeName));
  const metadata = { annotations: { [POD_DELETION_COST]: "100" } };
  await world.api.request("PATCH", pathOf(pod(theirs.metadata.name)), { metadata });
  await world.pass(2 * MINUTE);
  expect(costs()).toEqual([{ cost: "100", isSteered: true }]);
});

const OWN = {
  topologyKey: "kubernetes.io/hostname",
  labelSelector: { matchLabels: { app: "web" } },
};
const OTHERS = { ...OWN, labelSelector: { matchLabels: { app: "other" } } };

it.each([
  { topologySpreadConstraints: [{ ...OWN, maxSkew: 20, whenUnsatisfiable: "DoNotSchedule" }] },
  { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [OTHERS] } } },
])("sets none on pods with %j", async (spec) => {
  const { world, costs, steered } = await emptying({ spec });
  await world.pass(2 * MINUTE);
  expect([steered().length, costs()]).toEqual([1, []]);
});

it.each([
  [true, 2],
  [false, 1],
])(
  "with keepReplicasApart %s, a deep scale-in leaves %i nodes",
  async (keepReplicasApart, count) => {
    const { world, steered } = await fleetOf(["cx43", "cx43", "cx23"], [web(6, "1700m")], {
      savings: { ...PAID, keepReplicasApart },
    });
    const nodesOfPods = () =>
      world
        .pods()
        .flatMap(({ metadata, spec }) => (metadata.deletionTimestamp ? [] : spec.nodeName));
    await world.pass(2 * MINUTE);
    expect(nodesOfPods().filter((it) => steered().includes(it))).toHaveLength(1);
    await scale(world.api, "web", 2);
    await world.pass(MINUTE);
    expect(new Set(nodesOfPods()).size).toBe(count);
  },
);

it.each([
  [true, 0],
  [false, 2],
])(
  "with keepReplicasApart %s, marks %i pods whose going would leave one node with all",
  async (keepReplicasApart, count) => {
    // The two pods of the dear server would go to a new one.
    const { world, steered } = await fleetOf(["cx43", "cpx42"], [web(4, "3")], {
      savings: { ...PAID, keepReplicasApart },
    });
    await world.pass(2 * MINUTE);
    const marked = world.pods().filter(({ metadata }) => metadata.annotations?.[POD_DELETION_COST]);
    expect([steered().length, marked.length]).toEqual([1, count]);
  },
);

it("says which permission it lacks, and saves all the same", async () => {
  const { world, types } = await emptying();
  const { kube } = world.process;
  const request = kube.request.bind(kube);
  kube.request = async (method, path, ...rest) => {
    if (path.endsWith("/status")) throw new KubeError(403, 'cannot patch resource "pods/status"');
    return request(method, path, ...rest);
  };
  await world.pass(5 * MINUTE);
  expect(world.events("CannotSteer")).toEqual([expect.stringContaining("patch pods/status")]);
  await world.pass(60 * MINUTE);
  expect(types()).toEqual(["cx43", "cx43"]);
});

it("goes on past a pod that a webhook guards", async () => {
  const { world, costs } = await emptying();
  const { kube } = world.process;
  const request = kube.request.bind(kube);
  let guarded;
  kube.request = async (method, path, ...rest) => {
    if (path.endsWith("/status") && path === (guarded ??= path))
      throw new KubeError(403, 'admission webhook "guard" denied the request');
    return request(method, path, ...rest);
  };
  await world.pass(2 * MINUTE);
  expect([costs().length, world.events("CannotSteer")]).toEqual([3, []]);
});
