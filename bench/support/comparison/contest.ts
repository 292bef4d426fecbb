// What every contender of the comparison gets alike, and the record of what it did with it.
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { namespacedPath } from "../../../src/kubernetes/objects.js";
import { follow } from "../../../src/kubernetes/watch.js";
import { resourcesOf } from "../../../src/sandbox/cluster/registration.js";
import { fullCatalogue } from "../../../src/sandbox/hetzner/catalogue.js";
import { SECOND } from "../../../src/units/duration.js";
import { MIB, parseBytes, parseMillicores } from "../../../src/units/quantity.js";
import { create, deployment } from "../../../test/support/cluster.js";
import type { startProcess } from "../../../test/support/processes.js";
import { startStage, type Stage } from "../../../test/support/stage.js";
import { ANY_TYPE, listPriceOf } from "../metered.js";

type Program = ReturnType<typeof startProcess>;

export interface Contender {
  name: string;
  /** The key of our config. A peer has none. */
  savings?: object;
  /** What keeps it from evicting a job. */
  jobAnnotations: Record<string, string>;
  /** It passes each program that it starts to `track`. */
  start(stage: Stage, track: (name: string, program: Program) => void): Promise<Started | void>;
}

interface Started {
  /** For a contender that does not buy from the sandbox, and so has to be told. */
  setSoldOut(serverTypes: string[]): Promise<void>;
}

/** From a create to its Node. The in-tree provider waits for Hetzner's part of that, the first 12 s. */
export const BOOT_MS = 35 * SECOND;
const BOOT = { bootMs: 12 * SECOND, joinMs: BOOT_MS - 12 * SECOND };
/** CA's default. */
export const LOOP_MS = 10 * SECOND;
export const { location: LOCATION } = ANY_TYPE;
export const HETZNER = { network: "prod" };
/** What the DaemonSet takes of each node, in millicores and MiB. */
export const DAEMON = { cpu: 200, memory: 256 };

/** The CX and CPX types, with what a kubelet offers on each in millicores and MiB. */
export const TYPES = fullCatalogue()
  .filter(({ name }) => /^cp?x/.test(name))
  .filter(({ offerings }) => offerings.some(({ location }) => location.name === LOCATION))
  .map((type) => {
    const size = { ...type, serverType: type.name };
    const { allocatable } = resourcesOf(size, { flags: {}, config: {}, hugePages: 0 });
    return {
      name: type.name,
      size,
      cpu: parseMillicores(allocatable.cpu),
      memory: Math.floor(parseBytes(allocatable.memory) / MIB),
      pods: Number(allocatable.pods),
      ...listPriceOf({ type, location: LOCATION }),
    };
  });

export const LOGS = process.env.COMPARISON_LOGS ?? join(tmpdir(), "hetzner-autoscaler-comparison");

/** A contender on a control plane of its own. What happens goes to a file at once, to outlast a crash. */
async function enter(contender: Contender, contest: string) {
  const { name, savings } = contender;
  const document = { hetzner: HETZNER, pools: [ANY_TYPE], savings };
  const stage = await startStage(document, { staticNodes: 1, ...BOOT });
  await create(stage.api, daemonSet());

  const file = fileOf(contest, name, "jsonl");
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, "");
  let changedAt;
  function record(event: string, fields = {}) {
    changedAt = Date.now();
    appendFileSync(file, `${JSON.stringify({ at: changedAt, event, ...fields })}\n`);
  }
  stage.project.onServer(({ id, name: server, serverType }, change) =>
    record(change, { id, server, serverType }),
  );
  const pods = recordPods(stage, record);

  const started = await contender.start(stage, (program, { child, output, exited }) => {
    const log = fileOf(contest, name, `${program}.log`);
    writeFileSync(log, output.stderr);
    child.stderr.on("data", (chunk) => appendFileSync(log, chunk));
    void exited.then(({ status }) => child.killed || record("crashed", { program, status }));
  });
  return {
    contender,
    stage,
    record,
    pods,
    changedAt: () => changedAt,
    async setSoldOut(serverTypes: string[]) {
      for (const type of TYPES) {
        stage.project.setStock(type.name, LOCATION, serverTypes.includes(type.name) ? 0 : Infinity);
      }
      if (started) await started.setSoldOut(serverTypes);
    },
  };
}

/** One after the other, since starting a control plane is the busy part. */
export async function enterAll(contenders: Contender[], contest: string) {
  const entries = [];
  for (const contender of contenders) entries.push(await enter(contender, contest));
  // Until the one that started last is idle too.
  await sleep(2 * LOOP_MS);
  return entries;
}

/** Reads a contender's log up to its `ended`, and gives the means to pick events from it by kind. */
export function eventsOf(contest: string, name: string) {
  const lines = readFileSync(fileOf(contest, name, "jsonl"), "utf8").split("\n");
  const all = lines.slice(0, -1).map((line) => JSON.parse(line));
  const events = all.slice(0, all.findIndex(({ event }) => event === "ended") + 1 || undefined);
  const those = (...kinds: string[]) => events.filter(({ event }) => kinds.includes(event));
  expect(those("crashed"), name).toEqual([]);
  return those;
}

function fileOf(contest: string, name: string, extension: string) {
  const [folder, file] = [contest, name].map((it) => it.toLowerCase().replaceAll(/\W+/g, "-"));
  return join(LOGS, folder, `${file}.${extension}`);
}

/** At a lower priority other pods would take its room, and a fleet would look too cheap. */
function daemonSet() {
  const { metadata, spec } = deployment("agent", {
    namespace: "kube-system",
    cpu: `${DAEMON.cpu}m`,
    memory: `${DAEMON.memory}Mi`,
    spec: { priorityClassName: "system-node-critical", tolerations: [{ operator: "Exists" }] },
  });
  const { selector, template } = spec;
  return { apiVersion: "apps/v1", kind: "DaemonSet", metadata, spec: { selector, template } };
}

/** Records each step of each pod of the workload once, and gives the pods that exist by name. */
function recordPods({ api, scope }: Stage, record) {
  const pods = new Map();
  const recorded = new Set();
  function note(event, { metadata, spec }) {
    const key = `${event} ${metadata.uid}`;
    if (!recorded.has(key)) record(event, { pod: metadata.name, node: spec.nodeName });
    recorded.add(key);
  }
  function see(pod) {
    pods.set(pod.metadata.name, pod);
    note("pending", pod);
    if (pod.status.phase === "Running") note("running", pod);
    if (pod.status.phase === "Succeeded") return note("finished", pod);
    // The API server sets this on a pod that it evicts, and the scheduler on one that it preempts.
    const disruption = pod.status.conditions?.find(({ type }) => type === "DisruptionTarget");
    if (disruption) note(disruption.reason === "EvictionByEvictionAPI" ? "evicted" : "lost", pod);
  }
  function forget(pod) {
    pods.delete(pod.metadata.name);
    note("gone", pod);
  }
  void follow(api, scope, {
    path: namespacedPath("v1", "default", "pods"),
    keep: (pod) => pod,
    onList(all) {
      const names = new Set(all.map(({ metadata }) => metadata.name));
      for (const [name, pod] of pods) if (!names.has(name)) forget(pod);
      all.forEach(see);
    },
    onEvent(type, pod) {
      see(pod);
      if (type === "DELETED") forget(pod);
    },
    onInterrupted: () => record("interrupted"),
  });
  return pods;
}
