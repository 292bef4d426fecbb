import { z } from "zod";
import type { Instance } from "../fleet/instance.js";
import { entryOf, type Note, type Notes } from "../fleet/notes.js";
import { groupsOfPool, type FleetView } from "../fleet/view.js";
import { MINUTE } from "../runtime/clock.js";
import { keysOf, type Keys } from "./node-change.js";

/** A create can land this long after its user data was rendered. */
const LANDING_MS = 5 * MINUTE;

const era = z.object({
  labels: z.array(z.string()),
  taints: z.array(z.string()),
  /** When the pool stopped listing just these. */
  until: z.number().optional(),
});

type Era = z.infer<typeof era>;

/** By pool, the keys in its servers' user data. A kubelet brings them back with every new Node. */
const REGISTERED: Note<Record<string, Era[]>> = {
  key: "registered.v1",
  schema: z.record(z.string(), z.array(era)),
  empty: {},
};

/** What this server's Node may have registered with, although its pool may no longer list it. */
export function registeredKeysOf(notes: Notes, instance: Instance): Keys {
  const eras = entryOf(notes.get(REGISTERED), instance.pool) ?? [];
  return unionOf(eras.filter((it) => mayBeOf(it, instance)));
}

/** Notes what each pool lists now, and forgets the eras whose servers are gone. */
export function noteRegisteredKeys(notes: Notes, view: FleetView): void {
  const byPool = [...view.pools.keys()].map((pool): [string, Era[]] => {
    const groups = groupsOfPool(view, pool);
    const now = unionOf(
      groups.flatMap((it) => (it.blueprint ? keysOf(it.blueprint.identity) : [])),
    );
    const members = groups.flatMap((it) => it.members);
    const earlier = (entryOf(notes.get(REGISTERED), pool) ?? [])
      .filter((it) => JSON.stringify(unionOf([it])) !== JSON.stringify(now))
      .map((it) => ({ ...it, until: it.until ?? view.at }))
      .filter((it) => members.some(({ instance }) => mayBeOf(it, instance)));
    return [pool, [...earlier, now]];
  });
  notes.set(REGISTERED, Object.fromEntries(byPool));
}

function mayBeOf({ until = Infinity }: Era, { server }: Instance): boolean {
  return !server || server.createdAt <= until + LANDING_MS;
}

function unionOf(all: readonly Keys[]): Era {
  const union = (kind: keyof Keys): string[] =>
    [...new Set(all.flatMap((keys) => keys[kind]))].toSorted();
  return { labels: union("labels"), taints: union("taints") };
}
