import { pageOf, type Listed } from "./listing.js";
import type { ProjectState } from "./state.js";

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
