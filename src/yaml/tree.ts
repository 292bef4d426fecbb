import type { Origin } from "./findings.js";

/**
 * A YAML document with its aliases and merge keys resolved. Scalars stay the text that was typed,
 * so `1.10` and `0o644` keep their meaning for whoever reads them next.
 */
export type Tree = Scalar | List | Mapping;

export interface Scalar {
  kind: "scalar";
  text: string;
  /** Written without quotes, so that it may stand for a number, a boolean or null. */
  plain: boolean;
  tag?: string;
  at: Origin;
}

export interface List {
  kind: "list";
  items: Tree[];
  at: Origin;
}

export interface Mapping {
  kind: "mapping";
  entries: Map<string, Tree>;
  at: Origin;
}

/** Plain data, parts of which may be trees already. */
export type Data = Tree | string | undefined | readonly Data[] | { [key: string]: Data };

export function isNull(tree: Tree): boolean {
  return tree.kind === "scalar" && tree.plain && /^(~|null|Null|NULL|)$/.test(tree.text);
}

export function nullAt(at: Origin): Scalar {
  return { kind: "scalar", text: "", plain: true, at };
}

export function child(tree: Tree | undefined, ...path: (string | number)[]): Tree | undefined {
  return path.reduce<Tree | undefined>((parent, step) => {
    if (typeof step === "number") return itemsOf(parent)[step];
    return parent?.kind === "mapping" ? parent.entries.get(step) : undefined;
  }, tree);
}

/** For formats that other programs read without regard to the case of keys. */
export function looseChild(tree: Tree | undefined, ...path: string[]): Tree | undefined {
  return path.reduce<Tree | undefined>(
    (parent, key) =>
      entriesOf(parent).find(([name]) => name.toLowerCase() === key.toLowerCase())?.[1],
    tree,
  );
}

/** Undefined for null and for anything but a scalar. */
export function textOf(tree: Tree | undefined): string | undefined {
  return tree?.kind === "scalar" && !isNull(tree) ? tree.text : undefined;
}

export function itemsOf(tree: Tree | undefined): Tree[] {
  return tree?.kind === "list" ? tree.items : [];
}

export function entriesOf(tree: Tree | undefined): [string, Tree][] {
  return tree?.kind === "mapping" ? [...tree.entries] : [];
}

/** Entries that are undefined are left out. */
export function treeOf(data: Data, at: Origin): Tree {
  if (data === undefined) return nullAt(at);
  if (typeof data === "string") return { kind: "scalar", text: data, plain: false, at };
  if (isList(data)) return { kind: "list", items: data.map((item) => treeOf(item, at)), at };
  if (isTree(data)) return data;
  const stated = Object.entries(data).filter(([, value]) => value !== undefined);
  return { kind: "mapping", entries: new Map(stated.map(([k, v]) => [k, treeOf(v, at)])), at };
}

/** Strings, arrays and objects. Nulls are left out. */
export function dataOf(tree: Tree): unknown {
  if (tree.kind === "scalar") return tree.text;
  if (tree.kind === "list") return tree.items.filter((item) => !isNull(item)).map(dataOf);
  const stated = entriesOf(tree).filter(([, value]) => !isNull(value));
  return Object.fromEntries(stated.map(([key, value]) => [key, dataOf(value)]));
}

/** A copy with `value` at `path`. The rest is shared with the original. */
export function withChild(tree: Tree, path: readonly string[], value: Tree): Tree {
  const [key, ...rest] = path;
  if (key === undefined) return value;
  const changed = withChild(child(tree, key) ?? nullAt(tree.at), rest, value);
  return { kind: "mapping", entries: new Map(entriesOf(tree)).set(key, changed), at: tree.at };
}

/** A copy without what is at `path`, and without the mappings on the way that are then empty. */
export function withoutChild(tree: Tree, path: readonly string[]): Tree {
  const [key = "", ...rest] = path;
  const below = child(tree, key);
  if (tree.kind !== "mapping" || !below) return tree;
  const entries = new Map(tree.entries);
  const left = rest.length === 0 ? nullAt(tree.at) : withoutChild(below, rest);
  if (isNull(left) || (left.kind === "mapping" && left.entries.size === 0)) entries.delete(key);
  else entries.set(key, left);
  return { ...tree, entries };
}

function isList(data: Data): data is readonly Data[] {
  return Array.isArray(data);
}

function isTree(data: object): data is Tree {
  return "kind" in data && "at" in data && typeof data.at === "object";
}
