import { randomBytes } from "node:crypto";
import { dirname } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parse, stringify } from "yaml";
import { loadConfig } from "../../src/config/load.js";
import { configText, workerConfig, writeConfig } from "../support/config.js";
import { faultsOf, POOL, withPool } from "./loading.js";

const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const top = (fields) => ({ pools: [POOL], ...fields });

describe("faults", () => {
  it("are all reported at once, each with its place, its key and what to do", () => {
    const text = `cluster: prod
expander: LeastWast
maxNodesTotal: 3
talos:
  machineConfig: missing.yaml
  image: os=talos
pools:
  - name: a
    serverTpye: cx43
    location: fsn1
    min: 5
    max: 4
  - name: b
    serverType: cx43
    max: four
`;
    expect(faultsOf(text)).toEqual([
      'config.yaml:2:1: expander: "LeastWast" is not one of LeastNodes, LeastWaste, Price, Spread, Random; did you mean LeastWaste?',
      "config.yaml:3:1: maxNodesTotal: unknown key; it belongs under limits",
      "config.yaml:9:5: pools[0].serverTpye: unknown key; did you mean serverType?",
      'config.yaml:15:5: pools[1].max: "four" is not a whole number of 0 or more',
      "config.yaml:11:5: pools[0].min: 5 is above the pool's max of 4; lower min or raise max",
      "config.yaml:5:3: talos.machineConfig: cannot read missing.yaml: there is no such file",
      "config.yaml:13:5: pools[1]: the pool b needs the key location",
    ]);
  });

  it.each([
    [top({ cluster: undefined }), "set cluster or pass --cluster"],
    [top({ enabled: "maybe" }), "not true or false"],
    [top({ expander: ["Price", "price"] }), "expander[1]: Price is listed twice"],
    [top({ scaleDownUnneededTime: 10 }), "write it with units"],
    [top({ scaleDownUtilizationThreshold: 50 }), "from 0 to 1"],
    [top({ joinTimeout: "0s" }), "joinTimeout"],
    [top({ limits: 10 }), "limits: must be a mapping"],
    [top({ limits: { maxNodesTotal: 11, serverLimit: 10 } }), "11 is above serverLimit of 10"],
    [top({ limits: { maxNodesTotal: -1 } }), "0 or more"],
    [top({ limits: { maxMonthlyCost: 0 } }), "above 0"],
    [top({ limits: { maxMonthlyCost: "1.500" } }), "thousands separator"],
    [top({ limits: { maxMonthlyCost: "149,50" } }), "thousands separator"],
    [top({ limits: { maxCores: 0 } }), "leave the key out"],
    [top({ limits: { maxMemory: 128 } }), "as in 128Gi"],
    [top({ limits: { maxDisk: 0 } }), "as in 128Gi"],
    [
      { limits: { maxNodesTotal: 3 }, ...withPool({ min: 4 }) },
      "minimums of 4 do not fit maxNodesTotal",
    ],
    [
      { limits: { serverLimit: 3 }, ...withPool({ min: 4 }) },
      "minimums of 4 do not fit serverLimit",
    ],
    [top({ talos: { version: "1.12" } }), "a full version"],
    [top({ talos: { image: undefined } }), "has no snapshot"],
    [top({ talos: { image: {} } }), "has no snapshot"],
    [top({ talos: { image: "" } }), "not an image id"],
    [top({ talos: { image: "os in (a" } }), "or a label selector"],
    [withPool({ talos: { image: { arm64: "os=talos," } } }), "or a label selector"],
    [top({ talos: { machineConfig: undefined } }), "no worker config for workers"],
    [top({ talos: { extensions: ["siderolabs/zfs"] } }), "needs talos.version"],
    [top({ talos: { buildSnapshots: true } }), "talos.schematicId or talos.extensions"],
    [top({ talos: undefined, talso: {} }), "did you mean talos?"],
    [top({ hetzner: { subnet: "10.0.2.0/24" } }), "needs hetzner.network"],
    [top({ hetzner: { network: "n", subnet: "10.0.2.0" } }), "an IPv4 range"],
    [top({ hetzner: { publicIPv4: false, publicIPv6: false } }), "no public address"],
    [top({ hetzner: { serverLabels: { "hetzner-autoscaler/pool": "x" } } }), "is reserved"],
    [top({ hetzner: { serverLabels: { "ksail.owned": "true" } } }), "is reserved"],
    [top({ recycle: { maxUnavailable: 0 } }), "above 0"],
    [top({ recycle: { maxUnavailable: "101%" } }), "1% to 100%"],
    [top({ recycle: { windows: [{ schedule: "nightly", duration: "1h" }] } }), "cron schedule"],
    [top({ recycle: { windows: [{ schedule: "0 0 31 2 *", duration: "1h" }] } }), "comes round"],
    [top({ recycle: { windows: [{ schedule: "0 2 * * *" }] } }), "needs the key duration"],
    [
      top({
        recycle: { windows: [{ schedule: "0 2 * * *", duration: "1h", timeZone: "Berlin" }] },
      }),
      "time zone",
    ],
    [{ pools: [POOL, { ...POOL, name: "WORKERS" }] }, "pools[0] is named workers too"],
    [{ pools: { workers: POOL } }, "must be a list"],
    [{ pools: many(201, (i) => ({ ...POOL, name: `p${i}` })) }, "at most 200"],
    [withPool({ name: "big_workers" }), "try big-workers"],
    [withPool({ name: undefined }), "needs the key name"],
    [withPool({ location: "fsn1-dc14" }), "a location such as fsn1"],
    [withPool({ location: ["fsn1", "nbg1"] }), "must be a single value"],
    [withPool({ location: "waw1", placement: {} }), "set placement.region"],
    [withPool({ taint: [] }), "did you mean taints?"],
    [withPool({ allocatable: { memory: "14000m" } }), "with its unit"],
    [withPool({ allocatable: { memory: 16 } }), "as in 16Gi"],
    [withPool({ allocatable: { memory: 15_492_944 } }), "128Mi to 1Ti"],
    [withPool({ allocatable: { memory: "14000Gi" } }), "128Mi to 1Ti"],
    [withPool({ allocatable: { ephemeralStorage: "140Ti" } }), "128Mi to 8Ti"],
    [withPool({ allocatable: { cpu: 3900 } }), "did you mean 3900m?"],
    [withPool({ fallbacks: [{ location: "ash" }] }), "network zone us-east"],
    [withPool({ fallbacks: [{ location: "FSN1" }] }), "already has cx43 in fsn1"],
    [withPool({ placement: { region: "r".repeat(41) } }), "at most 40"],
    [
      withPool({ placement: { zone: "a", site: "b" } }),
      "means the same as pools[0].placement.zone",
    ],
    [withPool({ placement: { tags: many(17, (i) => `t${i}`) } }), "at most 16"],
    [withPool({ placement: { tags: ["gpu", { name: "gpu" }] } }), "gpu is listed twice"],
    [withPool({ labels: Object.fromEntries(many(21, (i) => [`l${i}`, "x"])) }), "at most 20"],
    [withPool({ labels: { "node-role.kubernetes.io/worker": "" } }), "belongs to Kubernetes"],
    [withPool({ labels: { "node.kubernetes.io/role": "a" } }), "use a key of your own"],
    [withPool({ labels: { "a.k8s.io/x": "" } }), "belongs to Kubernetes"],
    [withPool({ labels: { "tag.geass.dev/gpu": "true" } }), "the pool's placement"],
    [withPool({ labels: { "hcloud/node-group": "x" } }), "the autoscaler itself"],
    [withPool({ labels: { "csi.hetzner.cloud/location": "nbg1" } }), "Hetzner's controllers"],
    [withPool({ labels: { ["__proto__"]: "x" } }), "not a label key"],
    [withPool({ labels: { a: "x,b=y" } }), "not a label value"],
    [withPool({ taints: many(11, (i) => `t${i}:NoSchedule`) }), "at most 10"],
    [withPool({ taints: [{ key: "a" }] }), "needs the key effect"],
    [withPool({ taints: [{ key: "a", effect: "NoShedule" }] }), "did you mean NoSchedule?"],
    [withPool({ taints: ["a=1:NoSchedule", "a=2:NoSchedule"] }), "listed twice"],
    [withPool({ taints: ["hetzner-autoscaler/x:NoSchedule"] }), "the autoscaler itself"],
  ])("report one slip once (%#)", (document, cause) => {
    expect(faultsOf(document)).toEqual([expect.stringContaining(cause)]);
  });

  it("spare a pool that is exactly at each limit", () => {
    const pool = {
      labels: Object.fromEntries(many(20, (i) => [`l${i}`, "x"])),
      taints: many(10, (i) => `t${i}:NoSchedule`),
      placement: { region: "r".repeat(40), tags: many(16, (i) => `t${i}`) },
    };
    const pools = many(200, (i) => ({ ...POOL, ...pool, name: `p${i}` }));
    expect(faultsOf({ limits: { maxNodesTotal: 10, serverLimit: 10 }, pools })).toEqual([]);
  });

  it("count a pool's labels into the size of its user data", () => {
    const noise = randomBytes(23_400).toString("base64");
    const files = { "worker.yaml": workerConfig({ machine: { files: [{ content: noise }] } }) };
    const labels = Object.fromEntries(
      many(20, () => [randomBytes(31).toString("hex"), randomBytes(31).toString("hex")]),
    );
    expect(faultsOf(withPool({}), files)).toEqual([]);
    expect(faultsOf(withPool({ labels }), files)).toEqual([
      expect.stringMatching(/pools\[0\]: .*32768/),
    ]);
  });

  it("never repeat a token or a worker config that was pasted in the wrong place", () => {
    const token = "Q".repeat(64);
    const faults = faultsOf(
      top({ token, enabled: token, talos: { machineConfig: workerConfig() } }),
    );
    expect(faults).toHaveLength(3);
    expect(faults.join()).not.toMatch(/QQQQ|fake00/);
  });
});

describe("a file that is no config", () => {
  const bomb = many(30, (i) => `x-${i + 1}: &a${i + 1} [*a${i}, *a${i}, *a${i}]`);
  const mergeBomb = many(30, (i) => `x-${i + 1}: &a${i + 1} { <<: [*a${i}, *a${i}, *a${i}] }`);

  it.each([
    ["nothing but a comment", "# to do\n", "is empty"],
    ["a list", "- a\n", "must be a mapping"],
    ["a worker config", workerConfig(), "name it in talos.machineConfig"],
    ["a manifest", "apiVersion: v1\nkind: ConfigMap\n", "not a KSail Cluster"],
    [
      "tabs",
      "limits:\n\tmaxCores: 4\n",
      "config.yaml:2:1: not valid YAML: YAML does not allow tabs",
    ],
    ["a Markdown fence", "```yaml\ncluster: a\n```\n", "Markdown fence"],
    ["an open quote", 'cluster: "a\n', "closing quote"],
    [
      "a repeated key",
      "cluster: a\ncluster: b\n",
      "config.yaml:2:1: cluster: already set on line 1",
    ],
    ["a placeholder", "cluster: {{ name }}\n", "placeholder"],
    ["an unknown alias", "cluster: *name\n", "no anchor"],
    ["an alias of itself", "x-a: &a [*a]\n", "aliases"],
    ["an alias bomb", ["x-0: &a0 [x]", ...bomb].join("\n"), "aliases"],
    ["a merge bomb", ["x-0: &a0 { a: b }", ...mergeBomb].join("\n"), "aliases"],
    ["endless brackets", "[".repeat(1_000_000), "64 levels"],
    ["endless dashes", "- ".repeat(500_000), "64 levels"],
    ["endless lines", "\n".repeat(1_000_000), "300000 YAML tokens"],
    ["endless documents", "---\n".repeat(501), "500 documents"],
    ["over 1 MiB", `#${"x".repeat(1 << 20)}`, "over the limit of 1 MiB"],
  ])("%s", (_, text, cause) => {
    expect(faultsOf(text)[0]).toMatch(cause);
  });

  it("is refused on disk too, as is a folder", () => {
    const path = writeConfig({}, { "config.yaml": "#".repeat(3 << 20) });
    expect(() => loadConfig({ files: [path], env: {} })).toThrow("over the limit of 1 MiB");
    expect(() => loadConfig({ files: [dirname(path)], env: {} })).toThrow("it is a folder");
  });

  it("gets a list of faults of bounded length", () => {
    expect(faultsOf(many(5000, (i) => `key${i}: x`).join("\n"))).toHaveLength(200);
  });
});

describe("any input gives a config or faults that say where", () => {
  const full = configText({
    expander: ["Price"],
    limits: { maxNodesTotal: 9, maxMemory: "64Gi" },
    hetzner: { network: "n", firewalls: ["f"], serverLabels: { a: "b" } },
    recycle: { windows: [{ schedule: "0 2 * * *", duration: "1h" }] },
    ...withPool({
      fallbacks: [{ location: "nbg1", placement: { region: "eu" } }],
      placement: { tags: ["a", { name: "b", reserved: true }] },
      labels: { a: "b" },
      taints: [{ key: "a", effect: "NoSchedule" }],
    }),
  });
  const ksail = stringify({
    metadata: { name: "prod" },
    spec: {
      cluster: {
        workers: 1,
        talos: { version: "1.12.6", extensions: ["a/b"] },
        autoscaler: { node: { enabled: true, pools: [POOL] } },
      },
      provider: { hetzner: { serverLimit: 10, networkName: "n" } },
    },
  });
  const check = (text) => {
    for (const fault of faultsOf(text)) expect(fault).toMatch(/^(config\.yaml|worker\.yaml).*: \S/);
  };
  const slotsOf = (value) =>
    typeof value === "object"
      ? Object.keys(value).flatMap((key) => [[value, key], ...slotsOf(value[key])])
      : [];

  it("bytes", () => {
    fc.assert(fc.property(fc.uint8Array({ maxLength: 200 }), check));
  });

  it("a config with any one value replaced", () => {
    const replace = (text, index, value) => {
      const document = parse(text);
      const slots = slotsOf(document);
      const [holder, key] = slots[index % slots.length];
      holder[key] = value;
      check(JSON.stringify(document));
    };
    fc.assert(
      fc.property(fc.constantFrom(full, ksail), fc.nat(), fc.jsonValue({ maxDepth: 2 }), replace),
      { numRuns: 500 },
    );
  });

  it("a config with a slip of the keyboard", () => {
    const slip = fc.string({
      unit: fc.constantFrom(..." \n\t:-[]{}&*!|>'\"#,?a1".split("")),
      maxLength: 3,
    });
    const mistype = (at, cut, typed) => check(full.slice(0, at) + typed + full.slice(at + cut));
    fc.assert(fc.property(fc.nat(full.length), fc.nat(3), slip, mistype), { numRuns: 500 });
  });
});
