import { CommanderError, type Command } from "commander";
import { messageOf } from "../runtime/log.js";

/** The command was called wrongly, as opposed to having failed. */
export class UsageError extends Error {}

/**
 * Gives the exit status: 2 for a mistake on the command line, 1 for any other error. A command that
 * has printed a "no" sets `process.exitCode` itself.
 */
export async function runProgram(program: Command, argv: readonly string[]): Promise<number> {
  try {
    await program.parseAsync(argv);
    return Number(process.exitCode ?? 0);
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
    process.stderr.write(`${messageOf(error)}\n`);
    return error instanceof UsageError ? 2 : 1;
  }
}
