import { fewNames } from "../units/count.js";

/** What a check has to say. Whatever is wrong comes with its fix. */
export type Verdict =
  | { level: "ok"; message: string }
  | { level: "skipped" | "warning" | "failure"; message: string; fix: string };

export function ok(message: string): Verdict {
  return { level: "ok", message };
}

/** It works now, but will cost money or stop working. */
export function warning(message: string, fix: string): Verdict {
  return { level: "warning", message, fix };
}

export function failure(message: string, fix: string): Verdict {
  return { level: "failure", message, fix };
}

/** The problems, or else the one line that says there are none. */
export function orOk(problems: Verdict[], message: string): Verdict[] {
  return problems.length > 0 ? problems : [ok(message)];
}

/** Gives one verdict on all the things that share a problem, if there are any, with their names. */
function onAny(verdictOf: typeof warning) {
  return (things: readonly { name: string }[], problem: string, fix: string): Verdict[] =>
    things.length > 0 ? [verdictOf(`${problem}: ${fewNames(things)}`, fix)] : [];
}

export const warningOn = onAny(warning);
export const failureOn = onAny(failure);
