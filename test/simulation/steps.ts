// What can happen in a schedule. A step returns what it did, for the trace.
import { askToRecycle, pauseRecycling } from "../../src/disruption/requests.js";
import { CA_DELETING_TAINT, SCALE_DOWN_DISABLED } from "../../src/model/names.js";
import { hasTaint } from "../../src/model/node.js";
import { isWorkload } from "../../src/model/pod.js";
import { MINUTE, SECOND } from "../../src/units/duration.js";
import { scale } from "../support/cluster.js";
import { madeUpNode } from "../support/stand-in-autoscaler.js";
import { EDITS } from "./documents.js";
import type { Run } from "./run.js";

const CREATE = "POST /servers";
const WRITES = [
  CREATE,
  CREATE,
  "DELETE /servers/{id}",
  "POST /servers/{id}/actions/attach_to_network",
  "POST /servers/{id}/actions/poweron",
  "POST /placement_groups",
];
const ERRORS = [
  { status: 429, code: "rate_limit_exceeded" },
  { status: 500, code: "server_error", takesEffect: true },
  { status: 502 },
  { status: 503, code: "unavailable" },
];

const AUTOSCALER = {
  "CA asks for servers"({ world: { provider }, dice, promises }: Run) {
    provider?.refresh();
    // Calls for several groups, with no pause in which anything could be created.
    return provider?.groups().map(({ id }) => {
      const { maxSize, targetSize } = provider.group(id);
      const delta = dice.chance(0.5) ? maxSize - targetSize : dice.between(0, 4);
      if (delta > 0) promises.increase(id, delta, maxSize - targetSize);
      return `${id}+${delta}`;
    });
  },

  async "CA drains a node and deletes it"({ world, dice }: Run) {
    const isFree = (it) => !it.annotations[SCALE_DOWN_DISABLED] && !hasTaint(it, CA_DELETING_TAINT);
    const node = dice.pick(world.poolNodes().filter(isFree));
    const group = node && world.provider?.groupOf(node);
    if (!group || group.targetSize <= group.minSize) return undefined;
    const taint = { key: CA_DELETING_TAINT, value: "1", effect: "NoSchedule" } as const;
    await world.cluster.changeNode(node, { taints: [...node.taints, taint] });
    for (const pod of await world.cluster.podsOn(node.name)) await world.cluster.evict(pod);
    await world.pass(2 * SECOND);
    const drained = !(await world.cluster.podsOn(node.name)).some(isWorkload);
    if (drained) world.provider?.deleteNodes(group.id, [node]);
    // Should the delete be lost, CA takes its taint back and the node is an ordinary one again.
    world.clock.after(drained ? 5 * MINUTE : 0, () => {
      const now = world.node(node.name);
      const taints = now?.taints.filter(({ key }) => key !== CA_DELETING_TAINT);
      if (now) void world.cluster.changeNode(now, { taints });
    });
    return node.name;
  },

  "CA gives up an instance"({ world: { provider, config }, dice }: Run) {
    const group = config.enabled && dice.pick(provider?.groups() ?? []);
    // Its list is old, so the instance may be anything by now.
    const instance = group && dice.pick(provider.instances(group.id));
    if (instance) provider.deleteNodes(group.id, [madeUpNode(instance.id)]);
    return instance?.id;
  },

  "CA lowers a target"({ world: { provider }, dice }: Run) {
    const group = dice.pick(provider?.groups() ?? []);
    if (group) provider.decreaseTargetSize(group.id, -dice.between(1, 3));
    return group?.id;
  },
};

const HETZNER = {
  "replies are lost"({ world, dice, until }: Run) {
    const fault = { route: dice.pick(WRITES), hang: dice.chance(0.3), times: dice.between(1, 3) };
    until(5 * MINUTE, world.project.loseReplies(fault));
    return fault;
  },
  "creates land late"({ world, dice, until }: Run) {
    const fault = {
      route: CREATE,
      delayMs: dice.between(1, 30) * SECOND,
      times: dice.pick([1, 20]),
    };
    until(2 * MINUTE, world.project.delayEffects(fault));
    return fault;
  },
  "requests fail"({ world, dice, until }: Run) {
    const route = dice.pick([undefined, undefined, "GET /servers", "GET /actions", ...WRITES]);
    const fault = { ...dice.pick(ERRORS), route, times: dice.pick([1, 3, Infinity]) };
    until(dice.between(5, 200) * SECOND, world.project.failRequests(fault));
    return fault;
  },
  "the request budget runs out": ({ world }: Run) => world.project.setRateLimit({ remaining: 0 }),
  "it is slow and its lists lag"({ world, dice, until }: Run) {
    const settings = {
      latencyMs: dice.pick([0, 300, 8000]),
      listLagMs: dice.between(0, 5) * SECOND,
    };
    world.project.configure(settings);
    until(2 * MINUTE, () => world.project.configure({ latencyMs: 0, listLagMs: 0 }));
    return settings;
  },
  "pages are torn"({ world, dice, until }: Run) {
    // A look-up by name has one page, so nothing can shift under it.
    const when = ({ query }) => !query.has("name");
    until(5 * MINUTE, world.project.tearPages({ when, times: dice.between(1, 3) }));
  },
  "an action fails or hangs"({ world: { project }, dice, until, locksDeletes }: Run) {
    const command = dice.pick(["create_server", "start_server", "attach_to_network"]);
    const removesServer = command === "create_server" && dice.chance(0.5);
    // A server that Hetzner keeps locked for ever cannot be deleted by anyone.
    const hangs = dice.chance(0.2) && !locksDeletes;
    until(5 * MINUTE, project[hangs ? "stallActions" : "failActions"]({ command, removesServer }));
    return { command, hangs };
  },
  "a type sells out"({ world: { project }, dice, until }: Run) {
    const [type, location] = dice.pick([
      ["cx43", "fsn1"],
      ["cx43", "nbg1"],
      ["cx33", "fsn1"],
    ]);
    project.setStock(type, location, dice.between(0, 1));
    until(dice.between(1, 6) * MINUTE, () => project.setStock(type, location, Infinity));
    return [type, location];
  },
  "a server is deleted by hand"({ world, dice, promises }: Run) {
    // Within a minute of a retried create, that would let the first try land beside its successor.
    const server = dice.pick(
      world
        .servers()
        .filter((it) => promises.isOurs(it) && world.clock.now() - it.createdAt > MINUTE),
    );
    if (server) world.project.remove(server.id);
    return server?.name;
  },
};

const CLUSTER = {
  "new servers do not join"({ world, dice, until }: Run) {
    world.nodes.neverJoin(() => true);
    until(dice.between(1, 4) * MINUTE, () => world.nodes.neverJoin(undefined));
  },
  async "a node dies"({ world, dice, until }: Run) {
    const node = dice.pick(world.poolNodes().filter(({ ready }) => ready));
    if (!node) return undefined;
    await world.nodes.goNotReady(node.name);
    until(dice.between(1, 10) * MINUTE, () => void world.nodes.recover(node.name));
    return node.name;
  },
  async "the workload is scaled"({ world, dice }: Run) {
    await scale(world.api, "web", dice.between(0, 4));
  },
  async "an operator asks for a node"({ world, dice }: Run) {
    const node = dice.pick(world.poolNodes());
    if (node) await askToRecycle(world.cluster, node.name, world.clock.now());
    return node?.name;
  },
  async "an operator pauses"({ world, dice, until }: Run) {
    await pauseRecycling(world.cluster, true);
    until(dice.between(1, 3) * MINUTE, () => void pauseRecycling(world.cluster, false));
  },
  "the API server is out of reach"({ world, dice, until }: Run) {
    const { kube, isAlive } = world.process;
    const [fault, seconds] = [
      dice.pick(["unreachable", "silent", "lost-replies"]),
      dice.between(5, 150),
    ];
    if (isAlive()) kube.setFault(fault);
    until(seconds * SECOND, () => isAlive() && kube.setFault(undefined));
    return [fault, seconds];
  },
  "watches expire": ({ world }: Run) => world.api.compact(),
};

const PROCESS = {
  "it is killed"(run: Run) {
    run.world.process.kill();
    run.spawn();
  },
  "it is killed at its next write"(run: Run) {
    run.killAfterWrites = run.dice.between(1, 6);
  },
  "it is restarted"(run: Run) {
    void run.world.process.leadership.stop();
    run.spawn();
  },
  "a second copy starts, and the first loses the Lease"(run: Run) {
    const first = run.world.process;
    run.spawn();
    first.kube.setFault("silent");
    run.until(run.dice.between(30, 120) * SECOND, first.kill);
  },
};

const CONFIG = Object.fromEntries(
  Object.entries(EDITS).map(([name, edit]) => [name, (run: Run) => run.edit(edit(run.dice))]),
);

const times = (count, steps) => Array(count).fill(Object.entries(steps)).flat();

/** A step's weight is how often it stands here. */
export const STEPS = [
  ...times(7, { "CA asks for servers": AUTOSCALER["CA asks for servers"] }),
  ...times(2, AUTOSCALER),
  ...times(2, HETZNER),
  ...times(1, { ...CLUSTER, ...PROCESS, ...CONFIG }),
  ...times(2, { "change the version": CONFIG["change the version"] }),
];
