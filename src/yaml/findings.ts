/** Where a value came from. A variable or a flag has a name in `file`, and no line. */
export interface Origin {
  file: string;
  line?: number;
  column?: number;
  /** The path of the key as its file spells it, such as `pools[0].max`. Empty for the whole. */
  key: string;
}

const MAX_FAULTS = 200;

/** Collects what is wrong with the input, so that all of it can be reported at once. */
export class Findings {
  readonly faults = new Set<string>();
  readonly warnings = new Set<string>();

  /** Past this nobody reads on, and checking further would only be slow. */
  get full(): boolean {
    return this.faults.size >= MAX_FAULTS;
  }

  fault(at: Origin, message: string): void {
    if (this.full) return;
    this.faults.add(`${describeOrigin(at)}: ${message}`);
  }

  warn(at: Origin, message: string): void {
    this.warnings.add(`${describeOrigin(at)}: ${message}`);
  }
}

export function listFaults(lead: string, faults: readonly string[]): string {
  const count = faults.length === 1 ? "a fault" : `${faults.length} faults`;
  return [`${lead} ${count}:`, ...faults].join("\n  ");
}

export function childKey(parent: string, key: string | number): string {
  if (typeof key === "number") return `${parent}[${key}]`;
  const shown = /^[\x21-\x7e]{1,100}$/.test(key) ? key : JSON.stringify(key.slice(0, 60));
  return parent === "" ? shown : `${parent}.${shown}`;
}

function describeOrigin({ file, line, column, key }: Origin): string {
  const place = line === undefined ? file : `${file}:${line}:${column ?? 1}`;
  return key === "" ? place : `${place}: ${key}`;
}
