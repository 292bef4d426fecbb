import { transientError } from "./failures.js";

const MAX_PAGES = 1000;
const PAGES_AT_ONCE = 10;

export interface Page<T> {
  items: T[];
  hasNext: boolean;
  total: number | undefined;
}

/** Reads a list that is sorted by rising id. The pages that are expected are asked for at once. */
export async function readAllPages<T extends { id: number }>(
  readPage: (number: number) => Promise<Page<T>>,
  expectedPages = 1,
): Promise<T[]> {
  const found = new Map<number, T>();
  const totals = new Set<number>();

  async function collect(number: number): Promise<Page<T>> {
    const page = await readPage(number);
    for (const item of page.items) found.set(item.id, item);
    if (page.total !== undefined) totals.add(page.total);
    return page;
  }

  let last = 0;
  let pages: Page<T>[] = [];
  do {
    const wanted = last === 0 ? expectedPages : pagesLeft(pages.at(-1), last);
    const length = Math.min(Math.max(wanted, 1), PAGES_AT_ONCE);
    const numbers = Array.from({ length }, () => ++last);
    if (last > MAX_PAGES) {
      throw transientError("bad_response", `a Hetzner list goes on past ${MAX_PAGES} pages`);
    }
    pages = await Promise.all(numbers.map(collect));
  } while (pages.at(-1)?.hasNext);
  // We assume that a delete during the walk moves a live item onto a page that was read already.
  // Items only move towards the first page, so a walk in that direction cannot miss one.
  if (totals.size > 1 || found.size < Math.max(...totals)) {
    for (let number = last; number >= 1; number--) await collect(number);
  }
  return [...found.values()].sort((a, b) => a.id - b.id);
}

/** A full page and its total tell how many more there are, and those are read side by side. */
function pagesLeft(latest: Page<unknown> | undefined, read: number): number {
  if (!latest?.total || latest.items.length === 0) return 1;
  return Math.ceil(latest.total / latest.items.length) - read;
}
