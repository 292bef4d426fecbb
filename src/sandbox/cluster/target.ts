import { KubeError } from "../../kubernetes/api.js";
import { meets, type Requirement } from "../../model/pod.js";
import { valueAt } from "./json.js";
import type { StoredObject } from "./store.js";

/** What a request's path points at. */
export interface Target {
  resource: string;
  namespace: string | undefined;
  name: string | undefined;
  subresource: string | undefined;
  query: URLSearchParams;
  /** By namespace, field selector and label selector. */
  selects: (object: StoredObject) => boolean;
}

const PATH =
  /^\/(?:api|apis\/[^/]+)\/[^/]+(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+))?(?:\/([^/]+))?$/;
const TERM = /^\s*(!?)([\w./-]+)\s*(?:(!=|==?)\s*(.*?))?\s*$/;

export function targetOf(url: string): Target {
  const [path = "", search] = url.split("?");
  const [, namespace, resource, name, subresource] = (PATH.exec(path) ?? []).map(
    (part) => part && decodeURIComponent(part),
  );
  if (!resource) throw new KubeError(404, `the sandbox's API server has no path ${path}`);
  const query = new URLSearchParams(search);
  const fields = termsOf(query.get("fieldSelector"));
  const labels = termsOf(query.get("labelSelector"));
  const selects = (object: StoredObject): boolean =>
    (namespace === undefined || object.metadata.namespace === namespace) &&
    fields.every((term) => meets({ [term.key]: fieldOf(object, term.key) }, term)) &&
    labels.every((term) => meets(object.metadata.labels ?? {}, term));
  return { resource, namespace, name, subresource, query, selects };
}

function termsOf(selector: string | null): Requirement[] {
  if (!selector) return [];
  return selector.split(/(?<!\\),/).map((text) => {
    const [, negated, key, sign, value = ""] = TERM.exec(text) ?? [];
    if (!key) throw new KubeError(400, `the sandbox's API server cannot select by "${text}"`);
    if (!sign) return { key, operator: negated ? "DoesNotExist" : "Exists", values: [] };
    const values = [value.replace(/\\(.)/g, "$1")];
    return { key, operator: sign === "!=" ? "NotIn" : "In", values };
  });
}

function fieldOf(object: StoredObject, field: string): string {
  const value = valueAt(object, ...field.split(".")) ?? "";
  return typeof value === "string" ? value : JSON.stringify(value);
}
