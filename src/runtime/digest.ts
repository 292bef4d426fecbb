import { createHash } from "node:crypto";

/** A short name for a JSON value. Labels and the ConfigMap store these, so it must not change. */
export function digestOf(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 16);
}
