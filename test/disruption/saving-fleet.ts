import { SAVINGS } from "../../src/disruption/savings/status.js";
import { SECOND } from "../../src/units/duration.js";
import { create, deployment, pod } from "../support/cluster.js";
import { createWorld, pool } from "../support/world.js";

export const AT_ONCE = { enabled: true, after: "20s", paidHours: false };
export const FALLBACKS = ["cx23", "cpx42", "cpx62", "ccx63"].map((serverType) => ({ serverType }));
export const ANY_TYPE = {
  serverType: undefined,
  fallbacks: undefined,
  serverTypes: ["cx*", "cpx*"],
};

/**
 * A pool of cx43 (7950m, 16.49 a month) that has these servers and runs these objects, before
 * savings are turned on. `seen` keeps what the cluster and the project then went through.
 */
export async function fleetOf(
  types,
  objects,
  { savings = {}, settings = {}, document = {}, apartMs = 0, ...options } = {},
) {
  const pools = [pool({ max: 20, fallbacks: FALLBACKS, ...settings })];
  const world = await createWorld({ pools, ...document }, options);
  await world.start();
  for (const [index, type] of types.entries()) {
    if (index > 0 && apartMs) await world.pass(apartMs);
    await world.grow(
      type === pools[0].serverType
        ? "workers"
        : `workers/${type.includes("/") ? type : `${type}/fsn1`}`,
      1,
    );
  }
  const names = world.servers().map(({ name }) => name);
  await create(world.api, ...(typeof objects === "function" ? objects(names) : objects));
  await world.pass(5 * SECOND);

  const seen = { bought: [], evicted: [], pendingMs: 0 };
  world.project.onServer(
    ({ serverType }, change) => change === "created" && seen.bought.push(serverType),
  );
  world.api.onWrite(({ resource, before, after }) => {
    const ends =
      before && !before.metadata.deletionTimestamp && (!after || after.metadata.deletionTimestamp);
    if (resource === "pods" && ends) seen.evicted.push(before.metadata.name);
  });
  const watchPending = () => {
    if (world.pods().some(({ spec }) => !spec.nodeName)) seen.pendingMs += SECOND;
    world.clock.after(SECOND, watchPending);
  };
  watchPending();
  const edit = (more = {}) =>
    world.edit({ pools, savings: { ...AT_ONCE, ...savings }, ...document, ...more });
  edit();
  return {
    world,
    seen,
    names,
    edit,
    types: () =>
      world
        .servers()
        .map(({ serverType }) => serverType)
        .sort(),
    status: () => world.fleet.context.store.get(SAVINGS),
    steered: () =>
      world
        .poolNodes()
        .filter(({ taints }) => taints.some(({ key }) => key.endsWith("/emptying")))
        .map(({ name }) => name),
  };
}

export const web = (replicas, cpu, options = {}) =>
  deployment("web", { replicas, cpu, ...options });
export const ownedBy = (kind, uid) => ({ kind, name: uid, uid });
export const job = (name, nodeName, cpu) =>
  pod(name, { cpu, owner: ownedBy("Job", name), spec: { nodeName } });
