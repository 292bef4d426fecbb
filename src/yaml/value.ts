import type { z } from "zod";
import { childKey, type Findings } from "./findings.js";
import { child, dataOf, isNull, type Tree } from "./tree.js";

const SHAPES: Record<string, string> = {
  object: "a mapping",
  record: "a mapping",
  array: "a list",
};

/** Reads a file of another program's format. Undefined, with a fault for each issue, if it fails. */
export function valueOf<T>(tree: Tree, schema: z.ZodType<T>, findings: Findings): T | undefined {
  const parsed = schema.safeParse(dataOf(tree));
  for (const issue of parsed.error?.issues ?? []) {
    const path = issue.path.filter((step) => typeof step !== "symbol");
    const value = child(tree, ...path);
    // What is left out has no line, so the fault goes to the nearest thing above it.
    const { at } = path.reduce<Tree>((above, step) => child(above, step) ?? above, tree);
    const expected = /expected (\w+), received/.exec(issue.message)?.[1];
    const wrong =
      value && !isNull(value) ? `must be ${SHAPES[expected ?? ""] ?? "text"}` : "is required";
    const key = path.reduce<string>(childKey, tree.at.key);
    findings.fault({ ...at, key }, expected ? wrong : issue.message);
  }
  return parsed.data;
}
