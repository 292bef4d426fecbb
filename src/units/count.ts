/** Such as `1 node` or `3 nodes`. */
export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : plural}`;
}

/** Such as `a, b and 7 more`. */
export function firstFew(names: readonly string[], shown = 3): string {
  const more = names.length - shown;
  return names.slice(0, shown).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

/** Up to five, each once. */
export function fewNames(things: readonly { name: string }[]): string {
  return firstFew([...new Set(things.map(({ name }) => name))], 5);
}

/** Keeps no count of zero. */
export function addCount<Key>(counts: Map<Key, number>, key: Key, count: number): void {
  const sum = (counts.get(key) ?? 0) + count;
  if (sum === 0) counts.delete(key);
  else counts.set(key, sum);
}

export type Counts<Key> = ReadonlyMap<Key, number>;

export function total<Key>(counts: Counts<Key>, each: (key: Key) => number = () => 1): number {
  let sum = 0;
  for (const [key, count] of counts) sum += each(key) * count;
  return sum;
}

/** Such as "a, b and c". Intl.ListFormat is slow to set up. */
export function joinedWithAnd(items: readonly string[]): string {
  return [items.slice(0, -1).join(", "), items.at(-1)].filter(Boolean).join(" and ");
}
