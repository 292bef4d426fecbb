import { z } from "zod";
import type { Pod } from "../model/pod.js";
import type { LeaderContext } from "../state/leader-context.js";
import type { StateKey } from "../state/store.js";
import { MINUTE } from "../units/duration.js";
import { progressOf } from "./progress.js";

/** The API server dates pods by its own clock. */
const CLOCK_SKEW_MS = MINUTE;

const drains = z.array(
  z.object({ node: z.string(), since: z.number(), owners: z.record(z.string(), z.number()) }),
);

/** The controllers, by UID, whose pods a drain has evicted, and how many each had waiting before. */
const EVICTED: StateKey<z.infer<typeof drains>> = { key: "evicted.v1", schema: drains, empty: [] };

/** Saved before the evictions, so that a restart still waits for their successors. */
export async function noteEvictions(
  { store, cluster }: LeaderContext,
  drain: { node: string; since: number },
  pods: readonly Pod[],
): Promise<void> {
  const before = store.get(EVICTED).find(({ node }) => node === drain.node);
  const owners = { ...before?.owners };
  const added = pods.flatMap((pod) => pod.controller?.uid ?? []).filter((uid) => !(uid in owners));
  if (added.length > 0) {
    const pending = await cluster.unscheduledPods();
    for (const uid of added) owners[uid] = ownedBy(uid, pending).length;
    const others = store.get(EVICTED).filter((it) => it !== before);
    store.set(EVICTED, [...others, { ...(before ?? drain), owners }]);
  }
  await store.save();
}

/** One line for each ended drain whose pods do not all have a node again. The rest are forgotten. */
export async function unsettledDrains({ store, cluster, nodes }: LeaderContext): Promise<string[]> {
  const ended = store.get(EVICTED).filter(({ node: name }) => {
    const node = nodes.nodes.get(name);
    return !node || progressOf(node)?.step !== "draining";
  });
  if (ended.length === 0) return [];
  const pending = await cluster.unscheduledPods();
  return ended.flatMap((drain) => {
    // A replica that was waiting already may take the new room, and then nothing is worse than it was.
    const homeless = Object.entries(drain.owners)
      .flatMap(([uid, before]) => {
        const waiting = ownedBy(uid, pending);
        return waiting.length > before ? waiting : [];
      })
      .find(({ createdAt }) => createdAt >= drain.since - CLOCK_SKEW_MS);
    if (homeless) {
      const pod = `${homeless.namespace}/${homeless.name}`;
      return [`pod ${pod}, which moved off ${drain.node}, has no node to run on yet`];
    }
    store.set(
      EVICTED,
      store.get(EVICTED).filter((other) => other !== drain),
    );
    return [];
  });
}

function ownedBy(uid: string, pods: readonly Pod[]): Pod[] {
  return pods.filter(({ controller }) => controller?.uid === uid);
}
