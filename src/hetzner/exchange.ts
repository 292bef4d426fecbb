import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { gunzipSync } from "node:zlib";
import { SECOND } from "../units/duration.js";
import { orUndefined } from "../units/or-undefined.js";

/** Header names are in lower case, and a body is parsed JSON. */
export interface HttpRequest {
  method: string;
  url: string;
  headers: Readonly<Record<string, string>>;
  body?: unknown;
}

export interface HttpResponse {
  status: number;
  headers: Readonly<Record<string, string>>;
  /** Undefined when it is empty or not JSON, as a gateway's error page is. */
  body: unknown;
}

/** One round trip. It is plain data so that a simulation can answer without a socket. */
export type HttpExchange = (request: HttpRequest, signal: AbortSignal) => Promise<HttpResponse>;

const CONNECT_TIMEOUT_MS = 10 * SECOND;

/** Not `fetch`, which takes several times the CPU, and in a burst keeps CA's calls waiting. */
export const httpExchange: HttpExchange = async ({ method, url, headers, body }, signal) => {
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const options = { method, headers: { ...headers, "accept-encoding": "gzip" }, signal };
    const { request: open } = url.startsWith("https:") ? https : http;
    // It follows no redirect, which would hand the user data to another address.
    const request = open(url, { ...options, timeout: CONNECT_TIMEOUT_MS }, resolve);
    request.on("timeout", () => {
      if (request.socket?.connecting)
        request.destroy(Object.assign(new Error("no connection"), { code: "CONNECT_TIMEOUT" }));
    });
    request.on("error", (cause) => reject(new Error("the request failed", { cause })));
    request.end(body === undefined ? undefined : JSON.stringify(body));
  });
  const bytes = Buffer.concat((await response.toArray()) as Buffer[]);
  const packed = bytes.length > 0 && response.headers["content-encoding"] === "gzip";
  return {
    status: response.statusCode ?? 0,
    headers: response.headers as Record<string, string>,
    body: parseJson(String(packed ? gunzipSync(bytes) : bytes)),
  };
};

export function parseJson(text: string): unknown {
  return orUndefined((): unknown => JSON.parse(text));
}
