// What can happen in a schedule. A step returns what it did, for the trace.
import { askToRecycle, pauseRecycling } from "../../src/disruption/requests.js";
import { CA_DELETING_TAINT, SCALE_DOWN_DISABLED } from "../../src/model/names.js";
import { hasTaint } from "../../src/model/node.js";
import { isWorkload } from "../../src/model/pod.js";
import { MINUTE, SECOND } from "../../src/units/duration.js";
import { create, pathOf, pod, scale } from "../support/cluster.js";
import { madeUpNode } from "../support/stand-in-autoscaler.js";
import { increase } from "./answers.js";
import { EDITS, TOLERANT } from "./documents.js";
import type { Run } from "./run.js";
import { POOL } from "./truth.js";

const CREATE = "POST /servers";
const WRITES = [
  CREATE,
  CREATE,
  "DELETE /servers/{id}",
  "POST /servers/{id}/actions/attach_to_network",
  "POST /servers/{id}/actions/poweron",
  "POST /servers/{id}/actions/rebuild",
  "PUT /servers/{id}",
  "POST /placement_groups",
];
const OFFERINGS = [
  ["cx43", "fsn1"],
  ["cx43", "nbg1"],
  ["cx33", "fsn1"],
  ["cx23", "fsn1"],
];
const ERRORS = [
  { status: 429, code: "rate_limit_exceeded" },
  { status: 500, code: "server_error", takesEffect: true },
  { status: 502 },
  { status: 503, code: "unavailable" },
];

const AUTOSCALER = {
  "CA asks for servers"(run: Run) {
    // Every copy that thinks it leads is asked, with no pause in which anything could be created.
    return run.providers().flatMap((provider) => {
      provider.refresh();
      return provider.groups().map(({ id }) => {
        const { maxSize, targetSize } = provider.group(id);
        const delta = run.dice.chance(0.5) ? maxSize - targetSize : run.dice.between(0, 4);
        if (delta > 0) increase(run, provider, id, delta);
        return `${id}+${delta}`;
      });
    });
  },

  async "CA drains a node and deletes it"(run: Run) {
    const { world, dice, truth } = run;
    const isFree = (it) => !it.annotations[SCALE_DOWN_DISABLED] && !hasTaint(it, CA_DELETING_TAINT);
    const free = world.poolNodes().filter(isFree);
    const node = free.find((it) => truth.isStaleTwin(it)) ?? dice.pick(free);
    const group = node && world.provider?.groupOf(node);
    if (!group || group.targetSize <= group.minSize) return undefined;
    const taint = { key: CA_DELETING_TAINT, value: "1", effect: "NoSchedule" } as const;
    await world.cluster.changeNode(node, { taints: [...node.taints, taint] });
    for (const pod of await world.cluster.podsOn(node.name)) await world.cluster.evict(pod);
    await world.pass(2 * SECOND);
    // Pods never finish terminating on a Node whose kubelet is gone, and CA does not wait for ever.
    const pods = await world.cluster.podsOn(node.name);
    const drained = truth.isStaleTwin(node) || !pods.some(isWorkload);
    const refusal = drained && askToDelete(run, group.id, node);
    // Should the delete be lost, CA takes its taint back and the node is an ordinary one again.
    world.clock.after(drained && !refusal ? 5 * MINUTE : 0, () => takeTaintBack(world, node.name));
    return [node.name, refusal];
  },

  "CA gives up an instance"(run: Run) {
    const { provider, config } = run.world;
    const { dice } = run;
    const group = config.enabled && dice.pick(provider?.groups() ?? []);
    // Its list is old, so the instance may be anything by now.
    const instance = group && dice.pick(provider.instances(group.id));
    return instance && [instance.id, askToDelete(run, group.id, madeUpNode(instance.id))];
  },

  "CA lowers a target"({ world: { provider }, dice }: Run) {
    const group = dice.pick(provider?.groups() ?? []);
    if (group) provider.decreaseTargetSize(group.id, -dice.between(1, 3));
    return group?.id;
  },
};

/** Gives the refusal, if there is one. Only a server that was tampered with may earn one. */
function askToDelete({ world, truth, require, tamperedWith }: Run, groupId: string, node) {
  try {
    return world.provider?.deleteNodes(groupId, [node]);
  } catch ({ message }) {
    const server = truth.serverOf(node);
    const isExcused = !server || tamperedWith.has(server.id) || !world.config.enabled;
    require(isExcused, `6: the delete of ${node.name} is refused: ${message}`);
    return message;
  }
}

function takeTaintBack(world, name: string) {
  const node = world.node(name);
  if (!node || !hasTaint(node, CA_DELETING_TAINT)) return;
  const taints = node.taints.filter(({ key }) => key !== CA_DELETING_TAINT);
  void world.cluster.changeNode(node, { taints });
}

function endJob(api, job) {
  void api.request("DELETE", pathOf(job), { gracePeriodSeconds: 0 }).catch(() => undefined);
}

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
    const command = dice.pick([
      "create_server",
      "start_server",
      "attach_to_network",
      "rebuild_server",
    ]);
    const removesServer = command === "create_server" && dice.chance(0.5);
    // A server that Hetzner keeps locked for ever cannot be deleted by anyone, and an endless
    // rebuild blocks the rollout until someone deletes its server.
    const hangs = dice.chance(0.2) && !locksDeletes && command !== "rebuild_server";
    until(5 * MINUTE, project[hangs ? "stallActions" : "failActions"]({ command, removesServer }));
    return { command, hangs };
  },
  "a type sells out"({ world: { project }, dice, until, had }: Run) {
    const [type, location] = dice.pick(OFFERINGS);
    had.add(`no ${type} in ${location}`);
    project.setStock(type, location, dice.between(0, 1));
    until(dice.between(1, 6) * MINUTE, () => project.setStock(type, location, Infinity));
    return [type, location];
  },
  "a price changes"(run: Run) {
    const [type, location] = run.dice.pick(OFFERINGS);
    const factor = run.dice.pick([0.5, 1, 2, 4]);
    run.truth.setPrice(type, location, factor);
    // A reload has the prices read at once, and not within 15 minutes.
    if (run.dice.chance(0.7)) run.edit({});
    return [type, location, factor];
  },
  "a server is deleted by hand"({ world, dice, truth }: Run) {
    // Within a minute of a retried create, that would let the first try land beside its successor.
    const isOld = ({ createdAt }) => world.clock.now() - createdAt > MINUTE;
    const server = dice.pick(truth.ourServers().filter(isOld));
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
    const replicas = { web: dice.between(0, 4), api: dice.between(0, 5) };
    for (const [name, count] of Object.entries(replicas)) await scale(world.api, name, count);
    return replicas;
  },
  async "a Job runs"({ world: { api }, dice, until, trace }: Run) {
    const name = `job-${trace.length}`;
    const owner = { apiVersion: "batch/v1", kind: "Job", name, uid: name };
    const job = await create(api, pod(name, { cpu: "500m", owner, spec: TOLERANT }));
    until(dice.between(1, 8) * MINUTE, () => endJob(api, job));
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

/** What the provider is told is wrong, although every call works. */
const MISLEADING = {
  "the system clock steps"({ world, dice }: Run) {
    const minutes = dice.pick([-1, 1]) * dice.pick([2, 5, 20, 120, 600]);
    world.clockErrorMs += minutes * MINUTE;
    return minutes;
  },
  "it starts under a wrong clock": atStart("the system clock steps"),
  "it is given another project's token"({ world, dice, until, require, had }: Run) {
    // A copy in a new namespace has no record of the project, so nothing could tell it.
    if (had.has("another namespace")) return;
    had.add("another token");
    const other = world.useOtherProject();
    other.onServer(({ name }) => require(false, `3: ${name} is bought in another project`));
    until(dice.between(1, 8) * MINUTE, () => (world.tokenOf = world.project));
  },
  "it starts with another project's token": atStart("it is given another project's token"),
  "someone else fills the project"({ world: { project, clock }, dice, until }: Run) {
    for (let count = dice.between(1, 3); count > 0; count--) {
      const { id } = project.addServer({ name: `neighbour-${clock.now()}-${count}` });
      until(dice.between(3, 10) * MINUTE, () => project.remove(id));
    }
  },
  async "a kubelet comes back under another name"({ world, dice, truth, tamperedWith }: Run) {
    const isLive = (it) => truth.serverOf(it)?.status === "running" && !truth.isStaleTwin(it);
    const node = dice.pick(world.poolNodes().filter((it) => it.ready && isLive(it)));
    if (!node) return undefined;
    tamperedWith.add(truth.serverOf(node).id);
    await truth.renameKubelet(node);
    return node.name;
  },
  "a server's labels are edited by hand"(run: Run) {
    const { dice, truth, tamperedWith } = run;
    const isWorking = (it) => truth.nodesOf(it).some(({ ready }) => ready);
    const untouched = truth.ourServers().filter(({ id }) => !tamperedWith.has(id));
    const server = dice.pick(untouched.filter(isWorking));
    if (!server) return undefined;
    const { labels } = server;
    const { [POOL]: pool, ...withoutPool } = labels;
    const otherPool = dice.pick(["unknown", pool === "plain" ? "placed" : "plain"]);
    server.labels = dice.pick([{}, withoutPool, { ...labels, [POOL]: otherPool }]);
    tamperedWith.add(server.id);
    if (POOL in server.labels) run.movedByHand.add(server.id);
    else run.untilReported(server, () => (server.labels = labels));
    return [server.name, server.labels[POOL] ?? Object.keys(server.labels).length];
  },
  async "etcd is restored"(run: Run) {
    const { world, dice, backups, until } = run;
    const withDeleted = backups.findLastIndex(({ nodes }) => nodes.some((it) => !world.node(it)));
    const index = withDeleted >= 0 ? withDeleted : dice.between(0, backups.length - 1);
    // The later backups hold writes that now never were.
    const [{ restore }] = backups.splice(index);
    restore();
    run.restoredAt = world.clock.now();
    await world.nodes.restartKubelets();
    until(3 * MINUTE, () => {
      void pauseRecycling(world.cluster, false);
      for (const it of world.pods()) if (it.metadata.name.startsWith("job-")) endJob(world.api, it);
      for (const { name } of world.poolNodes()) takeTaintBack(world, name);
    });
    // As taint eviction would, which the sandbox lacks.
    world.clock.after(5 * MINUTE, () => {
      for (const it of world.pods()) {
        if (world.node(it.spec.nodeName)?.ready !== false) continue;
        void world.api
          .request("DELETE", pathOf({ apiVersion: "v1", kind: "Pod", ...it }))
          .catch(() => {});
      }
    });
    return `to step ${backups.length + 1}`;
  },
  "a second copy starts in another namespace"({ world, dice, until, spawn, had }: Run) {
    if (had.has("another token")) return;
    had.add("another namespace");
    const first = world.process;
    const { kill } = spawn("elsewhere");
    world.process = first;
    until(dice.between(1, 6) * MINUTE, kill);
  },
};

function atStart(fault: string) {
  return (run: Run) => {
    const what = MISLEADING[fault](run);
    PROCESS["it is killed"](run);
    return what;
  };
}

const CONFIG = Object.fromEntries(
  Object.entries(EDITS).map(([name, edit]) => [name, (run: Run) => run.edit(edit(run.dice))]),
);

const times = (count, steps) => Array(count).fill(Object.entries(steps)).flat();

/** A step's weight is how often it stands here. */
export const STEPS = [
  ...times(9, { "CA asks for servers": AUTOSCALER["CA asks for servers"] }),
  ...times(2, AUTOSCALER),
  ...times(2, HETZNER),
  ...times(1, { ...CLUSTER, ...PROCESS, ...MISLEADING, ...CONFIG }),
  ...times(2, { "change the version": CONFIG["change the version"] }),
];
