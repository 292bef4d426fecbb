import { cpus, loadavg, totalmem } from "node:os";

const HEADER = ["measure", "target", "result", "verdict"];

/** Ends a run with its figures as a Markdown table, and the machine that they are from. */
export class TableReporter {
  readonly #loadBefore = loadavg()[0];

  onTestRunEnd(modules) {
    const rows = modules
      .toSorted((a, b) => a.moduleId.localeCompare(b.moduleId))
      .flatMap((module) => [...module.children.allTests()])
      .flatMap(rowsOf);
    const machine = [
      `${cpus().length} cores of ${cpus()[0].model}`,
      `${Math.round(totalmem() / 2 ** 30)} GiB`,
      `Node ${process.version}`,
      `load ${this.#loadBefore.toFixed(1)} before the run`,
    ];
    process.stdout.write(`${markdownOf(rows)}\n\n${machine.join(", ")}\n`);
  }
}

function rowsOf(test) {
  const { figures = [] } = test.meta();
  const rows = figures.map(({ measure, target = "none", result, held }) => {
    const verdict = held === undefined ? "" : held ? "held" : "MISSED";
    return [measure, target, result, verdict];
  });
  const { state, errors = [] } = test.result();
  // Each miss is one error. Any other means that the work was not done.
  const broke = errors.length > figures.filter(({ held }) => held === false).length;
  if (broke) return [...rows, [test.name, "", "", "FAILED"]];
  return state === "skipped" ? [[test.name, "", "", "skipped"]] : rows;
}

function markdownOf(rows) {
  const widths = HEADER.map((_, at) => Math.max(...[HEADER, ...rows].map((row) => row[at].length)));
  return [HEADER, widths.map((width) => "-".repeat(width)), ...rows]
    .map((row) => `| ${row.map((cell, at) => cell.padEnd(widths[at])).join(" | ")} |`)
    .join("\n");
}
