type Json = Record<string, unknown>;

function isRecord(value: unknown): value is Json {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** As if sent over the wire, for plain data. A trip through JSON takes several times as long. */
export function copy<T>(value: T): T {
  if (Array.isArray(value)) return value.map((item: unknown) => copy(item) ?? null) as T;
  if (!isRecord(value)) return value;
  const copied: Json = { ...value };
  for (const key in copied) {
    if (copied[key] === undefined) delete copied[key];
    else if (typeof copied[key] === "object") copied[key] = copy(copied[key]);
  }
  return copied as T;
}

/** RFC 7386. Neither argument is changed, and the result shares what the patch leaves alone. */
export function mergePatch<T>(target: T, patch: unknown): T {
  if (!isRecord(patch)) return patch as T;
  const merged = new Map(isRecord(target) ? Object.entries(target) : []);
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else if (value !== undefined) merged.set(key, mergePatch(merged.get(key), value));
  }
  return Object.fromEntries(merged) as T;
}

export function valueAt(root: unknown, ...path: string[]): unknown {
  return path.reduce((value, key) => (isRecord(value) ? value[key] : undefined), root);
}
