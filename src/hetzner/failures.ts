import { z } from "zod";
import { messageOf } from "../runtime/log.js";
import { HetznerError, type ErrorClass, type ErrorFacts } from "./errors.js";
import type { HttpResponse } from "./exchange.js";
import type { Action } from "./resources.js";

/** What went wrong with one request. The reason is remote text that is yet to be redacted. */
export interface Failure extends ErrorFacts {
  reason: string;
}

/** The codes whose HTTP status would put them in another class. */
const CLASS_BY_CODE = new Map<string, ErrorClass>([
  ["resource_unavailable", "out-of-stock"],
  ["placement_error", "out-of-stock"],
  ["resource_limit_exceeded", "quota"],
  ["conflict", "transient"],
  ["locked", "transient"],
  ["maintenance", "transient"],
  ["service_error", "transient"],
  ["placement_group_member_limit_reached", "transient"],
]);

/**
 * Hetzner reports a type that is withdrawn from a location as invalid input:
 * https://github.com/autobase-tech/autobase/issues/1403
 */
const NOT_OFFERED = /unsupported location for server type/i;

/** These fail before the request leaves the machine. */
const NEVER_SENT = new Set(["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "CONNECT_TIMEOUT"]);

const details = z
  .array(z.object({ name: z.string(), messages: z.array(z.string()).catch([]) }))
  .catch([]);

const errorBody = z.object({
  error: z.object({
    code: z.string(),
    message: z.string().catch(""),
    details: z.object({ fields: details, limits: details }).catch({ fields: [], limits: [] }),
  }),
});

const socketError = z.object({ cause: z.object({ code: z.string() }) });

export function failureOfResponse({ status, body }: HttpResponse): Failure {
  const error = errorBody.safeParse(body).data?.error;
  const code = error?.code ?? `http_${status}`;
  const specifics = [...(error?.details.fields ?? []), ...(error?.details.limits ?? [])].map(
    ({ name, messages }) => [name, ...messages].join(": "),
  );
  const foreign = `HTTP status ${status}, in an answer that did not come from Hetzner's API`;
  const summary = error ? error.message || `HTTP status ${status}` : foreign;
  const reason = [summary, ...specifics].join("; ");
  const errorClass = NOT_OFFERED.test(reason)
    ? "out-of-stock"
    : (CLASS_BY_CODE.get(code) ?? classOfStatus(status));
  return { errorClass, code, reason, outcomeUnknown: status >= 500 && code !== "unavailable" };
}

function classOfStatus(status: number): ErrorClass {
  if (status === 401 || status === 403) return "credentials";
  return status >= 500 || status === 408 || status === 429 ? "transient" : "configuration";
}

/** The exchange ended without a response. */
export function failureOfExchange(error: unknown): Failure {
  const cause = socketError.safeParse(error).data?.cause.code;
  return {
    errorClass: "transient",
    code: error instanceof HetznerError ? error.code : "unreachable",
    reason: cause ? `${messageOf(error)}: ${cause}` : messageOf(error),
    outcomeUnknown: !NEVER_SENT.has(cause ?? ""),
  };
}

export function failureOfParsing({ issues }: z.ZodError): Failure {
  const field = issues[0]?.path.join(".") || "its body";
  return {
    errorClass: "transient",
    code: "bad_response",
    reason: `the reply cannot be read at ${field}`,
    outcomeUnknown: true,
  };
}

export function errorOfAction(
  { command, error }: Action,
  secrets: readonly string[],
): HetznerError {
  const code = error?.code ?? "action_failed";
  const text = `${command} failed: ${error?.message || "no reason given"} (${code})`;
  // After a restart the server's user data is not known, so what looks like a key is masked too.
  return new HetznerError(`Hetzner action ${redact(text, [...secrets, ...keysIn(text)])}`, {
    errorClass: CLASS_BY_CODE.get(code) ?? "transient",
    code,
  });
}

export function transientError(code: string, message: string): HetznerError {
  return new HetznerError(message, { errorClass: "transient", code });
}

export function hasCode(error: unknown, code: string): error is HetznerError {
  return error instanceof HetznerError && error.code === code;
}

const MAX_LENGTH = 600;
/** Long enough that ordinary words do not match by chance. */
const WINDOW = 16;

/** Shortens remote text and masks any secret in it. Users report (2026) half of the token in a 429. */
export function redact(text: string, secrets: readonly string[]): string {
  const hidden = new Set<number>();
  const length = Math.min(text.length, MAX_LENGTH);
  for (const secret of secrets) {
    const window = Math.min(WINDOW, secret.length);
    for (let start = 0; start < length && start + window <= text.length; start++) {
      if (!secret.includes(text.slice(start, start + window))) continue;
      for (let index = start; index < start + window; index++) hidden.add(index);
    }
  }
  let result = "";
  for (let index = 0; index < length; index++) {
    if (!hidden.has(index)) result += text.charAt(index);
    else if (!hidden.has(index - 1)) result += "[redacted]";
  }
  return result;
}

/** The words that could be a key or a token: long, and with a digit. */
function keysIn(text: string): string[] {
  const words = text.slice(0, MAX_LENGTH + WINDOW).match(/[A-Za-z0-9+/=.]{16,}/g) ?? [];
  return words.filter((word) => /\d/.test(word));
}
