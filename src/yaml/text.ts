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
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    return Buffer.from(bytes).toString("latin1");
  }
}

/** Standard, padded base64, which may be broken into lines. Undefined for anything else. */
export function decodeBase64(text: string): Buffer | undefined {
  const packed = text.trim().replace(/[\r\n]/g, "");
  const valid = packed.length % 4 === 0 && /^[A-Za-z0-9+/]+={0,2}$/.test(packed);
  return valid ? Buffer.from(packed, "base64") : undefined;
}
