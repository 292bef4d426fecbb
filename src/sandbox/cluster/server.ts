import { isDeepStrictEqual } from "node:util";
import { KubeError, type Method, type Page } from "../../kubernetes/api.js";
import type { Metadata, NodeObject } from "../../kubernetes/objects.js";
import type { PodObject } from "../../kubernetes/pods.js";
import { checkBudgets, deletePod } from "./disruption.js";
import { mergePatch, valueAt } from "./json.js";
import type { Store, StoredObject } from "./store.js";
import { targetOf, type Target } from "./target.js";

interface Body {
  metadata?: Partial<Metadata>;
  preconditions?: Partial<Metadata>;
  gracePeriodSeconds?: number;
  deleteOptions?: Body;
}

/** The status of these is written only through `/status`. */
const WITH_STATUS = new Set(["nodes", "pods", "deployments", "poddisruptionbudgets"]);
const LABEL_VALUE = /^([a-z0-9]([\w.-]{0,61}[a-z0-9])?)?$/i;
const OPEN_LISTS = 16;

/** Answers requests as a Kubernetes API server would. Any plural is a resource. */
export class Server {
  readonly store: Store;
  readonly #version: string;
  /** The pages still to come, by continue token. */
  readonly #lists = new Map<string, { items: StoredObject[]; resourceVersion: string }>();
  #tokens = 0;

  constructor(store: Store, version: string) {
    this.store = store;
    this.#version = version;
  }

  answer(method: Method, path: string, body: Body = {}): unknown {
    if (path === "/version") return { gitVersion: this.#version };
    const target = targetOf(path);
    const { resource, namespace, name, subresource } = target;
    if (name === undefined && method === "GET") return this.#list(target);
    if (name === undefined && method === "POST") return this.#create(target, body);
    if (name === undefined) throw new KubeError(405, `${method} needs the name of an object`);
    const object = this.store.get(resource, { namespace, name });
    if (!object) throw new KubeError(404, `${resource} "${name}" not found`);
    switch (method) {
      case "GET":
        return object;
      case "PUT":
        return this.#update(target, object, body as StoredObject);
      case "PATCH":
        return this.#update(
          target,
          object,
          Array.isArray(body) ? jsonPatch(object, body) : mergePatch(object, body),
        );
      case "DELETE":
        return this.#delete(resource, object, body);
      case "POST":
        if (subresource !== "eviction") throw new KubeError(405, `cannot POST to ${path}`);
        checkBudgets(this.store, object as PodObject);
        return this.#delete(resource, object, body.deleteOptions ?? {});
    }
  }

  #list({ resource, query, selects }: Target): Page<StoredObject> {
    const token = query.get("continue");
    const list = token
      ? this.#lists.get(token)
      : {
          items: this.store.all(resource).filter(selects),
          resourceVersion: String(this.store.version),
        };
    if (!list) throw new KubeError(410, "the continue token has expired");
    if (token) this.#lists.delete(token);
    const { items, resourceVersion } = list;
    const limit = Number(query.get("limit")) || items.length;
    if (items.length <= limit) return { metadata: { resourceVersion }, items };
    const next = String(++this.#tokens);
    this.#lists.set(next, { items: items.slice(limit), resourceVersion });
    for (const old of [...this.#lists.keys()].slice(0, -OPEN_LISTS)) this.#lists.delete(old);
    return { metadata: { resourceVersion, continue: next }, items: items.slice(0, limit) };
  }

  #create({ resource, namespace }: Target, body: Body): StoredObject {
    const { uid: _ignored, ...given } = body.metadata ?? {};
    const metadata = { ...given, ...(namespace && { namespace }) };
    const { name } = metadata;
    if (name === undefined && !("generateName" in metadata)) invalid("a name is required");
    if (name !== undefined && this.store.get(resource, { namespace, name })) {
      throw new KubeError(409, `${resource} "${name}" already exists`);
    }
    const draft = {
      ...body,
      metadata,
      ...(resource === "pods" && { status: { phase: "Pending" } }),
    };
    validate(resource, draft as StoredObject);
    return this.store.create(resource, draft);
  }

  #update(target: Target, before: StoredObject, given: StoredObject): StoredObject {
    const { resource, subresource } = target;
    checkPreconditions(before, given.metadata);
    const { name, namespace, uid, resourceVersion, creationTimestamp } = before.metadata;
    // A pod's status takes its metadata along (podStatusStrategy in Kubernetes 1.34).
    const { metadata } = resource === "pods" ? given : before;
    const after =
      subresource === "status" ? { ...before, metadata, status: given.status } : { ...given };
    if (!subresource && WITH_STATUS.has(resource)) after.status = before.status;
    if (after.status === undefined) delete after.status;
    const edits = isDeepStrictEqual(before.spec, after.spec) ? 0 : 1;
    after.metadata = {
      ...after.metadata,
      name,
      ...(namespace && { namespace }),
      uid,
      resourceVersion,
      creationTimestamp,
      generation: (before.metadata.generation ?? 1) + edits,
    };
    validate(resource, after, before);
    return this.store.put(resource, after);
  }

  #delete(resource: string, object: StoredObject, options: Body): object {
    checkPreconditions(object, options.preconditions);
    if (resource === "pods") deletePod(this.store, object as PodObject, options.gracePeriodSeconds);
    else this.store.delete(resource, object);
    return { kind: "Status", status: "Success" };
  }
}

/** Of RFC 6902, only `test` and `add` on the keys of objects. As in Kubernetes, null stands for no value. */
function jsonPatch(
  object: StoredObject,
  patch: { op: string; path: string; value: unknown }[],
): StoredObject {
  return patch.reduce((patched, { op, path, value }) => {
    const keys = path.split("/").slice(1);
    if (op === "add")
      return mergePatch(
        patched,
        keys.reduceRight((inner, key) => ({ [key]: inner }), value),
      );
    if (op !== "test" || (valueAt(patched, ...keys) ?? null) !== value)
      invalid(`${op} of ${path} failed`);
    return patched;
  }, object);
}

function checkPreconditions({ metadata }: StoredObject, expected: Partial<Metadata> = {}): void {
  if (expected.uid && expected.uid !== metadata.uid) {
    throw new KubeError(409, `"${metadata.name}" now has another UID`);
  }
  if (expected.resourceVersion && expected.resourceVersion !== metadata.resourceVersion) {
    throw new KubeError(409, `"${metadata.name}" has been modified`);
  }
}

/** The rules that the program could plausibly break. */
function validate(resource: string, after: StoredObject, before?: StoredObject): void {
  const { labels = {}, annotations = {} } = after.metadata;
  for (const [key, value] of Object.entries(labels)) {
    if (!LABEL_VALUE.test(value)) invalid(`the label ${key} has an invalid value`);
  }
  for (const [key, value] of [...Object.entries(labels), ...Object.entries(annotations)]) {
    if (typeof value !== "string") throw new KubeError(400, `the value of ${key} is not a string`);
  }
  if (resource !== "nodes") return;
  const { taints = [], providerID } = (after as NodeObject).spec ?? {};
  const formerID = (before as NodeObject | undefined)?.spec?.providerID;
  if (formerID && formerID !== providerID) invalid("spec.providerID cannot change once it is set");
  if (new Set(taints.map(({ key, effect }) => `${key}:${effect}`)).size < taints.length) {
    invalid("two taints have the same key and effect");
  }
}

function invalid(message: string): never {
  throw new KubeError(422, message);
}
