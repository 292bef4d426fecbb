import { Option } from "commander";
import { printableLines } from "../units/printable.js";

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

/** Each list of lines is a paragraph, and an empty one is left out. */
export function paragraphs(all: readonly (readonly string[])[]): string {
  return all
    .filter((lines) => lines.length > 0)
    .map(printableLines)
    .join("\n\n");
}

/**
 * A reader that leaves early, as `head` does, must not end a command in the middle of its work.
 * Nor must a log that cannot be written, as on a full disk.
 */
export function ignoreLostOutput(): void {
  process.stderr.on("error", () => undefined);
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") throw error;
  });
}
