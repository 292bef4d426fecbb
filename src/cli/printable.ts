/** Text from elsewhere, as one line that cannot steer the terminal. */
export function printable(text: string): string {
  return text.replaceAll(/[\p{Cc}\p{Bidi_Control}]+/gu, " ");
}

export function printableLines(lines: readonly string[]): string {
  return lines.map(printable).join("\n");
}
