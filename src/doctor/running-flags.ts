// The flags that a cluster-autoscaler runs with, beside those of a config.
import { flagValuesOf } from "../config/autoscaler-flags.js";
import type { Config } from "../config/model.js";
import { parseDuration } from "../units/duration.js";
import type { Controller } from "./controllers.js";

/** Their values depend on how it was installed. */
const WIRING = new Set(["cloud-config", "grpc-expander-url", "grpc-expander-cert"]);
const REPEATABLE = new Set(["startup-taint"]);
/** As `--name=value`, `--name value` or `--name`, also inside a shell's command line. */
const FLAG = /(?<!\S)--([\w-]+)(?:(?:=|\s+(?!-))["']?([^\s"'\\]*))?/g;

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
  const flags = [...words.join(" ").matchAll(FLAG)];
  return flagValuesOf(config).flatMap(([name, wanted]): FlagDifference[] => {
    const running = flags.flatMap(([, other, value]) => (other === name ? value || "true" : []));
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
