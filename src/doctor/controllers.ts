import { basename } from "node:path/posix";
import { flagIn, flagValuesOf } from "../config/autoscaler-flags.js";
import type { Config } from "../config/model.js";
import { listAll, type KubeApi } from "../kubernetes/api.js";
import { PODS, readyCondition, type Condition, type KubeObject } from "../kubernetes/objects.js";
import { parseDuration } from "../units/duration.js";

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
    const [imageName = "", tag] = basename(image).replace(/@.*/, "").split(":");
    const names = [imageName, basename(command[0] ?? "")];
    const [kind] = KINDS.find(([, pattern]) => names.some((it) => pattern.test(it))) ?? [];
    const words = [...command, ...args];
    // The provider's image also runs its other commands, this one among them.
    if (!kind || (kind === "provider" && !words.includes("serve"))) return [];
    const cloudProvider = flagIn(words, "cloud-provider").at(-1);
    return { kind, namespace, name: `${namespace}/${name}`, ready, tag, words, cloudProvider };
  });
}

// The flags that a cluster-autoscaler runs with, beside those of a config.

/** Their values depend on how it was installed. */
const WIRING = new Set(["cloud-config", "grpc-expander-url", "grpc-expander-cert"]);
const REPEATABLE = new Set(["startup-taint"]);

/** One of the two values is undefined where only the other side has the flag. */
export interface FlagDifference {
  name: string;
  wanted: string | undefined;
  running: string | undefined;
}

export function isOurAutoscaler({ kind, cloudProvider }: Controller): boolean {
  return kind === "cluster-autoscaler" && cloudProvider === "externalgrpc";
}

export function flagDifferences(config: Config, { words }: Controller): FlagDifference[] {
  return flagValuesOf(config).flatMap(([name, wanted]): FlagDifference[] => {
    const running = flagIn(words, name);
    if (REPEATABLE.has(name)) {
      const only = (some: string[], others: string[]): string[] =>
        some.filter((it) => !others.includes(it));
      return [
        ...only(wanted, running).map((it) => ({ name, wanted: it, running: undefined })),
        ...only(running, wanted).map((it) => ({ name, wanted: undefined, running: it })),
      ];
    }
    const [a, b] = [wanted.at(-1), running.at(-1)];
    const same = a === b || amountOf(a) === amountOf(b) || (WIRING.has(name) && b !== undefined);
    return same ? [] : [{ name, wanted: a, running: b }];
  });
}

/** NaN unless it is a duration or a number, of which each has many spellings. */
export function amountOf(value: string | undefined): number {
  return value === undefined ? NaN : (parseDuration(value) ?? Number(value));
}
