// The Kubernetes objects in a file, however they are wrapped.
import type { YamlLimits } from "../yaml/compose.js";
import type { Findings } from "../yaml/findings.js";
import { joinJsonStream } from "../yaml/json-stream.js";
import { streamYaml } from "../yaml/parse.js";
import { decodeText } from "../yaml/text.js";
import { child, isNull, itemsOf, textOf, type Tree } from "../yaml/tree.js";

/** A document of that many tokens takes about 1 GiB to read. */
const LIMITS: YamlLimits = { documents: Infinity, tokens: 4_000_000, aliasedValues: 1_000_000 };

export interface ManifestFile {
  name: string;
  bytes: Uint8Array;
}

export interface ObjectName {
  group: string;
  kind: string;
  namespace: string | undefined;
  name: string;
  /** Without a `name`, an object replaces no other. */
  generated: boolean;
}

type OnObject = (object: ObjectName, tree: Tree) => void;

export function forEachObject(
  { name, bytes }: ManifestFile,
  findings: Findings,
  onObject: OnObject,
): void {
  /** The items of a typed list, such as a PodList, need not repeat their kind. */
  function visit(tree: Tree, list?: Tree): void {
    const stated = (key: string): string | undefined =>
      textOf(child(tree, key)) ?? (textOf(child(list, key))?.replace(/List$/, "") || undefined);
    const [apiVersion, kind] = [stated("apiVersion"), stated("kind")];
    const items = tree.kind === "list" ? tree : kind?.endsWith("List") && child(tree, "items");
    if (items) {
      for (const item of itemsOf(items)) if (!isNull(item)) visit(item, tree);
    } else if (apiVersion === undefined || kind === undefined) {
      findings.fault(tree.at, "this is not a Kubernetes object: it needs an apiVersion and a kind");
    } else {
      onObject({ group: apiGroupOf(apiVersion), kind, ...metadataOf(tree) }, tree);
    }
  }
  const text = joinJsonStream(withHollowCrds(decodeText(bytes)));
  streamYaml({ text, file: name, limits: LIMITS }, findings, visit);
}

export function apiGroupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
}

function metadataOf(tree: Tree): Omit<ObjectName, "group" | "kind"> {
  const [name, prefix, namespace] = ["name", "generateName", "namespace"].map((key) =>
    textOf(child(tree, "metadata", key)),
  );
  return {
    namespace: namespace || undefined,
    name: name ?? prefix ?? "(unnamed)",
    generated: name === undefined,
  };
}

/** CRDs are most of an operator's bundle, and make no pods. Blank lines keep the others in place. */
function withHollowCrds(text: string): string {
  const isCrd = /^kind: *["']?CustomResourceDefinition["']? *$/m;
  return text
    .split(/^(?=---\s)/m)
    .map((it) => (isCrd.test(it) ? it.replace(/^(?!---\s|kind:|apiVersion:).+/gm, "") : it))
    .join("");
}
