// Parts of a pod's spec that say where it may run, and a DaemonSet with one of its pods.
import { z } from "zod";
import { podSpec } from "../../src/kubernetes/pod-spec.js";
import { podTemplateOf } from "../../src/kubernetes/pods.js";
import { deployment, pod } from "./cluster.js";

export function shunning(matchLabels, term = {}) {
  const terms = [
    { topologyKey: "kubernetes.io/hostname", labelSelector: { matchLabels }, ...term },
  ];
  return {
    affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: terms } },
  };
}

export function requiring(term) {
  const required = { nodeSelectorTerms: [term] };
  return {
    affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: required } },
  };
}

export const onlyWith = (key) => requiring({ matchExpressions: [{ key, operator: "Exists" }] });

export const initSteps = (...cpus) => ({
  initContainers: cpus.map((cpu, i) => ({
    name: `init-${i}`,
    image: "pause",
    resources: { requests: { cpu } },
  })),
});

export function daemonSet(name, options) {
  const { spec, ...object } = deployment(name, options);
  return {
    ...object,
    kind: "DaemonSet",
    spec: { selector: spec.selector, template: spec.template },
  };
}

/** As the DaemonSet controller makes it, with an affinity to its node in place of the template's. */
export function daemonPod(name, nodeName, options) {
  const matchFields = [{ key: "metadata.name", operator: "In", values: [nodeName] }];
  const spec = { ...options.spec, nodeName, ...requiring({ matchFields }) };
  const owner = { kind: "DaemonSet", name, uid: name };
  return pod(`${name}-${nodeName}`, { ...options, owner, spec });
}

/** Reads a spec with the schema and the code that read a manifest's. Throws if it is faulty. */
export function podNeedsOf(spec: unknown) {
  const parsed = podSpec.safeParse(spec);
  if (parsed.success) return podTemplateOf({ namespace: "default", labels: {} }, parsed.data);
  const faults = parsed.error.issues.map(
    ({ path, message }) => `${z.core.toDotPath(["spec", ...path])}: ${message}`,
  );
  throw new Error(faults.join("; "));
}

/** A Hetzner volume, and the claim of the same name that is bound to it. */
export function volumeIn(location, name) {
  const matchExpressions = [
    { key: "csi.hetzner.cloud/location", operator: "In", values: [location] },
  ];
  const nodeAffinity = { required: { nodeSelectorTerms: [{ matchExpressions }] } };
  const annotations = { "pv.kubernetes.io/bind-completed": "yes" };
  return [
    {
      apiVersion: "v1",
      kind: "PersistentVolume",
      metadata: { name },
      spec: { nodeAffinity, csi: { driver: "csi.hetzner.cloud" } },
    },
    {
      apiVersion: "v1",
      kind: "PersistentVolumeClaim",
      metadata: { name, namespace: "default", annotations },
      spec: { volumeName: name },
    },
  ];
}
