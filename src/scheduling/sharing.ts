// Which pods may not share a node, however much room it has.
import { meets, type AntiAffinity, type HostPort, type Tenant } from "../model/pod.js";

const NAMESPACE_NAME_LABEL = "kubernetes.io/metadata.name";

/** Undefined if the two may share a node. Given one pod twice, it answers for its copies. */
export function whyApart(a: Tenant, b: Tenant): string | undefined {
  for (const held of a.hostPorts) {
    if (b.hostPorts.some((other) => collide(held, other))) return `host port ${held.port}`;
  }
  return shuns(a, b) || shuns(b, a) ? "a pod anti-affinity" : undefined;
}

/**
 * Gives equal keys to those of the pods that are kept apart from the same others. It leaves out the
 * labels that no anti-affinity reads, since some differ for every pod of a StatefulSet or a Job.
 */
export function likenessAmong(all: readonly Tenant[]): (tenant: Tenant) => string {
  const selectors = all.flatMap(({ antiAffinity }) => antiAffinity.flatMap((it) => it.selector));
  const read = new Set(selectors.map(({ key }) => key));
  return ({ namespace, labels, hostPorts, antiAffinity }) => {
    const telling = Object.entries(labels).filter(([key]) => read.has(key));
    return JSON.stringify([namespace, telling, hostPorts, antiAffinity]);
  };
}

function collide(a: HostPort, b: HostPort): boolean {
  const sameAddress = a.address === "" || b.address === "" || a.address === b.address;
  return a.port === b.port && a.protocol === b.protocol && sameAddress;
}

function shuns({ antiAffinity, namespace }: Tenant, other: Tenant): boolean {
  return antiAffinity.some(
    (term) =>
      term.selector.every((requirement) => meets(other.labels, requirement)) &&
      reaches(term, namespace, other.namespace),
  );
}

function reaches(term: AntiAffinity, own: string, namespace: string): boolean {
  const { namespaces, namespaceSelector } = term;
  if (namespaces.includes(namespace)) return true;
  if (!namespaceSelector) return namespaces.length === 0 && namespace === own;
  // Namespaces are not read, so any label but the name is taken to match.
  return namespaceSelector.every(
    (it) => it.key !== NAMESPACE_NAME_LABEL || meets({ [it.key]: namespace }, it),
  );
}
