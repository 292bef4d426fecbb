import { Option } from "commander";
import { printable } from "./printable.js";

export interface OutputOptions {
  output: "text" | "json";
}

export function outputOption(): Option {
  return new Option("-o, --output <format>", "how to print the result")
    .choices(["text", "json"])
    .default("text");
}

/** Prints a result on stdout, as JSON or as the text that `describe` makes of it. */
export function report<T>(
  options: OutputOptions,
  result: T,
  describe: (result: T) => string,
): void {
  const text = options.output === "json" ? JSON.stringify(result, null, 2) : describe(result);
  process.stdout.write(`${text}\n`);
}

export function progress(message: string): void {
  process.stderr.write(`${message}\n`);
}

/** A reader that leaves early, as `head` does, must not end a command in the middle of its work. */
export function ignoreClosedPipes(): void {
  for (const stream of [process.stdout, process.stderr]) {
    stream.on("error", (error: NodeJS.ErrnoException) => {
      if (error.code !== "EPIPE") throw error;
    });
  }
}

/** Cells often hold names from elsewhere, so each is made safe for a terminal. */
export function table(rows: readonly (readonly (string | number)[])[]): string {
  const cells = rows.map((row) => row.map((cell) => printable(String(cell))));
  const width = (column: number): number => Math.max(...cells.map((r) => r[column]?.length ?? 0));
  const widths = (cells[0] ?? []).map((_, column) => width(column));
  return cells
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join("  ")
        .trimEnd(),
    )
    .join("\n");
}
