const MAX_LENGTH = 600;
/** Long enough that ordinary words do not match by chance. */
const WINDOW = 16;

/** Shortens remote text and masks what it quotes of a secret: a 429 quotes half of the token. */
export function redact(text: string, secrets: readonly string[]): string {
  const hidden = new Set<number>();
  const length = Math.min(text.length, MAX_LENGTH);
  for (const secret of secrets) {
    const window = Math.min(WINDOW, secret.length);
    for (let start = 0; start < length && start + window <= text.length; start++) {
      if (!secret.includes(text.slice(start, start + window))) continue;
      for (let index = start; index < start + window; index++) hidden.add(index);
    }
  }
  let result = "";
  for (let index = 0; index < length; index++) {
    if (!hidden.has(index)) result += text.charAt(index);
    else if (!hidden.has(index - 1)) result += "[redacted]";
  }
  return result;
}

/** The words that could be a key or a token: long, and with a digit. */
export function keysIn(text: string): string[] {
  const words = text.slice(0, MAX_LENGTH + WINDOW).match(/[A-Za-z0-9+/=.]{16,}/g) ?? [];
  return words.filter((word) => /\d/.test(word));
}
