import type { KubeObject } from "./objects.js";

export type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";

export interface WatchEvent<T = KubeObject> {
  type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK";
  object: T;
}

/** A Kubernetes API server, as plain JSON. Every call has a deadline, and fails with a KubeError. */
export interface KubeApi {
  /** The path may have a query. The body of a PATCH is a JSON merge patch, or as a list a JSON patch. */
  request<T = unknown>(method: Method, path: string, body?: unknown): Promise<T>;
  /** Resolves once the server has accepted the watch. An ERROR event is thrown by the stream. */
  watch<T = KubeObject>(path: string, options: WatchOptions): Promise<AsyncIterable<WatchEvent<T>>>;
}

export interface WatchOptions {
  resourceVersion: string;
  /** When the server is to end the stream. A stream that outlives this by much fails. */
  timeoutSeconds: number;
  signal: AbortSignal;
}

export class KubeError extends Error {
  override readonly name = "KubeError";
  /** The HTTP status, or 0 if no answer came: the request may or may not have been carried out. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is KubeError {
  return error instanceof KubeError && statuses.includes(error.status);
}

/** Undefined in place of a failure with one of these statuses. */
export async function unless<T>(statuses: number[], call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (hasStatus(error, ...statuses)) return undefined;
    throw error;
  }
}

/** Undefined if there is no such object. */
export function find<T = KubeObject>(api: KubeApi, path: string): Promise<T | undefined> {
  return unless([404], api.request<T>("GET", path));
}

export function withQuery(path: string, query: Record<string, string>): string {
  return `${path}${path.includes("?") ? "&" : "?"}${new URLSearchParams(query).toString()}`;
}

export interface Page<T> {
  metadata: { resourceVersion: string; continue?: string };
  items: T[] | null;
}

/** Larger pages outlive the young heap: at 200, reading 30,000 pods takes some 75 MiB more. */
const PAGE_SIZE = 50;

export async function* pagesOf<T>(api: KubeApi, path: string): AsyncGenerator<Page<T>> {
  let next: string | undefined;
  do {
    const query = { limit: String(PAGE_SIZE), ...(next && { continue: next }) };
    const page: Page<T> = await api.request<Page<T>>("GET", withQuery(path, query));
    next = page.metadata.continue;
    yield page;
  } while (next);
}

/** Holds one page at a time, and of the earlier ones only what `keep` returned. */
export async function listAll<T, Kept>(
  api: KubeApi,
  path: string,
  keep: (item: T) => Kept,
): Promise<Kept[]> {
  const kept: Kept[] = [];
  for await (const page of pagesOf<T>(api, path)) kept.push(...(page.items ?? []).map(keep));
  return kept;
}
