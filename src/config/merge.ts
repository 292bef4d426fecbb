import type { Findings, Origin } from "../yaml/findings.js";
import { child, entriesOf, itemsOf, nullAt, textOf, withChild, type Tree } from "../yaml/tree.js";

/** Later layers win. Mappings merge key by key and pools by name; any other list is replaced. */
export function mergeLayers(layers: readonly Tree[], at: Origin, findings: Findings): Tree {
  const pools = new Map<string, Tree>();
  for (const layer of layers) {
    const seen = new Map<string, Tree>();
    for (const pool of itemsOf(child(layer, "pools"))) {
      const name = textOf(child(pool, "name")) ?? "";
      const twin = seen.get(name);
      if (twin) {
        const at = child(pool, "name")?.at ?? pool.at;
        findings.fault(at, `${twin.at.key} is named ${name} too; give each pool its own name`);
      }
      seen.set(name, pool);
      pools.set(name, merge(pools.get(name), pool));
    }
  }
  const merged = layers.reduce<Tree>(merge, nullAt(at));
  const listed = layers
    .map((layer) => child(layer, "pools"))
    .findLast((list) => itemsOf(list).length > 0);
  const all: Tree = { kind: "list", items: [...pools.values()], at: listed?.at ?? at };
  return { ...withChild(merged, ["pools"], all), at };
}

export function merge(lower: Tree | undefined, upper: Tree): Tree {
  if (lower?.kind !== "mapping" || upper.kind !== "mapping") return upper;
  const entries = new Map(lower.entries);
  for (const [key, value] of entriesOf(upper)) entries.set(key, merge(entries.get(key), value));
  return { ...upper, entries };
}
