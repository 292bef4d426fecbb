import { listAll, type KubeApi } from "../kubernetes/api.js";
import { PODS, readyCondition, type Condition, type KubeObject } from "../kubernetes/objects.js";

/** Each is known by its image's name or by its command. The first that matches counts. */
const KINDS = [
  ["ccm", /cloud-controller-manager/],
  ["provider", /^hetzner-autoscaler$/],
  ["cluster-autoscaler", /^cluster-autoscaler(-a[mr][dm]64)?$/],
  ["descheduler", /^descheduler$/],
] as const;

/** A container that manages nodes. */
export interface Controller {
  kind: (typeof KINDS)[number][0];
  namespace: string;
  /** Its pod, as `namespace/name`. */
  name: string;
  ready: boolean;
  tag: string | undefined;
  /** Its command and arguments. */
  words: readonly string[];
  /** Its `--cloud-provider`. */
  cloudProvider: string | undefined;
}

interface PodObject extends KubeObject {
  spec: { containers: { image?: string; command?: string[]; args?: string[] }[] };
  status?: { phase?: string; conditions?: Condition[] };
}

export async function listControllers(api: KubeApi): Promise<Controller[]> {
  return (await listAll(api, PODS, controllersIn)).flat();
}

function controllersIn({ metadata, spec, status }: PodObject): Controller[] {
  const { name, namespace = "", deletionTimestamp } = metadata;
  if (deletionTimestamp || status?.phase === "Succeeded" || status?.phase === "Failed") return [];
  const ready = readyCondition(status)?.status === "True";
  return spec.containers.flatMap(({ image = "", command = [], args = [] }) => {
    const [imageName = "", tag] = baseName(image).replace(/@.*/, "").split(":");
    const names = [imageName, baseName(command[0] ?? "")];
    const [kind] = KINDS.find(([, pattern]) => names.some((it) => pattern.test(it))) ?? [];
    const words = [...command, ...args];
    // The provider's image also runs its other commands, this one among them.
    if (!kind || (kind === "provider" && !words.includes("serve"))) return [];
    const cloudProvider = /--cloud-provider[= ](\w+)/.exec(words.join(" "))?.[1];
    return { kind, namespace, name: `${namespace}/${name}`, ready, tag, words, cloudProvider };
  });
}

function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}
