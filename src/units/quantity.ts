export const KIB = 1024;
export const MIB = 1024 * KIB;
export const GIB = 1024 * MIB;

const BINARY = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL = new Map(
  Object.entries({ n: -9, u: -6, m: -3, "": 0, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 }),
);
const QUANTITY =
  /^\+?(\d{0,30})(?:\.(\d{0,30}))?(?:[eE]([+-]?\d{1,2})|([KMGTPE]i)|([numkMGTPE]?))$/;

/** A Kubernetes quantity times 10^scale, rounded up as Kubernetes does. */
function parseQuantity(text: string, scale: number): number | undefined {
  const match = QUANTITY.exec(text);
  if (!match) return undefined;
  const [, whole = "", fraction = "", exponent, binary, decimal = ""] = match;
  if (whole + fraction === "") return undefined;
  const digits = BigInt(whole + fraction) * 1024n ** BigInt(BINARY.indexOf(binary ?? "") + 1);
  const power = Number(exponent ?? DECIMAL.get(decimal)) + scale - fraction.length;
  const factor = 10n ** BigInt(Math.abs(power));
  return Number(power >= 0 ? digits * factor : (digits + factor - 1n) / factor);
}

/** Undefined for anything but a quantity of zero or more. */
export function parseMillicores(text: string): number | undefined {
  return parseQuantity(text, 3);
}

/** Undefined for anything but a quantity of zero or more. */
export function parseBytes(text: string): number | undefined {
  return parseQuantity(text, 0);
}

export function formatMillicores(millicores: number): string {
  return millicores % 1000 === 0 ? String(millicores / 1000) : `${millicores}m`;
}

/** With the largest binary suffix that loses nothing. */
export function formatBytes(bytes: number): string {
  const index = BINARY.findLastIndex((_, i) => bytes > 0 && bytes % KIB ** (i + 1) === 0);
  return `${bytes / KIB ** (index + 1)}${BINARY[index] ?? ""}`;
}
