// Geass's objects, the statuses that its operator writes, and CRDs for a real API server.
import { namespacedPath } from "../../src/kubernetes/objects.js";

const GROUP = "geass.geass.dev";
const API = `${GROUP}/v1alpha1`;
const NAMESPACE = "geass-system";

export function geassObject(kind: string, name: string, spec: object = {}, metadata = {}) {
  return { apiVersion: API, kind, metadata: { name, namespace: NAMESPACE, ...metadata }, spec };
}

const DEPLOYED = { project: "shop", environment: "production", deploy: { enabled: true } };

export const app = (name, spec = {}, metadata = {}) =>
  geassObject("GeassApp", name, { ...DEPLOYED, ...spec }, metadata);
export const database = (name, spec = {}, metadata = {}) =>
  geassObject("GeassDatabase", name, { ...DEPLOYED, engine: "Postgres", ...spec }, metadata);
export const project = (name, spec = {}) => geassObject("GeassProject", name, spec);
export const sized = (cpu, memory, replicas = 1) => ({
  replicas,
  resources: { requests: { cpu, memory } },
});

export const NO_NODE =
  "There is no ready node in the eu region to run this service. Add a node there, or choose another region";
const AT = "2026-01-01T00:00:00Z";

export function condition(type, status, reason = type, message = "") {
  return { type, status, reason, message, lastTransitionTime: AT };
}

export function refused(message = NO_NODE) {
  return {
    conditions: [condition("Ready", "False", "ReconcileError", message)],
    reconcileRetry: { reconcileFailures: 2, reconcileFailureStarted: AT },
  };
}

export function gaveUp(message = NO_NODE) {
  const failed =
    "Provisioning failed after repeated errors. Update settings or platform configuration, then save or redeploy to try again.";
  const errors = [{ recordedAt: AT, message }];
  return {
    conditions: [condition("Ready", "False", "ProvisionFailed", failed)],
    reconcileRetry: { reconcileFailures: 5, reconcileFailureGeneration: 1 },
    provision: { provisionAttempts: [{ id: "first", startedAt: AT, phase: "Failed", errors }] },
  };
}

export const awaitsNodes = () =>
  refused("High availability requires a cluster with at least three healthy nodes");
export const running = () => ({ conditions: [condition("Ready", "True")] });

const pluralOf = (kind) => kind.toLowerCase() + (kind.endsWith("s") ? "es" : "s");

export function geassPath({ kind, metadata }) {
  return namespacedPath(API, metadata.namespace, pluralOf(kind), metadata.name);
}

export function setStatus(api, object, status) {
  return api.request("PATCH", `${geassPath(object)}/status`, { status });
}

export async function apply(api, object, status?: object) {
  const { kind, metadata } = object;
  await api.request("POST", namespacedPath(API, metadata.namespace, pluralOf(kind)), object);
  if (status) await setStatus(api, object, status);
  return object;
}

const text = { type: "string" };
const time = { type: "string", format: "date-time" };
const whole = { type: "integer" };
const flag = { type: "boolean" };
const name = { ...text, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$", maxLength: 40 };
const quantity = { "x-kubernetes-int-or-string": true };
const object = (properties, required = []) => ({ type: "object", properties, required });
const list = (items, maxItems?: number) => ({ type: "array", items, maxItems });

const conditions = list(
  object({ type: text, status: text, reason: text, message: text, lastTransitionTime: time }, [
    "type",
    "status",
    "reason",
    "message",
    "lastTransitionTime",
  ]),
);
const attempt = object(
  {
    id: { ...text, maxLength: 64 },
    startedAt: time,
    phase: { ...text, enum: ["Running", "Succeeded", "Failed"] },
    errors: list(object({ recordedAt: time, message: text }, ["recordedAt", "message"])),
  },
  ["id", "startedAt", "phase"],
);
const workloadStatus = {
  conditions,
  reconcileRetry: object({
    reconcileFailures: whole,
    reconcileFailureStarted: time,
    reconcileFailureGeneration: whole,
  }),
  provision: object({ activeProvisionAttempt: text, provisionAttempts: list(attempt, 8) }),
};
const workloadSpec = {
  project: text,
  environment: text,
  deploy: object({ enabled: flag }),
  resources: object({ requests: object({ cpu: quantity, memory: quantity }) }),
  runOn: object({ tags: list(name, 8) }),
};

/** There is no GeassOrganization, as in most versions of Geass. */
const KINDS = {
  GeassApp: [
    { ...workloadSpec, replicas: whole, autoscaling: object({ maxReplicas: whole }) },
    workloadStatus,
  ],
  GeassDatabase: [
    { ...workloadSpec, engine: text, placement: text, instances: whole, highAvailability: flag },
    workloadStatus,
  ],
  GeassProject: [{ region: name, requiredTags: list(name, 8) }, { conditions }],
  GeassCluster: [{ defaultRegion: name }, { conditions }],
  GeassHAReadiness: [{ clusterRef: text }, { conditions, healthyNodes: whole }],
};

export const CRDS = Object.entries(KINDS).map(([kind, [spec, status]]) => ({
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: `${pluralOf(kind)}.${GROUP}` },
  spec: {
    group: GROUP,
    scope: "Namespaced",
    names: { kind, plural: pluralOf(kind) },
    versions: [
      {
        name: "v1alpha1",
        served: true,
        storage: true,
        subresources: { status: {} },
        schema: { openAPIV3Schema: object({ spec: object(spec), status: object(status) }) },
      },
    ],
  },
}));
