import { gunzipSync, gzipSync } from "node:zlib";
import { MIB } from "../units/quantity.js";
import { decodeBase64, decodeText } from "../yaml/text.js";

export const MAX_USER_DATA_BYTES = 32_768;

/** Plain where it fits, else base64 of gzip, which Talos reads from v1.8.2. */
export function packUserData(yaml: string): string {
  if (Buffer.byteLength(yaml) <= MAX_USER_DATA_BYTES) return yaml;
  const packed = gzipSync(yaml, { level: 9 }).toString("base64");
  if (packed.length <= MAX_USER_DATA_BYTES) return packed;
  throw new Error(
    `the user data is ${packed.length} bytes even when compressed, and Hetzner takes ` +
      `${MAX_USER_DATA_BYTES}; move large files and manifests out of the machine config`,
  );
}

/** Undoes base64 and gzip, as Talos does. Undefined for gzip that is damaged or over 1 MiB. */
export function unpackUserData(bytes: Uint8Array): string | undefined {
  const body = decodeBase64(decodeText(bytes)) ?? bytes;
  if (body[0] !== 0x1f || body[1] !== 0x8b) return decodeText(body);
  try {
    return decodeText(gunzipSync(body, { maxOutputLength: MIB }));
  } catch {
    return undefined;
  }
}
