import { gunzipSync, gzipSync } from "node:zlib";
import { orUndefined } from "../units/or-undefined.js";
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

/** Undoes base64 and gzip, as Talos 1.12 does. Undefined for gzip that is damaged or over 1 MiB. */
export function unpackUserData(bytes: Uint8Array): string | undefined {
  const body = decodeBase64(decodeText(bytes)) ?? bytes;
  if (body[0] !== 0x1f || body[1] !== 0x8b) return decodeText(body);
  return orUndefined(() => decodeText(gunzipSync(body, { maxOutputLength: MIB })));
}

/** Judged by the text, so that a Talos config with a slip in it is refused and not passed on. */
const TALOS_MARK =
  /(^\s?|[{,])["']?(machine|cluster)["']?\s*:|^[ \t]*["']?(api)?version["']?: *["']?v1alpha1\b/im;
/** The ways in which a Talos config begins, without spaces and quotes. */
const TALOS_STARTS = [
  "version:v1alpha1",
  "apiVersion:v1alpha1",
  "machine:",
  "cluster:",
  "debug:false",
  "persist:true",
];
/** A talosconfig, a kubeconfig or Talos's secrets bundle, as YAML or JSON. */
const CREDENTIALS_MARK = /(^|\n)(contexts|trustdinfo):|^\s*\{.*"(contexts|trustdinfo)"\s*:/s;
/** How cloud-init's formats begin. The files that they write may look like anything. */
const CLOUD_INIT_MARK =
  /^\s*(#!|#cloud-(config|boothook)|#include|## *template: *jinja|Content-Type:|MIME-Version:)/i;

/** What unpacked user data is meant to be. */
export function formatOf(text: string): "talos" | "other" | "credentials" | "empty" | "cutOff" {
  if (text.trim() === "") return "empty";
  if (CLOUD_INIT_MARK.test(text)) return "other";
  if (CREDENTIALS_MARK.test(text)) return "credentials";
  if (TALOS_MARK.test(text)) return "talos";
  const start = text.replace(/#.*|^-{1,3}$|[\s"'{]/gm, "");
  const isBase64 = /^[A-Za-z0-9+/=\n]+$/.test(text.trim());
  // A few letters can pass for base64, and unpack to even fewer.
  const isScrap = text.length < 8;
  return isBase64 || isScrap || TALOS_STARTS.some((whole) => whole.startsWith(start))
    ? "cutOff"
    : "other";
}
