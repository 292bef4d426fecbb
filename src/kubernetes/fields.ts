// A manifest's scalars arrive as the text that was typed, and an API server's as JSON values.
import { z } from "zod";

const WHOLE = "must be a whole number from 0 to 1000000";

export const count = z
  .union([z.number(), z.string().regex(/^\+?\d+$/, WHOLE)], WHOLE)
  .transform(Number)
  .pipe(z.number().int(WHOLE).min(0, WHOLE).max(1_000_000, WHOLE));

/** kubectl reads YAML 1.1, which has these spellings too. */
export const toggle = z.union(
  [z.boolean(), z.stringbool({ truthy: ["true", "yes", "on"], falsy: ["false", "no", "off"] })],
  "must be true or false",
);

/** Kubernetes does not tell an empty string from one that is left out. */
export const optionalText = z
  .string()
  .nullish()
  .transform((text) => text || undefined);

/** A mapping that may be left out, as if it were empty. */
export function section<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodType<z.output<z.ZodObject<Shape>>> {
  return z.preprocess((value) => value ?? {}, z.object(shape));
}

export function listOf<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> {
  return z.preprocess((value) => value ?? [], z.array(item));
}
