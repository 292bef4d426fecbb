type Write = (fields: object, message: string) => void;

/** The part of pino that the program uses. */
export interface Log {
  debug: Write;
  info: Write;
  warn: Write;
  error: Write;
}

export const silentLog: Log = { debug() {}, info() {}, warn() {}, error() {} };

/** Only the message is ever logged: an error's other fields can hold a request and its secrets. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function progress(message: string): void {
  process.stderr.write(`${message}\n`);
}
