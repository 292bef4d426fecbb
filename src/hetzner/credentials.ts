import { readFileSync, statSync } from "node:fs";
import { orUndefined } from "../units/or-undefined.js";
import { parseBaseUrl } from "../units/url.js";
import { HetznerError } from "./errors.js";

const HETZNER_ENDPOINT = "https://api.hetzner.cloud/v1";
const MAX_FILE_BYTES = 4096;

interface Credentials {
  endpoint: string;
  token: () => string;
}

/** Reads the variables that Hetzner's own tools read. HCLOUD_TOKEN wins over HCLOUD_TOKEN_FILE. */
export function credentialsFromEnv(env: Readonly<Record<string, string | undefined>>): Credentials {
  const endpoint = endpointFrom(env.HCLOUD_ENDPOINT?.trim() || HETZNER_ENDPOINT);
  if (env.HCLOUD_TOKEN?.trim()) {
    const token = tokenFrom(env.HCLOUD_TOKEN, "HCLOUD_TOKEN");
    return { endpoint, token: () => token };
  }
  const path = env.HCLOUD_TOKEN_FILE?.trim();
  if (!path) {
    throw problem(
      "no Hetzner token: set HCLOUD_TOKEN to a read-write API token of the project, or HCLOUD_TOKEN_FILE to a file that holds one",
    );
  }
  let token = readToken(path);
  return {
    endpoint,
    token() {
      // The file is missing or empty for a moment while it is replaced, so the last token stays.
      token = orUndefined(() => readToken(path)) ?? token;
      return token;
    },
  };
}

function readToken(path: string): string {
  let bytes: Buffer | undefined;
  try {
    const file = statSync(path);
    if (file.isFile() && file.size <= MAX_FILE_BYTES) bytes = readFileSync(path);
  } catch (error) {
    // The path is not quoted, in case it is the token in the wrong variable.
    const { code } = error as NodeJS.ErrnoException;
    throw problem(`the file that HCLOUD_TOKEN_FILE names cannot be read (${code})`);
  }
  if (!bytes)
    throw problem(`HCLOUD_TOKEN_FILE must name a file of at most ${MAX_FILE_BYTES} bytes`);
  // PowerShell's `>` writes UTF-16.
  const encoding = bytes[0] === 0xff && bytes[1] === 0xfe ? "utf16le" : "utf8";
  return tokenFrom(bytes.toString(encoding), "the file that HCLOUD_TOKEN_FILE names");
}

function tokenFrom(text: string, source: string): string {
  // An env file passes its quotes on as part of the value.
  const token = text.trim().replace(/^(["'])(.*)\1$/, "$2");
  if (/^[!-~]+$/.test(token)) return token;
  throw problem(`${source} must hold the token alone: one word of ASCII characters`);
}

function endpointFrom(text: string): string {
  const url = parseBaseUrl(text);
  if (url) return url;
  throw problem(`HCLOUD_ENDPOINT must be a plain http or https URL such as ${HETZNER_ENDPOINT}`);
}

function problem(message: string): HetznerError {
  return new HetznerError(message, { errorClass: "credentials", code: "bad_environment" });
}
