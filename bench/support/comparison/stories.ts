// Eight things that happen to a cluster. Each is judged by the fleet that it leaves behind.
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { MINUTE, SECOND } from "../../../src/units/duration.js";
import { create, deployment, scale } from "../../../test/support/cluster.js";
import { optimumOf } from "../../../test/support/optimum.js";
import { DAEMON, enterAll, eventsOf, TYPES, type Contender } from "./contest.js";

/** Karpenter can take this long between two moves. */
const QUIET_MS = 90 * SECOND;
const PATIENCE = { timeout: 20 * MINUTE, interval: SECOND };

/** In millicores and MiB. No two pods of an app that is `apart` may share a node. */
const APPS = {
  front: { cpu: 250, memory: 512 },
  web: { cpu: 750, memory: 1024 },
  api: { cpu: 1000, memory: 2048 },
  workers: { cpu: 2000, memory: 2048 },
  search: { cpu: 3000, memory: 4096 },
  database: { cpu: 6000, memory: 12_288 },
  training: { cpu: 12_000, memory: 20_480 },
  brokers: { cpu: 500, memory: 1024, apart: true },
};

/** A step sets what it names. The next comes `thenMs` later, or else once every pod runs. */
interface Step {
  replicas?: Partial<Record<keyof typeof APPS, number>>;
  soldOut?: string[];
  thenMs?: number;
}

interface Story {
  name: string;
  steps: Step[];
  /** A fleet has settled when nothing has changed for this long. */
  quietMs?: number;
}

export const STORIES: Story[] = [
  {
    name: "a mixed burst",
    steps: [{ replicas: { front: 14, api: 8, search: 3, database: 1 } }],
  },
  {
    name: "an evening",
    steps: [
      { replicas: { web: 16, api: 12, workers: 6 } },
      { replicas: { web: 4, api: 4, workers: 2 } },
    ],
  },
  {
    name: "pods one by one",
    steps: Array.from({ length: 14 }, (_, at) => ({
      replicas: { web: at + 1 },
      thenMs: 15 * SECOND,
    })),
  },
  {
    name: "a large node with little left",
    steps: [
      { replicas: { training: 1 } },
      { replicas: { front: 4 } },
      { replicas: { training: 0 } },
    ],
  },
  {
    name: "large types sold out",
    steps: [{ soldOut: ["cx43", "cx53"], replicas: { front: 8, api: 8, database: 1 } }],
  },
  {
    name: "one type sold out",
    steps: [{ soldOut: ["cx53"], replicas: { api: 14 } }],
  },
  {
    name: "stock that returns",
    steps: [{ soldOut: ["cx23", "cx33", "cx43", "cx53"], replicas: { api: 10 } }, { soldOut: [] }],
    // CA and ours both leave a type alone for five minutes after a refusal.
    quietMs: 7 * MINUTE,
  },
  {
    name: "pods that must stay apart",
    steps: [{ replicas: { brokers: 4, api: 10 } }],
  },
];

export async function playStory(contenders: Contender[], story: Story) {
  const entries = await enterAll(contenders, story.name);
  await Promise.all(entries.map((entry) => play(entry, story)));
}

async function play({ stage: { api }, setSoldOut, record, pods, changedAt }, story) {
  const { steps, quietMs = QUIET_MS } = story;
  await create(api, ...Object.keys(endOf(steps).replicas).map(deploymentOf));
  const wanted = {};
  const allRun = () =>
    pods.size === Object.values(wanted).reduce((sum, count) => sum + count) &&
    [...pods.values()].every(({ status }) => status.phase === "Running");

  for (const { replicas = {}, soldOut, thenMs } of steps) {
    if (soldOut) await setSoldOut(soldOut);
    Object.assign(wanted, replicas);
    record("step", { replicas, soldOut });
    await Promise.all(Object.entries(replicas).map(([app, count]) => scale(api, app, count)));
    await (thenMs ? sleep(thenMs) : expect.poll(allRun, PATIENCE).toBe(true));
  }
  await expect.poll(() => allRun() && Date.now() - changedAt() > quietMs, PATIENCE).toBe(true);
  record("ended");
}

function deploymentOf(app: string) {
  const { cpu, memory, apart } = APPS[app];
  const term = { topologyKey: "kubernetes.io/hostname", labelSelector: { matchLabels: { app } } };
  const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } };
  const size = { cpu: `${cpu}m`, memory: `${memory}Mi` };
  return deployment(app, { replicas: 0, ...size, spec: apart && { affinity } });
}

/** The replicas and the stock that the steps leave behind. */
function endOf(steps) {
  return {
    replicas: Object.assign({}, ...steps.map(({ replicas }) => replicas)),
    soldOut: steps.findLast(({ soldOut }) => soldOut)?.soldOut ?? [],
  };
}

export function optimumFor({ steps }: Story) {
  const { replicas, soldOut } = endOf(steps);
  const sizes = Object.entries(replicas).map(([app, count]) => ({ ...APPS[app], count }));
  return optimumOf(
    sizes.filter(({ count }) => count > 0),
    TYPES.filter(({ name }) => !soldOut.includes(name)).map(offerOf),
  );
}

function offerOf({ name, cpu, memory, pods, monthly }) {
  return {
    name,
    cpu: cpu - DAEMON.cpu,
    memory: memory - DAEMON.memory,
    pods: pods - 1,
    price: monthly,
  };
}

export function resultOfStory({ name }: Contender, story: Story) {
  const those = eventsOf(story.name, name);
  expect(those("ended"), `${name} settled`).toHaveLength(1);
  const left = those("created").filter(({ id }) => !those("deleted").some((it) => it.id === id));
  return {
    fleet: left.map(({ serverType }) => offerOf(TYPES.find((type) => type.name === serverType))),
    evictions: those("evicted").length,
  };
}
