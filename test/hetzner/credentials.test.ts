import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { credentialsFromEnv } from "../../src/hetzner/credentials.js";

function tokenFile(content) {
  const directory = mkdtempSync(join(tmpdir(), "token-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  writeFileSync(join(directory, "token"), content);
  return join(directory, "token");
}

it.each(["abc", " abc\r\n", '"abc"', "\uFEFFabc\n"])("reads the token %j", (text) => {
  expect(credentialsFromEnv({ HCLOUD_TOKEN: text }).token()).toBe("abc");
  for (const encoding of ["utf8", "utf16le"] as const) {
    const HCLOUD_TOKEN_FILE = tokenFile(Buffer.from(`\uFEFF${text}`, encoding));
    expect(credentialsFromEnv({ HCLOUD_TOKEN: "", HCLOUD_TOKEN_FILE }).token()).toBe("abc");
  }
});

it("follows a token file as it rotates, through a moment without one", () => {
  const path = tokenFile("first");
  const { token } = credentialsFromEnv({ HCLOUD_TOKEN_FILE: path });
  rmSync(path);
  expect(token()).toBe("first");
  writeFileSync(path, "second");
  expect(token()).toBe("second");
});

it("prefers the variable to the file", () => {
  const env = { HCLOUD_TOKEN: "variable", HCLOUD_TOKEN_FILE: tokenFile("file") };
  expect(credentialsFromEnv(env).token()).toBe("variable");
});

it.each([
  [undefined, "https://api.hetzner.cloud/v1"],
  ["http://127.0.0.1:4000/v1/ ", "http://127.0.0.1:4000/v1"],
])("reads the endpoint %j", (HCLOUD_ENDPOINT, endpoint) => {
  expect(credentialsFromEnv({ HCLOUD_TOKEN: "abc", HCLOUD_ENDPOINT }).endpoint).toBe(endpoint);
});

it.each([
  [() => ({}), /set HCLOUD_TOKEN/],
  [() => ({ HCLOUD_TOKEN: "Bearer s3cret" }), /HCLOUD_TOKEN must hold the token alone/],
  [() => ({ HCLOUD_TOKEN_FILE: "s3cret" }), /cannot be read \(ENOENT\)/],
  [() => ({ HCLOUD_TOKEN_FILE: tokenFile("\n") }), /must hold the token alone/],
  [() => ({ HCLOUD_TOKEN_FILE: tokenFile("s3cret".repeat(1000)) }), /at most 4096 bytes/],
  [() => ({ HCLOUD_TOKEN_FILE: dirname(tokenFile("")) }), /must name a file/],
  [() => ({ HCLOUD_TOKEN: "abc", HCLOUD_ENDPOINT: "localhost:4000" }), /HCLOUD_ENDPOINT/],
  [
    () => ({ HCLOUD_TOKEN: "abc", HCLOUD_ENDPOINT: "http://u:s3cret@localhost" }),
    /HCLOUD_ENDPOINT/,
  ],
])("names the fault and not the secret: case %#", (env, message) => {
  expect(() => credentialsFromEnv(env())).toThrow(message);
  expect(() => credentialsFromEnv(env())).not.toThrow(/s3cret/);
});
