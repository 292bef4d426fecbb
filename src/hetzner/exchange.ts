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

export const fetchExchange: HttpExchange = async ({ method, url, headers, body }, signal) => {
  const response = await fetch(url, {
    method,
    headers,
    body: body === undefined ? undefined : JSON.stringify(body),
    // Following a redirect would hand the user data to another address.
    redirect: "manual",
    signal,
  });
  return {
    status: response.status,
    headers: Object.fromEntries(response.headers),
    body: parseJson(await response.text()),
  };
};

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
