import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { effectiveConfig } from "../../src/config/effective.js";
import { workerConfig } from "../support/config.js";
import { load } from "./loading.js";

const CLEAN = `# Größe
cluster: prod
enabled: true
expander: [LeastNodes, LeastWaste]
scaleDownUnneededTime: 90m
talos:
  machineConfig: worker.yaml
  image: os=talos
  kubernetesVersion: v1.34.3
hetzner:
  firewalls: [web]
pools:
  - name: a
    serverType: cx43
    location: fsn1
    max: 4
    placement: { zone: one }
    taints: [{ key: dedicated, value: ml, effect: NoSchedule }]
  - name: b
    serverType: cx43
    location: fsn1
    max: 4
`;

const meaningOf = (text, files = {}) => effectiveConfig(load(text, files).config);
const utf16 = (text) => Buffer.from(text, "utf16le");

const WAYS_TO_SAVE = {
  CRLF: (text) => text.replaceAll("\n", "\r\n"),
  CR: (text) => text.replaceAll("\n", "\r"),
  "a byte order mark": (text) => `\ufeff${text}`,
  "UTF-16 LE": (text) => utf16(`\ufeff${text.replaceAll("\n", "\r\n")}`),
  "UTF-16 BE": (text) => utf16(`\ufeff${text}`).swap16(),
  "UTF-16 with no mark": utf16,
  "Latin-1": (text) => Buffer.from(text, "latin1"),
  "empty documents": (text) => `---\n# nothing\n---\n${text}...\n---\n`,
  "no last line end": (text) => text.trimEnd(),
  "trailing spaces": (text) => text.replaceAll("\n", "  \n"),
  "an indent on every line": (text) => text.replace(/^/gm, "    "),
  JSON: (text) => JSON.stringify(parse(text), null, "\t"),
};

describe.each(Object.entries(WAYS_TO_SAVE))("saved with %s", (_, save) => {
  it("a config means the same", () => {
    expect(meaningOf(save(CLEAN))).toEqual(meaningOf(CLEAN));
  });

  it("a worker config means the same", () => {
    const files = { "worker.yaml": save(`# Größe\n${workerConfig()}`) };
    expect(meaningOf(CLEAN, files)).toEqual(meaningOf(CLEAN));
  });
});

describe("another spelling means the same", () => {
  it.each([
    ["prod", "PROD"],
    ["true", "Enabled"],
    ["true", "'yes'"],
    ["[LeastNodes, LeastWaste]", "least-nodes, LEAST_WASTE"],
    ["90m", "1h30m"],
    ["90m", "1.5H"],
    ["v1.34.3", "1.34.3"],
    ["[web]", "web"],
    ["cx43", "CX43"],
    ["fsn1", '" FSN1 "'],
    ["max: 4", 'max: "4"'],
    ["max: 4", "max: !!int 4"],
    ["max: 4", "max:\u00a04"],
    ["serverType", "server_type"],
    ["kubernetesVersion", "KubernetesVersion"],
    ["zone", "site"],
    ["{ key: dedicated, value: ml, effect: NoSchedule }", '"dedicated=ml:noschedule"'],
    ["hetzner:", "limits:\nrecycle: ~\nhetzner:"],
    ["pools:", "---\npools:"],
    ["enabled: true", "$schema: config.schema.json"],
  ])("%j as %j", (clean, other) => {
    expect(CLEAN).toContain(clean);
    expect(meaningOf(CLEAN.replaceAll(clean, other))).toEqual(meaningOf(CLEAN));
  });

  it("anchors and merge keys", () => {
    const shared = "x-pool: &pool { serverType: cx43, location: fsn1, max: 4, name: unused }\n";
    const text = CLEAN.replaceAll("serverType: cx43\n    location: fsn1\n    max: 4", "<<: *pool");
    expect(text).toContain("*pool");
    expect(meaningOf(shared + text)).toEqual(meaningOf(CLEAN));
  });

  it("one anchor for as many pools as there may be", () => {
    const pools = Array.from({ length: 200 }, (_, index) => `  - { <<: *pool, name: p${index} }`);
    const shared = "x-pool: &pool { serverType: cx43, location: fsn1, max: 4 }\n";
    const text = `${shared}${CLEAN.split("pools:")[0]}pools:\n${pools.join("\n")}`;
    expect(load(text).config.pools).toHaveLength(200);
  });
});
