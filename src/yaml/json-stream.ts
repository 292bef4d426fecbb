const TOKEN = /"(?:[^"\\\n]|\\.)*"?|\S/g;

/**
 * JSON objects that follow one another, as `jq` prints them, as one list with each on its line.
 * Any other text comes back as it is.
 */
export function joinJsonStream(text: string): string {
  const starts: number[] = [];
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (depth === 0 && token !== "{") return text;
    if (depth === 0) starts.push(index);
    if (token === "{") depth++;
    if (token === "}") depth--;
  }
  if (starts.length < 2) return text;
  const objects = starts.map((start, i) => text.slice(i === 0 ? 0 : start, starts[i + 1]));
  // The comma goes before the line break, so that later lines keep their columns.
  return `[${objects.map((it) => `${it.trimEnd()},${it.slice(it.trimEnd().length)}`).join("")}]`;
}
