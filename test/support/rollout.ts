import { MINUTE, SECOND } from "../../src/units/duration.js";
import { budget, create, deployment } from "./cluster.js";
import { startStandInAutoscaler } from "./stand-in-autoscaler.js";
import { pool, startWorld } from "./world.js";

export const [OLD, NEW] = ["v1.12.6", "v1.12.7"];

/**
 * Nodes that each run one large pod of `web`, under a budget of one. `seen` keeps the extremes that
 * the cluster and the project went through.
 */
export async function rolloutWorld({ size = 3, document = {}, settings = {}, ...options } = {}) {
  const configOf = (version, more = {}) => ({
    talos: { version },
    pools: [pool({ max: size + 1, ...settings })],
    ...document,
    ...more,
  });
  const world = await startWorld(configOf(OLD), options);
  while (world.provider.group("workers").targetSize < size) await world.grow("workers", 1);
  await world.pass(MINUTE);
  await create(world.api, deployment("web", { replicas: size, cpu: "5" }));
  await create(world.api, budget("web", { maxUnavailable: 1 }));
  await world.pass(5 * SECOND);
  startStandInAutoscaler(world);

  const running = () =>
    world.pods().filter((it) => it.status?.phase === "Running" && !it.metadata.deletionTimestamp);
  const seen = { mostServers: size, fewestPods: size, mostCordoned: 0, deleted: [] };
  world.project.onServer(({ name }, change) => {
    seen.mostServers = Math.max(seen.mostServers, world.servers().length);
    if (change === "deleted") seen.deleted.push(name);
  });
  world.api.onWrite(() => {
    seen.fewestPods = Math.min(seen.fewestPods, running().length);
    seen.mostCordoned = Math.max(seen.mostCordoned, cordoned().length);
  });
  const cordoned = () => world.poolNodes().filter((node) => node.cordoned);
  const versions = () => world.servers().map(({ talosVersion }) => talosVersion);
  const isDone = () =>
    !versions().includes(OLD) && world.rollout().state === "idle" && running().length >= size;

  return {
    world,
    seen,
    cordoned,
    versions,
    isDone,
    /** Oldest first. */
    names: world.servers().map(({ name }) => name),
    change: (version = NEW, more = {}) => world.edit(configOf(version, more)),
    /** Whatever of ours is still on a Node, although no rollout needs it. */
    leftovers: () =>
      world.poolNodes().flatMap((node) => {
        const keys = Object.keys({ ...node.annotations, ...node.labels });
        const marks = keys.filter((key) => /recycle|scale-down|exclude-from/.test(key));
        return node.cordoned ? [...marks, "cordon"] : marks;
      }),
  };
}
