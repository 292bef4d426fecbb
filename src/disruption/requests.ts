import type { Cluster } from "../kubernetes/cluster.js";
import { POOL_LABEL } from "../model/names.js";
import { sleep, type Clock } from "../runtime/clock.js";
import { messageOf } from "../runtime/log.js";
import { valueIn } from "../state/store.js";
import { SECOND } from "../units/duration.js";
import { REQUEST_ANNOTATION } from "./command.js";
import { budgetInTheWay, podsToSeeOff, protectionOf } from "./evictable.js";
import { PAUSED, PING, ROLLOUT, type RolloutStatus } from "./status.js";

// The operator's side of recycling. It writes only to the cluster, never to Hetzner.

const WRITE_ATTEMPTS = 10;

type Rollout = RolloutStatus & { paused: boolean };

export async function readRollout(cluster: Cluster): Promise<Rollout> {
  const store = await cluster.readState();
  return { ...valueIn(store, ROLLOUT), paused: valueIn(store, PAUSED) };
}

export function pauseRecycling(cluster: Cluster, paused: boolean): Promise<void> {
  return cluster.writeState({ [PAUSED.key]: JSON.stringify(paused) });
}

interface FollowOptions {
  clock: Clock;
  timeoutMs: number;
  /** Only a status about this config counts: a changed ConfigMap takes a while to reach its pod. */
  target?: string;
  onProgress: (line: string) => void;
}

/** Until the rollout is over, blocked or paused. `current` is false for a status from before the call. */
export async function followRollout(
  cluster: Cluster,
  { clock, timeoutMs, target, onProgress }: FollowOptions,
): Promise<Rollout & { current: boolean; timedOut: boolean }> {
  const deadline = clock.now() + timeoutMs;
  let rollout = await readRollout(cluster);
  const ping = Math.max(rollout.answered, valueIn(await cluster.readState(), PING)) + 1;
  await cluster.writeState({ [PING.key]: JSON.stringify(ping) });
  let said = "";
  for (;;) {
    // An upgrade of the control plane is just when its API comes and goes.
    const read = await readRollout(cluster).catch(messageOf);
    if (typeof read !== "string") rollout = read;
    const current = rollout.answered >= ping && rollout.target === (target ?? rollout.target);
    const ended = current && rollout.state !== "running" && rollout.state !== "waiting";
    if (ended || clock.now() >= deadline) return { ...rollout, current, timedOut: !ended };
    const line = typeof read === "string" ? read : progressLineOf(rollout, ping, current);
    if (line !== said) onProgress((said = line));
    await sleep(clock, SECOND);
  }
}

function progressLineOf(rollout: Rollout, ping: number, current: boolean): string {
  const [first] = rollout.nodes;
  if (rollout.answered < ping) return "Waiting for the provider to answer";
  if (!current || !first) return "Waiting for the provider to load this config";
  return `${rollout.remaining} to go; ${first.name} is ${first.step}: ${first.detail}`;
}

/** Throws if any name is wrong, so that a slip marks nothing. */
export async function nodesToRecycle(
  cluster: Cluster,
  { names, pool }: { names: readonly string[]; pool: string | undefined },
  now: number,
): Promise<{ name: string; pool: string; pods: number; obstacle: string | undefined }[]> {
  const all = await cluster.listNodes();
  const ours = all.filter(({ labels }) => POOL_LABEL in labels);
  const pools = [...new Set(ours.map(({ labels }) => labels[POOL_LABEL]))];
  if (pool !== undefined && !pools.includes(pool)) {
    throw new Error(`pool ${pool} has no nodes; these have: ${pools.join(", ") || "none"}`);
  }
  for (const name of names.filter((it) => !ours.some((node) => node.name === it))) {
    const exists = all.some((node) => node.name === name);
    const hint = pools.includes(name) ? "; for the pool, say --pool" : "";
    throw new Error(`node ${name} ${exists ? "is in none of our pools" : "does not exist"}${hint}`);
  }

  const budgets = await cluster.disruptionBudgets();
  const chosen = [];
  for (const node of ours) {
    const { name, labels } = node;
    if (!names.includes(name) && labels[POOL_LABEL] !== pool) continue;
    const pods = podsToSeeOff(node, await cluster.podsOn(name), now);
    const obstacle = protectionOf(node, pods) ?? budgetInTheWay(pods, budgets, { atOnce: false });
    chosen.push({ name, pool: labels[POOL_LABEL] ?? "", pods: pods.length, obstacle });
  }
  return chosen;
}

export async function askToRecycle(cluster: Cluster, name: string, now: number): Promise<void> {
  const annotations = { [REQUEST_ANNOTATION]: new Date(now).toISOString() };
  for (let attempt = 0; attempt < WRITE_ATTEMPTS; attempt++) {
    const node = await cluster.getNode(name);
    if (!node || (await cluster.changeNode(node, { annotations }))) return;
  }
  throw new Error(`node ${name} keeps changing; try again`);
}
