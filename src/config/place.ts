import type { Findings, Origin } from "../yaml/findings.js";
import { child, isNull, type Tree } from "../yaml/tree.js";

type Path = (string | number)[];

/** A spot in the merged config, which may be empty. A rule reports at the nearest stated key. */
export class Place {
  constructor(
    private readonly tree: Tree | undefined,
    private readonly findings: Findings,
    readonly origin: Origin,
  ) {}

  /** True also for a faulty value, which has been reported already. */
  get stated(): boolean {
    return this.tree !== undefined;
  }

  at(...path: Path): Place {
    return path.reduce<Place>((parent, step) => {
      // What lies below a faulty value is not missed either.
      const tree = parent.tree && isNull(parent.tree) ? parent.tree : child(parent.tree, step);
      return new Place(tree, this.findings, tree?.at ?? parent.origin);
    }, this);
  }

  or(other: Place): Place {
    return this.stated ? this : other;
  }

  fault(message: string): void {
    this.findings.fault(this.origin, message);
  }

  /** For a list. One that is inherited has been checked where it is stated. */
  refuseRepeats(names: readonly string[]): void {
    for (const [index, name] of this.stated ? names.entries() : []) {
      if (names.indexOf(name) < index) this.at(index).fault(`${name} is listed twice; keep one`);
    }
  }

  warn(message: string): void {
    this.findings.warn(this.origin, message);
  }
}
