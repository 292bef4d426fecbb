import type { Scalar, Tree } from "./tree.js";

/** Covers every spelling of a number, boolean, date or null. What is left is a string anyway. */
const SAFE_PLAIN = /^(?:[\w.+~/]|-[\w.])[\w.+~/=@:, -]*$/;
const SAFE_KEY = /^(?!(?:true|false|null|yes|no|on|off|y|n)$)[a-z$][\w./-]*$/i;

/**
 * Writes plain scalars as they were typed and all others in quotes. A library would write them
 * from their JavaScript values, and `0o644`, `1.10` or `"off"` would change meaning for Go.
 */
export function writeYaml(documents: readonly Tree[]): string {
  return documents.map((document) => `${linesOf(document).join("\n")}\n`).join("---\n");
}

function linesOf(tree: Tree): string[] {
  if (tree.kind === "scalar") return [writeScalar(tree)];
  if (isInline(tree)) return [tree.kind === "list" ? "[]" : "{}"];
  if (tree.kind === "list") {
    return tree.items.flatMap((item) => linesOf(item).map((line, i) => (i ? "  " : "- ") + line));
  }
  return [...tree.entries].flatMap(([name, value]) => {
    const key = SAFE_KEY.test(name) ? name : quote(name);
    const lines = linesOf(value);
    if (isInline(value)) return [`${key}: ${lines.join("")}`];
    return [`${key}:`, ...lines.map((line) => `  ${line}`)];
  });
}

function isInline(tree: Tree): boolean {
  if (tree.kind === "scalar") return true;
  return (tree.kind === "list" ? tree.items.length : tree.entries.size) === 0;
}

function writeScalar({ text, plain, tag }: Scalar): string {
  const prefix = tag === undefined ? "" : `!<${tag}> `;
  if (plain && text === "") return `${prefix}null`;
  return prefix + (plain && SAFE_PLAIN.test(text) && !/:( |$)/.test(text) ? text : quote(text));
}

/** JSON leaves these characters bare, and YAML reads them as line breaks or refuses them. */
function quote(text: string): string {
  return JSON.stringify(text).replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
