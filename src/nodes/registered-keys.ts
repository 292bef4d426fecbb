import { z } from "zod";
import { installedAt, type Instance } from "../fleet/instance.js";
import type { NodeMember } from "../fleet/member.js";
import { groupsOfPool, type Snapshot } from "../fleet/snapshot.js";
import { taintId } from "../model/node.js";
import { entryOf } from "../model/stored.js";
import { digestOf } from "../runtime/digest.js";
import type { StateKey, StateStore } from "../state/store.js";
import { MINUTE } from "../units/duration.js";
import { keysOf, type Keys } from "./change.js";

/** A create can land this long after its user data was rendered. */
const LANDING_MS = 5 * MINUTE;

const keySet = z.object({
  labels: z.array(z.string()),
  taints: z.array(z.string()),
  /** When the pool stopped listing just these. */
  until: z.number().optional(),
});

type KeySet = z.infer<typeof keySet>;

/** By pool, the keys in its servers' user data. A kubelet brings them back with every new Node. */
const REGISTERED: StateKey<Record<string, KeySet[]>> = {
  key: "registered.v1",
  schema: z.record(z.string(), z.array(keySet)),
  empty: {},
};

/** What this server's Node may have registered with, although its pool may no longer list it. */
export function registeredKeysOf(store: StateStore, { instance, node }: NodeMember): Keys {
  const keySets = entryOf(store.get(REGISTERED), instance.pool) ?? [];
  const { labels, taints } = unionOf(keySets.filter((it) => mayBeOf(it, instance)));
  return {
    labels: Object.keys(node.labels).filter((key) => labels.includes(shortened(key))),
    taints: node.taints.map(taintId).filter((id) => taints.includes(shortened(id))),
  };
}

/** A key may have 317 characters, and the keys of 200 pools have to fit the ConfigMap. */
function shortened(key: string): string {
  return key.length > 48 ? digestOf(key) : key;
}

/** Stores what each pool lists now, and forgets the lists whose servers are gone. */
export function storeRegisteredKeys(store: StateStore, snapshot: Snapshot): void {
  const byPool = [...snapshot.pools.keys()].map((pool): [string, KeySet[]] => {
    const groups = groupsOfPool(snapshot, pool);
    const now = unionOf(groups.flatMap((it) => (it.offering ? keysOf(it.offering.identity) : [])));
    const members = groups.flatMap((it) => it.members);
    const earlier = (entryOf(store.get(REGISTERED), pool) ?? [])
      .filter((it) => JSON.stringify(unionOf([it])) !== JSON.stringify(now))
      .map((it) => ({ ...it, until: it.until ?? snapshot.at }))
      // At a standstill the servers may be unknown.
      .filter(
        (it) =>
          snapshot.standstill !== undefined ||
          members.some(({ instance }) => mayBeOf(it, instance)),
      );
    return [pool, [...earlier, now]];
  });
  store.set(REGISTERED, Object.fromEntries(byPool));
}

function mayBeOf({ until = Infinity }: KeySet, instance: Instance): boolean {
  return (installedAt(instance) ?? 0) <= until + LANDING_MS;
}

function unionOf(all: readonly Keys[]): KeySet {
  const union = (kind: keyof Keys): string[] =>
    [...new Set(all.flatMap((keys) => keys[kind].map(shortened)))].toSorted();
  return { labels: union("labels"), taints: union("taints") };
}
