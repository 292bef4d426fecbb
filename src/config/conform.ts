import { z } from "zod";
import type { Findings } from "../yaml/findings.js";
import { isNull, nullAt, type Mapping, type Tree } from "../yaml/tree.js";
import { closest, fold } from "./suggest.js";

type Schema = z.core.$ZodType;

/** Keys that are another spelling of a neighbour. */
const SYNONYMS = new Map([["site", "zone"]]);

/**
 * Holds a tree against a schema and reports every fault. What comes back always parses: keys are
 * respelt as the schema has them, and a faulty value is a null, so that it is not missed as well.
 */
export function conform(tree: Tree, schema: Schema, findings: Findings): Tree {
  if (findings.full) return nullAt(tree.at);
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodNonOptional) {
    return conform(tree, schema.unwrap(), findings);
  }
  if (schema instanceof z.ZodUnion) {
    const wantsMapping = tree.kind === "mapping";
    const option = schema.options.find((each) => each instanceof z.ZodObject === wantsMapping);
    return conform(tree, option ?? schema, findings);
  }
  if (schema instanceof z.ZodArray) return conformList(tree, schema, findings);
  if (schema instanceof z.ZodObject || schema instanceof z.ZodRecord) {
    if (tree.kind !== "mapping") {
      return refuse(tree, "must be a mapping, with each key: value indented below it", findings);
    }
    return schema instanceof z.ZodObject
      ? conformSection(tree, schema, findings)
      : conformRecord(tree, schema, findings);
  }
  if (tree.kind !== "scalar") {
    return refuse(tree, `must be a single value, not a ${tree.kind}`, findings);
  }
  const { data, error } = z.safeParse(schema, tree.text);
  if (error) return refuse(tree, error.issues[0]?.message ?? "", findings);
  const text = typeof data === "string" ? data : tree.text;
  // Selectors elsewhere must spell a name as its label does, so a change of case is pointed out.
  if (z.globalRegistry.get(schema)?.pattern && text !== tree.text.trim()) {
    findings.warn(tree.at, `is read as ${text}, since names are lower case`);
  }
  return { ...tree, text, plain: false };
}

function refuse(tree: Tree, message: string, findings: Findings): Tree {
  findings.fault(tree.at, message);
  return nullAt(tree.at);
}

function conformList(tree: Tree, schema: z.ZodArray, findings: Findings): Tree {
  if (tree.kind === "mapping") {
    return refuse(tree, 'must be a list; start each entry with "- "', findings);
  }
  const stated =
    tree.kind === "list"
      ? tree.items.filter((item) => !isNull(item))
      : tree.text.split(",").flatMap((text) => (text.trim() ? [{ ...tree, text }] : []));
  const most = schema.meta()?.maxItems;
  if (typeof most === "number" && stated.length > most) {
    return refuse(tree, `has ${stated.length} entries, and at most ${most} are allowed`, findings);
  }
  const items = stated.map((item) => conform(item, schema.element, findings));
  return { kind: "list", items: items.filter((item) => !isNull(item)), at: tree.at };
}

function conformSection(tree: Mapping, schema: z.ZodObject, findings: Findings): Tree {
  const shape: Record<string, Schema> = schema.shape;
  const known = Object.keys(shape);
  const entries = new Map<string, Tree>();
  for (const [typed, value] of tree.entries) {
    if (findings.full) break;
    const spelt = known.find((name) => fold(name) === fold(typed));
    const field = spelt && shape[spelt];
    if (!field && takesAsOther(schema, typed)) {
      if (!isNull(value))
        entries.set(typed, conform(value, schema.def.catchall ?? z.never(), findings));
      continue;
    }
    if (!field) {
      findings.fault(value.at, `unknown key; ${adviceFor(typed, shape)}`);
      // The key that was meant is not reported as missing too.
      const meant = closest(typed, known);
      if (meant && !tree.entries.has(meant)) entries.set(meant, nullAt(value.at));
      continue;
    }
    const key = SYNONYMS.get(spelt) ?? spelt;
    const first = entries.get(key);
    if (first && !isNull(first))
      findings.fault(value.at, `means the same as ${first.at.key}; keep one`);
    if (!isNull(value)) entries.set(key, conform(value, field, findings));
  }
  const required = known.filter((key) => !(shape[key] instanceof z.ZodOptional));
  const lacking = required.filter((key) => isNull(entries.get(key) ?? nullAt(tree.at)));
  for (const key of lacking) if (!entries.has(key)) findings.fault(tree.at, `needs the key ${key}`);
  return lacking.length > 0 ? nullAt(tree.at) : { ...tree, entries };
}

/** A section may take keys beyond its own, if it says what they look like. */
function takesAsOther(schema: z.ZodObject, key: string): boolean {
  const { data } = z.object({ pattern: z.string() }).safeParse(schema.meta()?.propertyNames);
  return data !== undefined && new RegExp(data.pattern).test(key);
}

function conformRecord(tree: Mapping, schema: z.ZodRecord, findings: Findings): Tree {
  const entries = new Map<string, Tree>();
  for (const [text, value] of tree.entries) {
    const key = conform(
      { kind: "scalar", text, plain: false, at: value.at },
      schema.keyType,
      findings,
    );
    const stated = isNull(value) ? nullAt(value.at) : value;
    if (!isNull(key)) entries.set(text.trim(), conform(stated, schema.valueType, findings));
  }
  return { ...tree, entries };
}

function adviceFor(typed: string, shape: Record<string, Schema>): string {
  const [home] = Object.entries(shape).flatMap(([name, field]) =>
    keysOf(field).some((key) => fold(key) === fold(typed)) ? [name] : [],
  );
  if (home) return `it belongs under ${home}`;
  const guess = closest(typed, Object.keys(shape));
  return guess ? `did you mean ${guess}?` : `the keys here are ${Object.keys(shape).join(", ")}`;
}

function keysOf(schema: Schema): string[] {
  if (schema instanceof z.ZodOptional) return keysOf(schema.unwrap());
  if (schema instanceof z.ZodArray) return keysOf(schema.element);
  return schema instanceof z.ZodObject ? Object.keys(schema.shape) : [];
}
