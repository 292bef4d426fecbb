import { messageOf, progress } from "../runtime/log.js";
import { printable } from "../units/printable.js";
import { report, type OutputOptions } from "./output.js";

export interface ConfirmOptions extends OutputOptions {
  yes?: boolean;
}

interface Changes<T> {
  /** Everything that is shown, changed or not. */
  items: readonly T[];
  isChanged: (item: T) => boolean;
  list: (items: readonly T[]) => string;
  /** Such as `deleted`. */
  verb: string;
  nameOf: (item: T) => string;
  apply: (item: T) => Promise<void>;
  signal?: AbortSignal;
}

/** Shows the list, and with --yes carries it out. One failure does not stop the rest. */
export async function confirmAndApply<T>(
  options: ConfirmOptions,
  changes: Changes<T>,
): Promise<void> {
  const { items, verb, signal } = changes;
  const due = items.filter(changes.isChanged);
  if (items.length > 0) {
    const shown = options.output === "json" ? process.stderr : process.stdout;
    shown.write(`${changes.list(items)}\n\n`);
  }
  const failures: string[] = [];
  let changed = 0;
  for (const item of options.yes ? due : []) {
    const name = printable(changes.nameOf(item));
    try {
      signal?.throwIfAborted();
      await changes.apply(item);
      changed++;
      progress(`${name}: ${verb}`);
    } catch (error) {
      failures.push(`${name} was not ${verb}: ${messageOf(error)}`);
    }
  }
  for (const failure of failures) progress(failure);
  report(options, { items, due: due.length, changed, failures }, () => {
    if (due.length === 0) return `Nothing is to be ${verb}.`;
    if (!options.yes) return `${due.length} would be ${verb}. Add --yes to go ahead.`;
    return `${changed} of ${due.length} ${verb}.`;
  });
  if (changed < due.length) process.exitCode = 1;
}
