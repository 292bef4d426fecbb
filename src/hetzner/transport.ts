import type { z } from "zod";
import type { Scope } from "../runtime/loop.js";
import { SECOND } from "../units/duration.js";
import type { HetznerApi } from "./api.js";
import { remainingIn, RequestBudget } from "./budget.js";
import { HetznerError } from "./errors.js";
import type { HttpExchange, HttpRequest, HttpResponse } from "./exchange.js";
import {
  failureOfExchange,
  failureOfParsing,
  failureOfResponse,
  redact,
  transientError,
  type Failure,
} from "./failures.js";

export interface Call<T> {
  method: "GET" | "POST" | "PUT" | "DELETE";
  path: string;
  query?: URLSearchParams;
  body?: object;
  reply: z.ZodType<T>;
  /** A part of the body that no error may quote. */
  secret?: string;
  /** Reads what `beforeSend` judges, once the wait for the request budget is over. */
  reread?: () => Promise<void>;
  /** Runs when nothing else stands between the call and the wire, and may throw. */
  beforeSend?: () => void;
}

/** Makes one attempt. */
export type Send = <T>(call: Call<T>) => Promise<T>;

export interface CallRecord {
  method: string;
  /** The path without its ids, such as `/servers/{id}`. */
  route: string;
  /** 0 when no response came. */
  status: number;
  durationMs: number;
  /** The requests that the project has left. */
  remaining?: number;
}

export interface TransportOptions extends Scope {
  endpoint: string;
  token: () => string;
  exchange: HttpExchange;
  requestTimeoutMs: number;
  /** Asked right before each write, with the time that the write may take. */
  mayWrite?: (durationMs: number) => boolean;
  onCall?: (call: CallRecord) => void;
}

interface Transport extends Pick<HetznerApi, "clockOffsetMs" | "unansweredSince"> {
  send: Send;
}

export function createTransport(options: TransportOptions): Transport {
  const { clock, log, signal, requestTimeoutMs } = options;
  const budget = new RequestBudget(options);
  let clockOffsetMs: number | undefined;
  let unansweredSince: number | undefined;

  async function send<T>(call: Call<T>): Promise<T> {
    const { method } = call;
    const route = call.path.replace(/\d+/g, "{id}");
    let response: HttpResponse | undefined;
    signal.throwIfAborted();
    await budget.take(`${method} ${route}`);
    try {
      // The wait for the budget can be long, so everything that can change is read after it.
      if (call.reread) await call.reread();
      const token = options.token();
      checkAllowed(call);
      const startedAt = clock.now();
      unansweredSince ??= startedAt;
      let failure: Failure;
      try {
        response = await exchangeInTime(requestOf(call, options.endpoint, token));
        if (response.status < 500) unansweredSince = undefined;
        const genuine = mayBeHetzners(response);
        const answeredAt = Date.parse(response.headers.date ?? "");
        if (genuine && !Number.isNaN(answeredAt)) clockOffsetMs = answeredAt - clock.now();
        const body = genuine ? response.body : null;
        const parsed = response.status < 300 ? call.reply.safeParse(body) : undefined;
        if (parsed?.success) return parsed.data;
        failure = parsed ? failureOfParsing(parsed.error) : failureOfResponse(response);
      } catch (error) {
        failure = failureOfExchange(error);
      } finally {
        const durationMs = clock.now() - startedAt;
        const remaining = response && remainingIn(response);
        options.onCall?.({ method, route, status: response?.status ?? 0, durationMs, remaining });
      }
      const error = errorOf(call, failure, token, response?.headers["x-correlation-id"]);
      log.debug({ error: error.message }, "Hetzner request failed");
      throw error;
    } finally {
      budget.settle(response);
    }
  }

  function checkAllowed({ method, path, beforeSend }: Call<unknown>): void {
    signal.throwIfAborted();
    if (method !== "GET" && options.mayWrite?.(requestTimeoutMs) === false) {
      const reason = "this process does not hold the Lease for long enough";
      throw transientError("not_leader", `${method} ${path} was not sent: ${reason}`);
    }
    beforeSend?.();
  }

  function exchangeInTime(request: HttpRequest): Promise<HttpResponse> {
    const attempt = new AbortController();
    return new Promise((resolve, reject) => {
      const release = (): void => {
        cancelDeadline();
        signal.removeEventListener("abort", stop);
      };
      const giveUp = (reason: unknown): void => {
        release();
        reject(reason);
        attempt.abort(reason);
      };
      const stop = (): void => giveUp(signal.reason);
      const cancelDeadline = clock.after(requestTimeoutMs, () =>
        giveUp(transientError("timeout", `no answer within ${requestTimeoutMs / SECOND} s`)),
      );
      signal.addEventListener("abort", stop);
      options.exchange(request, attempt.signal).finally(release).then(resolve, reject);
    });
  }

  return { send, clockOffsetMs: () => clockOffsetMs, unansweredSince: () => unansweredSince };
}

/** Hetzner's API of July 2026 answers with JSON, or with a 204 that only its headers tell from a proxy's. */
function mayBeHetzners({ status, headers, body }: HttpResponse): boolean {
  const signed = "x-correlation-id" in headers || "ratelimit-remaining" in headers;
  return body !== undefined || (status === 204 && signed);
}

function requestOf(call: Call<unknown>, endpoint: string, token: string): HttpRequest {
  return {
    method: call.method,
    url: endpoint + call.path + (call.query ? `?${call.query.toString()}` : ""),
    headers: {
      authorization: `Bearer ${token}`,
      "user-agent": "hetzner-autoscaler",
      ...(call.body && { "content-type": "application/json" }),
    },
    body: call.body,
  };
}

function errorOf(
  { method, path, secret = "" }: Call<unknown>,
  { reason, code, errorClass, outcomeUnknown }: Failure,
  token: string,
  correlationId: string | undefined,
): HetznerError {
  const reference = correlationId ? `${code}, correlation id ${correlationId}` : code;
  const explanation = redact(`${reason} (${reference})`, [token, secret]);
  return new HetznerError(`Hetzner ${method} ${path} failed: ${explanation}`, {
    errorClass,
    code,
    outcomeUnknown: method !== "GET" && outcomeUnknown,
  });
}
