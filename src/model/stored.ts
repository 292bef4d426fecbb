import type { ZodType } from "zod";
import { orUndefined } from "../units/or-undefined.js";

/** Undefined for text that is not JSON of this shape. */
export function parseStored<T>(schema: ZodType<T>, text: string | undefined): T | undefined {
  return text === undefined ? undefined : orUndefined(() => schema.parse(JSON.parse(text)));
}

/** For stored state that is keyed by a name the user chose, which may well be `constructor`. */
export function entryOf<T>(record: Readonly<Record<string, T>>, name: string): T | undefined {
  return Object.hasOwn(record, name) ? record[name] : undefined;
}
