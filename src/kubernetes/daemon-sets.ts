import type { Daemon } from "../model/pod.js";
import { listAll, unless, type KubeApi } from "./api.js";
import type { KubeObject, Metadata } from "./objects.js";
import { podTemplateOf, type PodObject } from "./pods.js";

interface DaemonSetObject extends KubeObject {
  spec: { template: { metadata?: Partial<Metadata>; spec: PodObject["spec"] } };
}

/** Without those that are being deleted. Undefined if the account may not list them. */
export async function listDaemonSets(api: KubeApi): Promise<Daemon[] | undefined> {
  return (await unless([403], listAll(api, "/apis/apps/v1/daemonsets", daemonsOf)))?.flat();
}

function daemonsOf({ metadata, spec: { template } }: DaemonSetObject): Daemon[] {
  if (metadata.deletionTimestamp) return [];
  const place = { namespace: metadata.namespace ?? "", labels: template.metadata?.labels ?? {} };
  return [{ name: metadata.name, ...podTemplateOf(place, template.spec) }];
}
