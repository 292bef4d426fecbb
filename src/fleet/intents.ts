import { z } from "zod";
import type { StateKey, StateStore } from "../state/store.js";
import type { Instance } from "./instance.js";

const intent = z.object({
  claimed: z.boolean().optional(),
  removal: z.object({ drained: z.array(z.string()), closed: z.boolean() }).optional(),
});

/** By server name: the claims and deletes that its labels do not show. */
export const INTENTS: StateKey<Record<string, z.infer<typeof intent>>> = {
  key: "intents.v1",
  schema: z.record(z.string(), intent),
  empty: {},
};

export function storeIntent(
  store: StateStore,
  name: string,
  value: z.infer<typeof intent> | undefined,
): void {
  const { [name]: _, ...others } = store.get(INTENTS);
  store.set(INTENTS, value ? { ...others, [name]: value } : others);
}

/** A claim matters only until its server has joined. */
export function pruneIntents(
  store: StateStore,
  named: (name: string) => Instance | undefined,
): void {
  const open = Object.entries(store.get(INTENTS)).filter(([name]) => {
    const instance = named(name);
    return instance?.removal ?? instance?.joined === false;
  });
  store.set(INTENTS, Object.fromEntries(open));
}
