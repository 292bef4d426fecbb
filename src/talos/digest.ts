import { createHash } from "node:crypto";
import { entriesOf, isNull, type Scalar, type Tree } from "../yaml/tree.js";

// Servers record the digest, so any change to how it is made makes every node look outdated.

/** Talos 1.12 reads the values under these keys as text, with quotes or without. */
const TEXT_MAPS = new Set([
  "extraArgs",
  "sysctls",
  "sysfs",
  "env",
  "nodeAnnotations",
  "annotations",
]);
const INTEGER = /^(0x[\da-f]+|0o[0-7]+|0b[01]+|\d+)$/i;
const FLOAT = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;

export function configDigestOf(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 32);
}

/** The same text for the same meaning, whatever the order of keys and documents, and the style. */
export function canonicalText(documents: readonly Tree[]): string {
  return documents
    .map((document) => JSON.stringify(canonical(document, false)))
    .sort()
    .join("\n");
}

function canonical(tree: Tree, asText: boolean): unknown {
  if (tree.kind === "scalar") return asText || !tree.plain ? tree.text : meaningOf(tree);
  if (tree.kind === "list") return tree.items.map((item) => canonical(item, asText));
  const entries = entriesOf(tree)
    .filter(([, value]) => !isNull(value))
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([key, value]) => [key, canonical(value, asText || TEXT_MAPS.has(key))]);
  return { entries };
}

function meaningOf(scalar: Scalar): unknown {
  const { text } = scalar;
  if (isNull(scalar)) return null;
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === "true";
  // Go reads a leading zero as octal.
  if (INTEGER.test(text)) return { number: BigInt(text.replace(/^0(?=[0-7]+$)/, "0o")).toString() };
  return FLOAT.test(text) && Number.isFinite(Number(text)) ? { number: `${Number(text)}` } : text;
}
