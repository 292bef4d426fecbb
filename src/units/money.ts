/** An amount in 10^-10 of the project's currency, the precision of Hetzner's prices. */
export type Money = bigint;

const DIGITS = 10;
const UNIT = 10n ** BigInt(DIGITS);
export const CENT: Money = UNIT / 100n;

/** Reads a plain decimal such as `15.9900000000`. Digits past the tenth place are dropped. */
export function parseMoney(text: string): Money | undefined {
  const match = /^(\d{1,15})(?:\.(\d{1,30}))?$/.exec(text);
  if (!match) return undefined;
  const [, whole = "", fraction = ""] = match;
  return BigInt(whole + fraction.padEnd(DIGITS, "0").slice(0, DIGITS));
}

/** Exact, with at least two decimals: `15.99`, `0.0256`, `150.00`. */
export function formatMoney(amount: Money): string {
  if (amount < 0n) return `-${formatMoney(-amount)}`;
  const fraction = (amount % UNIT).toString().padStart(DIGITS, "0").replace(/0+$/, "");
  return `${amount / UNIT}.${fraction.padEnd(2, "0")}`;
}

/** For wire formats that carry only doubles. Never calculate with the result. */
export function moneyToNumber(amount: Money): number {
  return Number(formatMoney(amount));
}

/** In whole cents, for a sentence. An amount that has to be enough is rounded up. */
export function centsOf(amount: Money, rounding: "nearest" | "up" = "nearest"): string {
  const added = rounding === "up" ? CENT - 1n : CENT / 2n;
  return formatMoney(((amount + added) / CENT) * CENT);
}

export function sumOf(amounts: Iterable<Money>): Money {
  let sum = 0n;
  for (const amount of amounts) sum += amount;
  return sum;
}
