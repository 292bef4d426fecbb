import { isUtf8 } from "node:buffer";

/** A file's text, however an editor saved it: UTF-8, UTF-16 or Latin-1, with any line ends. */
export function decodeText(bytes: Uint8Array): string {
  return decode(bytes).replace(/\r\n?/g, "\n");
}

function decode(bytes: Uint8Array): string {
  const [first, second] = bytes;
  // YAML starts with an ASCII character, so a zero byte tells UTF-16 that has no byte order mark.
  if ((first === 0xfe && second === 0xff) || first === 0) {
    return new TextDecoder("utf-16be").decode(bytes);
  }
  if ((first === 0xff && second === 0xfe) || second === 0) {
    return new TextDecoder("utf-16le").decode(bytes);
  }
  return isUtf8(bytes) ? new TextDecoder().decode(bytes) : Buffer.from(bytes).toString("latin1");
}

/** Standard, padded base64, which may be broken into lines. Undefined for anything else. */
export function decodeBase64(text: string): Buffer | undefined {
  const packed = text.trim().replace(/[\r\n]/g, "");
  const valid = packed.length % 4 === 0 && /^[A-Za-z0-9+/]+={0,2}$/.test(packed);
  return valid ? Buffer.from(packed, "base64") : undefined;
}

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
