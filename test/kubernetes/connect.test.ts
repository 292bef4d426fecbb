import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { afterAll, describe, expect, it } from "vitest";
import { stringify } from "yaml";
import { connect } from "../../src/kubernetes/connect.js";
import { serve } from "./loopback-server.js";

const home = mkdtempSync(join(tmpdir(), "connect-"));
afterAll(() => rmSync(home, { recursive: true }));

function file(name, content) {
  const path = join(home, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

function kubeconfig(server, overrides = {}) {
  return stringify({
    clusters: [{ name: "c", cluster: { server } }],
    users: [{ name: "u", user: { token: "secret" } }],
    contexts: [{ name: "x", context: { cluster: "c", user: "u" } }],
    "current-context": "x",
    ...overrides,
  });
}

const echo = () =>
  serve(({ url, headers }, response) => response.end(JSON.stringify({ url, headers })));
const reached = async (api) => (await (await api).request("GET", "")).url;

describe("connect", () => {
  it("takes the flag, then KUBECONFIG, then the service account, then the default file", async () => {
    const { url } = await echo();
    const flag = file("flag", kubeconfig(`${url}/flag`));
    const KUBECONFIG = file("env", kubeconfig(`${url}/env`));
    file(".kube/config", kubeconfig(`${url}/default`));
    const inPod = { HOME: home, KUBERNETES_SERVICE_HOST: "127.0.0.1" };
    expect(await reached(connect(flag, { ...inPod, KUBECONFIG }, home))).toBe("/flag");
    expect(await reached(connect(undefined, { ...inPod, KUBECONFIG }, home))).toBe("/env");
    await expect(connect(undefined, inPod, home)).rejects.toThrow("automountServiceAccountToken");
    expect(await reached(connect(undefined, { HOME: home, KUBECONFIG: "" }))).toBe("/default");
    await expect(connect(undefined, {})).rejects.toThrow("pass --kubeconfig or set KUBECONFIG");
    await expect(connect(`${flag}-absent`, {})).rejects.toThrow(/absent: there is no such file$/);
  });

  it("merges the files of KUBECONFIG, where the first wins and a missing one is passed over", async () => {
    const { url } = await echo();
    const files = [
      join(home, "missing"),
      file("empty", ""),
      file("first", kubeconfig(`${url}/first`, { "current-context": undefined })),
      file("second", kubeconfig(`${url}/second`)),
    ];
    expect(await reached(connect(undefined, { KUBECONFIG: files.join(delimiter) }))).toBe("/first");
  });

  it.for(["utf8", "utf16le"])("reads %s with a BOM and CRLF", async (encoding) => {
    const saved = `\uFEFF${kubeconfig(`${(await echo()).url}/saved`).replaceAll("\n", "\r\n")}`;
    expect(await reached(connect(file("windows", Buffer.from(saved, encoding)), {}))).toBe(
      "/saved",
    );
  });

  it("minds no fault in an entry that the current context does not use", async () => {
    const clusters = [{ name: "old" }, { name: "c", cluster: { server: (await echo()).url } }];
    expect(await reached(connect(file("mixed", kubeconfig("", { clusters })), {}))).toBe("/");
  });

  it("sends no token over plain HTTP", async () => {
    const api = await connect(file("plain", kubeconfig((await echo()).url)), {});
    expect((await api.request("GET", "/")).headers).not.toHaveProperty("authorization");
  });

  it.each([
    ["is empty", "", "has no current-context"],
    ["is not YAML", "users:\n- token: secret\n  bad: [", "not valid YAML"],
    [
      "names an unknown context",
      kubeconfig("https://127.0.0.1", { "current-context": "y" }),
      '"y"',
    ],
    ["lacks the context's user", kubeconfig("https://127.0.0.1", { users: [] }), 'no user "u"'],
    ["has no server", kubeconfig(undefined), ":3:5: clusters[0].cluster.server: is required"],
    [
      "names a missing file",
      kubeconfig("https://127.0.0.1", { users: [{ name: "u", user: { "client-key": "k.pem" } }] }),
      `cannot read ${join(home, "k.pem")}: there is no such file`,
    ],
    ["has no URL", kubeconfig("ftp://127.0.0.1"), "is not an HTTP(S) URL"],
  ])("names a file that %s, without its secrets", async (_name, content, reason) => {
    const path = file("faulty", content);
    const { message } = await connect(path, {}).catch((error) => error);
    expect(message).toContain(reason);
    expect(message).toContain(path);
    expect(message).not.toContain("secret");
  });

  it("does not fall back to another cluster when the named file is missing", async () => {
    const KUBECONFIG = join(home, "missing");
    await expect(connect(undefined, { KUBECONFIG, HOME: home })).rejects.toThrow("no such file");
  });
});
