import type { HttpRequest, HttpResponse } from "../../hetzner/exchange.js";
import type { Clock } from "../../runtime/clock.js";
import { HOUR, SECOND } from "../../units/duration.js";
import { found, Refusal, type ErrorCode } from "./refusal.js";
import type { ApiRequest } from "./route.js";
import { ROUTES } from "./routes.js";
import { takeFault, type ProjectState } from "./state.js";

/** A bucket of requests that refills evenly over an hour. */
class RateLimit {
  readonly #clock: Clock;
  #limit = 3600;
  #remaining = 3600;
  #countedAt: number;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#countedAt = clock.now();
  }

  set(limit = this.#limit, remaining = limit): void {
    this.#limit = limit;
    this.#remaining = remaining;
    this.#countedAt = this.#clock.now();
  }

  take(): boolean {
    const refill = ((this.#clock.now() - this.#countedAt) * this.#limit) / HOUR;
    this.set(this.#limit, Math.min(this.#limit, this.#remaining + refill));
    if (this.#remaining < 1) return false;
    this.#remaining--;
    return true;
  }

  headers(refused: boolean): Record<string, string> {
    const fullAt = this.#countedAt + (1 - this.#remaining / this.#limit) * HOUR;
    return {
      "ratelimit-limit": String(this.#limit),
      "ratelimit-remaining": String(refused ? 0 : Math.floor(this.#remaining)),
      "ratelimit-reset": String(Math.ceil(fullAt / SECOND)),
    };
  }
}

const MAX_REQUESTS_KEPT = 20_000;

export interface LoggedRequest extends ApiRequest {
  at: number;
  /** 0 until it is answered, and for good if the reply is lost. */
  status: number;
}

export interface RequestMatch {
  /** Such as `POST /servers` or `DELETE /servers/{id}`. Default: every route. */
  route?: string;
  when?: (request: ApiRequest) => boolean;
  /** Default 1. Infinity lasts until the fault is lifted. */
  times?: number;
}

export type Mishap =
  /** With a status and no code, the reply is a page of a gateway's, without Hetzner's headers. */
  | { kind: "error"; code?: ErrorCode; message?: string; status?: number; takesEffect?: boolean }
  | { kind: "lost reply"; hang?: boolean }
  | { kind: "late"; delayMs: number }
  | { kind: "torn page" };

type RequestFault = RequestMatch & Mishap & { times: number };

type Answer = Pick<HttpResponse, "status" | "body">;

/** All that lies between a client and the routes: latency, the token, the rate limit and faults. */
export class Gateway {
  token: string;
  readonly rateLimit: RateLimit;
  readonly faults = new Set<RequestFault>();
  readonly requests: LoggedRequest[] = [];
  readonly #state: ProjectState;
  #served = 0;

  constructor(state: ProjectState, token: string) {
    this.#state = state;
    this.token = token;
    this.rateLimit = new RateLimit(state.clock);
  }

  /** A request that is on its way takes effect even if the client gives up. */
  async exchange(http: HttpRequest, signal: AbortSignal): Promise<HttpResponse> {
    const request = this.#log(http);
    const oneWayMs = this.#state.settings.latencyMs / 2;
    if (oneWayMs > 0) await this.#travel(oneWayMs);

    const refusal = this.#admit(http);
    const fault = refusal ? undefined : takeFault(this.faults, (it) => matches(it, request));
    const answer = refusal ?? this.#answer(request, fault);
    const headers = {
      ...this.rateLimit.headers(answer.status === 429),
      date: new Date(this.#state.clock.now()).toUTCString(),
      "x-correlation-id": (++this.#served).toString(16).padStart(16, "0"),
    };

    if (oneWayMs > 0) await this.#travel(oneWayMs);
    if (fault?.kind === "lost reply") {
      if (fault.hang && !signal.aborted) {
        await new Promise((resolve) => signal.addEventListener("abort", resolve));
      }
      throw new Error("the connection was reset");
    }
    request.status = answer.status;
    const foreign = fault?.kind === "error" && !fault.code;
    return { status: answer.status, headers: foreign ? {} : headers, body: answer.body };
  }

  #log({ method, url, body }: HttpRequest): LoggedRequest {
    const { pathname, searchParams: query } = new URL(url);
    const path = pathname.replace(/^\/v1(?=\/)/, "");
    const route = `${method} ${path.replace(/\/\d+(?=\/|$)/, "/{id}")}`;
    const id = Number(/\/(\d+)/.exec(path)?.[1] ?? 0);
    const request = { route, id, query, body, at: this.#state.clock.now(), status: 0 };
    if (this.requests.push(request) > MAX_REQUESTS_KEPT) this.requests.shift();
    return request;
  }

  #travel(durationMs: number): Promise<void> {
    return new Promise((resolve) => this.#state.after(durationMs, resolve));
  }

  #admit({ headers }: HttpRequest): Refusal | undefined {
    if (!this.rateLimit.take()) return this.#refusal("rate_limit_exceeded");
    return headers.authorization === `Bearer ${this.token}`
      ? undefined
      : new Refusal("unauthorized");
  }

  #refusal(code: ErrorCode, message?: string): Refusal {
    // Users report (2026) that Hetzner quotes half of the token here.
    const quoting = `limit of requests per hour for token ${this.token.slice(0, 32)} reached`;
    return new Refusal(code, message ?? (code === "rate_limit_exceeded" ? quoting : undefined));
  }

  #answer(request: ApiRequest, fault: RequestFault | undefined): Answer {
    switch (fault?.kind) {
      case "error":
        if (fault.takesEffect) this.#route(request);
        if (!fault.code) return { status: fault.status ?? 502, body: undefined };
        return this.#refusal(fault.code, fault.message);
      case "late":
        this.#state.after(fault.delayMs, () => this.#route(request));
        return new Refusal("timeout");
      case "torn page":
        return tear(this.#route(request), this.#state.random);
      default:
        return this.#route(request);
    }
  }

  #route(request: ApiRequest): Answer {
    try {
      const body = found(ROUTES[request.route], "route")(this.#state, request);
      if (!body) return { status: 204, body };
      return { status: request.route.startsWith("POST") ? 201 : 200, body };
    } catch (error) {
      if (error instanceof Refusal) return error;
      throw error;
    }
  }
}

function matches({ route, when }: RequestMatch, request: ApiRequest): boolean {
  return (route === undefined || route === request.route) && (when?.(request) ?? true);
}

function tear(answer: Answer, random: () => number): Answer {
  const items = Object.values(answer.body ?? {}).find(Array.isArray);
  items?.splice(Math.floor(random() * items.length), 1);
  return answer;
}
