import { architectureName } from "./payloads.js";
import { invalidField } from "./refusal.js";
import type { Labels, ProjectState } from "./state.js";

export interface ApiRequest {
  /** Such as `POST /servers/{id}/actions/poweron`. */
  route: string;
  /** The id in the path, or 0. */
  id: number;
  query: URLSearchParams;
  body: unknown;
}

/** Returns the body of a success, if it has one, or throws a Refusal. */
export type Handler = (state: ProjectState, request: ApiRequest) => object | undefined;

export type Routes = Record<string, Handler>;

export function list<T extends Listed>(
  key: string,
  all: (state: ProjectState, request: ApiRequest) => Iterable<T>,
  payload: (item: T, state: ProjectState) => object,
): Handler {
  return (state, request) => {
    const { items, meta } = pageOf(all(state, request), request.query, state.settings.maxPageSize);
    return { [key]: items.map((item) => payload(item, state)), meta };
  };
}

const DEFAULT_PAGE_SIZE = 25;

export interface Listed {
  id: number;
  name?: string;
  labels?: Labels;
  createdAt?: number;
  status?: string;
  type?: unknown;
  architecture?: string;
}

const FILTERS: Record<string, (item: Listed) => unknown> = {
  name: (item) => item.name,
  status: (item) => item.status,
  type: (item) => item.type,
  architecture: (item) => architectureName(item.architecture ?? ""),
};

/** Filters, sorts and cuts a list as the query asks. */
export function pageOf<T extends Listed>(
  all: Iterable<T>,
  query: URLSearchParams,
  maxPageSize: number,
): { items: T[]; meta: object } {
  let items = [...all];
  for (const [parameter, read] of Object.entries(FILTERS)) {
    const wanted: unknown[] = query.getAll(parameter);
    if (wanted.length > 0) items = items.filter((item) => wanted.includes(read(item)));
  }
  for (const holds of selectorTerms(query.get("label_selector") ?? "")) {
    items = items.filter((item) => holds(new Map(Object.entries(item.labels ?? {}))));
  }

  const [field, direction] = (query.get("sort") ?? "id").split(":");
  items.sort((a, b) => compare(a, b, field) || a.id - b.id);
  if (direction === "desc") items.reverse();

  const page = positive(query.get("page")) ?? 1;
  const size = Math.min(positive(query.get("per_page")) ?? DEFAULT_PAGE_SIZE, maxPageSize);
  const lastPage = Math.max(1, Math.ceil(items.length / size));
  const pagination = {
    page,
    per_page: size,
    previous_page: page > 1 ? page - 1 : null,
    next_page: page < lastPage ? page + 1 : null,
    last_page: lastPage,
    total_entries: items.length,
  };
  return { items: items.slice((page - 1) * size, page * size), meta: { pagination } };
}

function compare(a: Listed, b: Listed, field: string | undefined): number {
  if (field === "name") return (a.name ?? "").localeCompare(b.name ?? "");
  return field === "created" ? (a.createdAt ?? 0) - (b.createdAt ?? 0) : 0;
}

function positive(text: string | null): number | undefined {
  return /^[1-9]\d{0,8}$/.test(text ?? "") ? Number(text) : undefined;
}

/** Not shared with the client, so that one mistake cannot hide in both. */
function selectorTerms(selector: string): ((labels: Map<string, string>) => boolean)[] {
  return (selector.match(/(?:\([^()]*\)|[^,])+/g) ?? []).map((term) => {
    const words = term.match(/[=!]=?|[^\s=!(),]+/g) ?? [];
    const [key = "", operator = "", ...values] = words;
    if (words.length === 1) return (labels) => labels.has(key);
    if (words.length === 2 && key === "!") return (labels) => !labels.has(operator);
    const allowed = new Set<string | undefined>(values.length > 0 ? values : [""]);
    if (["=", "==", "in"].includes(operator)) return (labels) => allowed.has(labels.get(key));
    if (["!=", "notin"].includes(operator)) return (labels) => !allowed.has(labels.get(key));
    throw invalidField("label_selector", "invalid label selector");
  });
}
