/** Spellings that differ only in case, dashes and underscores mean the same. */
export function fold(word: string): string {
  return word.toLowerCase().replace(/[-_ ]/g, "");
}

/** The known word that `word` is most likely a slip for. */
export function closest(word: string, known: readonly string[]): string | undefined {
  const typed = fold(word.slice(0, 60));
  const ranked = known
    .map((candidate) => ({ candidate, slips: slipsBetween(typed, fold(candidate)) }))
    .filter(({ slips }) => slips <= Math.max(1, typed.length / 3))
    .sort((a, b) => a.slips - b.slips);
  return ranked[0]?.candidate;
}

/** Letters added, dropped, changed or swapped. */
function slipsBetween(a: string, b: string): number {
  const rows = [Array.from({ length: b.length + 1 }, (_, j) => j)];
  const cost = (i: number, j: number): number => rows[i]?.[j] ?? Infinity;
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    rows.push(row);
    for (let j = 1; j <= b.length; j++) {
      const swapped = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      row[j] = Math.min(
        cost(i - 1, j) + 1,
        cost(i, j - 1) + 1,
        cost(i - 1, j - 1) + (a[i - 1] === b[j - 1] ? 0 : 1),
        swapped ? cost(i - 2, j - 2) + 1 : Infinity,
      );
    }
  }
  return cost(a.length, b.length);
}
