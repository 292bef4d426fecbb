/** The smallest first, and none that is empty. */
export function subsetsOf<T>(items: readonly T[]): T[][] {
  const subsets = items.reduce<T[][]>(
    (all, item) => [...all, ...all.map((it) => [...it, item])],
    [[]],
  );
  return subsets.slice(1).sort((a, b) => a.length - b.length);
}

/** Every way to pick up to so many, in any number of each. */
export function choices<T>(from: readonly T[], most: number): T[][] {
  if (most === 0) return [[]];
  return [
    [],
    ...from.flatMap((it, at) => choices(from.slice(at), most - 1).map((rest) => [it, ...rest])),
  ];
}
