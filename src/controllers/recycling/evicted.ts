import { z } from "zod";
import type { Note } from "../../fleet/notes.js";
import type { Term } from "../../fleet/term.js";
import type { Pod } from "../../placement/pod.js";
import { MINUTE } from "../../runtime/clock.js";
import { progressOf } from "./progress.js";

/** The API server dates pods by its own clock. */
const CLOCK_SKEW_MS = MINUTE;

const drains = z.array(
  z.object({ node: z.string(), since: z.number(), owners: z.array(z.string()) }),
);

/** The controllers, by UID, whose pods a drain has evicted. */
const EVICTED: Note<z.infer<typeof drains>> = { key: "evicted.v1", schema: drains, empty: [] };

/** Saved before the evictions, so that a restart still waits for their successors. */
export async function noteEvictions(
  { notes }: Term,
  drain: { node: string; since: number },
  pods: readonly Pod[],
): Promise<void> {
  const all = notes.get(EVICTED);
  const before = all.find(({ node }) => node === drain.node) ?? { ...drain, owners: [] };
  const owners = new Set([...before.owners, ...pods.flatMap((pod) => pod.controller?.uid ?? [])]);
  if (owners.size > before.owners.length) {
    notes.set(EVICTED, [...all.filter((it) => it !== before), { ...before, owners: [...owners] }]);
  }
  await notes.save();
}

/** One line for each ended drain whose pods do not all have a node again. The rest are forgotten. */
export async function unsettledDrains({ notes, cluster, nodes }: Term): Promise<string[]> {
  const ended = notes.get(EVICTED).filter(({ node: name }) => {
    const node = nodes.nodes.get(name);
    return !node || progressOf(node)?.step !== "draining";
  });
  if (ended.length === 0) return [];
  const pending = await cluster.unscheduledPods();
  return ended.flatMap((drain) => {
    const homeless = pending.find(
      ({ controller, createdAt }) =>
        drain.owners.includes(controller?.uid ?? "") && createdAt >= drain.since - CLOCK_SKEW_MS,
    );
    if (homeless) {
      const pod = `${homeless.namespace}/${homeless.name}`;
      return [`pod ${pod}, which moved off ${drain.node}, has no node to run on yet`];
    }
    notes.set(
      EVICTED,
      notes.get(EVICTED).filter((other) => other !== drain),
    );
    return [];
  });
}
