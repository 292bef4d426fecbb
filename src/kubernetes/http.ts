import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { messageOf } from "../runtime/log.js";
import { SECOND } from "../units/duration.js";
import {
  KubeError,
  withQuery,
  type KubeApi,
  type Method,
  type WatchEvent,
  type WatchOptions,
} from "./api.js";
import type { Credentials } from "./kubeconfig.js";

interface Endpoint {
  server: string;
  credentials: Credentials;
  deadlineMs?: number;
}

interface Call {
  method: Method;
  path: string;
  body?: unknown;
  signal: AbortSignal;
}

/** What the API server sends in place of an object when it refuses. */
interface Status {
  code?: number;
  message?: string;
  details?: { causes?: { reason?: string; message?: string }[] };
}

export class HttpApi implements KubeApi {
  readonly #server: string;
  readonly #credentials: Credentials;
  readonly #deadlineMs: number;
  readonly #transport: typeof http | typeof https;
  readonly #agent: http.Agent;

  constructor({ server, credentials, deadlineMs = 15 * SECOND }: Endpoint) {
    const { protocol, origin, pathname } = new URL(server);
    this.#server = origin + pathname.replace(/\/+$/, "");
    this.#credentials = credentials;
    this.#deadlineMs = deadlineMs;
    this.#transport = protocol === "http:" ? http : https;
    // Idle connections are closed before a load balancer would drop them without a word.
    this.#agent = new this.#transport.Agent({ keepAlive: true, timeout: 30 * SECOND });
  }

  async request<T>(method: Method, path: string, body?: unknown): Promise<T> {
    const deadline = startDeadline(this.#deadlineMs);
    const call = { method, path, body, signal: deadline.signal };
    try {
      return parseJson(await text(await this.#open(call))) as T;
    } catch (error) {
      throw this.#failure(call, error);
    } finally {
      deadline.clear();
    }
  }

  async watch<T>(path: string, options: WatchOptions): Promise<AsyncIterable<WatchEvent<T>>> {
    const { resourceVersion, timeoutSeconds, signal } = options;
    const deadline = startDeadline(timeoutSeconds * SECOND + this.#deadlineMs, signal);
    const query = {
      watch: "true",
      allowWatchBookmarks: "true",
      resourceVersion,
      timeoutSeconds: String(timeoutSeconds),
    };
    const call: Call = { method: "GET", path: withQuery(path, query), signal: deadline.signal };
    try {
      return this.#events<T>(call, await this.#open(call), deadline.clear);
    } catch (error) {
      deadline.clear();
      throw this.#failure(call, error);
    }
  }

  async *#events<T>(
    call: Call,
    response: IncomingMessage,
    done: () => void,
  ): AsyncGenerator<WatchEvent<T>> {
    try {
      for await (const line of linesOf(response)) {
        const event = parseJson(line) as WatchEvent<T> | { type: "ERROR"; object: Status };
        if (event.type === "ERROR") throw refusal(call, event.object.code ?? 500, event.object);
        yield event;
      }
    } catch (error) {
      throw this.#failure(call, error);
    } finally {
      done();
    }
  }

  async #open(call: Call): Promise<IncomingMessage> {
    const response = await this.#send(call);
    const status = response.statusCode ?? 0;
    if (status < 300) return response;
    const answer = await text(response);
    // A proxy in front of the API server answers in its own way.
    const isStatus = response.headers["content-type"]?.includes("json") && answer.startsWith("{");
    throw refusal(call, status, isStatus ? (parseJson(answer) as Status) : {});
  }

  #send({ method, path, body, signal }: Call): Promise<IncomingMessage> {
    const payload = body === undefined ? undefined : JSON.stringify(body);
    const patchType = Array.isArray(body) ? "json-patch+json" : "merge-patch+json";
    const headers = {
      accept: "application/json",
      "user-agent": "hetzner-autoscaler",
      ...(payload !== undefined && {
        "content-type": `application/${method === "PATCH" ? patchType : "json"}`,
        "content-length": Buffer.byteLength(payload),
      }),
    };
    return new Promise((resolve, reject) => {
      // The deadline also covers a credential plugin that hangs.
      signal.addEventListener("abort", () => reject(signal.reason), { once: true });
      this.#credentials()
        .then((credentials) => {
          const options = { agent: this.#agent, ...credentials, method, signal };
          options.headers = Object.assign(headers, credentials.headers);
          const request = this.#transport.request(this.#server + path, options, resolve);
          request.on("error", reject).end(payload);
        })
        .catch(reject);
    });
  }

  #failure(call: Call, error: unknown): KubeError {
    if (error instanceof KubeError) return error;
    const cause: unknown = call.signal.aborted ? call.signal.reason : error;
    // A host with several addresses fails with a code and no message.
    const why = messageOf(cause) || (cause as NodeJS.ErrnoException).code;
    return new KubeError(0, `cannot reach Kubernetes at ${this.#server} (${nameOf(call)}): ${why}`);
  }
}

function startDeadline(
  afterMs: number,
  outer?: AbortSignal,
): { signal: AbortSignal; clear: () => void } {
  const controller = new AbortController();
  const expire = (): void => controller.abort(new Error(`no answer in ${afterMs / SECOND} s`));
  const cancel = (): void => controller.abort(outer?.reason);
  const timer = setTimeout(expire, afterMs).unref();
  if (outer?.aborted) cancel();
  outer?.addEventListener("abort", cancel);
  return {
    signal: controller.signal,
    clear: () => {
      clearTimeout(timer);
      outer?.removeEventListener("abort", cancel);
    },
  };
}

async function* linesOf(response: IncomingMessage): AsyncGenerator<string> {
  let rest = "";
  for await (const chunk of response.setEncoding("utf8") as AsyncIterable<string>) {
    const lines = (rest + chunk).split("\n");
    rest = lines.pop() ?? "";
    yield* lines.filter((line) => line !== "");
  }
}

/** JSON.parse would quote the text in its error. */
function parseJson(answer: string): unknown {
  try {
    return JSON.parse(answer);
  } catch {
    throw new Error("the answer is not JSON");
  }
}

function refusal(call: Call, code: number, status: Status): KubeError {
  // A refused eviction names the budget only here.
  const budget = status.details?.causes?.find((cause) => cause.reason === "DisruptionBudget");
  const why = budget?.message ?? status.message ?? http.STATUS_CODES[code];
  return new KubeError(code, `Kubernetes answered ${code} to ${nameOf(call)}: ${why}`);
}

function nameOf({ method, path }: Call): string {
  return `${method} ${path.split("?")[0]}`;
}
