import { randomBytes } from "node:crypto";
import { gunzipSync, gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parse, parseAllDocuments, stringify } from "yaml";
import { maskUserData } from "../../src/talos/mask.js";
import { GIB, MIB } from "../../src/units/quantity.js";
import { WORKER_SECRETS, workerConfig } from "../support/config.js";
import { document, readWorker as read } from "../support/talos.js";

const NONE = { labels: {}, taints: [] };
const HIPAA = { key: "tag.geass.dev/hipaa", value: "compliance", effect: "NoSchedule" };
const GPU = { key: "gpu", value: "yes", effect: "NoSchedule" };
const NODE = { labels: { team: "ml", "tag.geass.dev/hipaa": "true" }, taints: [HIPAA] };

const machine = (fields) => workerConfig({ machine: fields });
const kubelet = (fields) => machine({ kubelet: fields });
const rendered = (text, node = NODE) =>
  parseAllDocuments(read(text).config.render(node)).map((each) => each.toJS());
const digest = (text) => read(text).config.digest;

describe("user data", () => {
  it("registers the node with its labels and taints, and changes nothing else", () => {
    const expected = kubelet({
      extraArgs: { "node-labels": "tag.geass.dev/hipaa=true,team=ml" },
      extraConfig: { registerWithTaints: [HIPAA] },
    });
    const other = document("FutureConfig", { name: "a", nested: [{ b: {} }, [], null] });
    expect(rendered(workerConfig() + other)).toEqual([parse(expected), parse(other)]);
  });

  it("lifts labels and taints out, and drops what would store volumes", () => {
    const text = machine({
      disks: [{ device: "/dev/sdb" }],
      nodeLabels: { b: 2, "node.longhorn.io/create-default-disk": "config" },
      nodeTaints: { gpu: "yes:NoSchedule", slow: ":PreferNoSchedule" },
      kubelet: {
        extraArgs: { "node-labels": "a=1, b=1,node.longhorn.io/create-default-disk=true" },
      },
    });
    expect(read(text).config.moved).toEqual({
      labels: { a: "1", b: "2" },
      taints: [
        { key: "gpu", value: "yes", effect: "NoSchedule" },
        { key: "slow", value: "", effect: "PreferNoSchedule" },
      ],
    });
    expect(rendered(text, NONE)).toEqual([parse(workerConfig())]);
  });

  it("keeps the config's own taints, once each, and knows which of them last", () => {
    const cilium = { key: "node.cilium.io/agent-not-ready", effect: "NoExecute" };
    const own = { key: "own", value: "x", effect: "NoSchedule" };
    const text = kubelet({
      extraConfig: { registerWithTaints: [cilium, own, { ...GPU, value: "old" }] },
    });
    const [edited] = rendered(text, { labels: {}, taints: [GPU] });
    expect(edited.machine.kubelet.extraConfig.registerWithTaints).toEqual([cilium, own, GPU]);
    expect(read(text).config.lastingTaints).toEqual([own, { ...GPU, value: "old" }]);
  });

  it.each([
    ["kubernetes.io/arch", "serverType"],
    ["beta.kubernetes.io/os", "serverType"],
    ["kubernetes.io/hostname", "one machine"],
    ["node.kubernetes.io/instance-type", "serverType"],
    ["topology.kubernetes.io/region", "placement"],
    ["failure-domain.beta.kubernetes.io/zone", "placement"],
    ["csi.hetzner.cloud/location", "Hetzner's controllers"],
    ["instance.hetzner.cloud/provided-by", "Hetzner's controllers"],
    ["tag.geass.dev/hipaa", "placement"],
  ])("leaves out the label %s, and says where it stands", (key, advice) => {
    for (const text of [
      machine({ nodeLabels: { [key]: "x", "node.kubernetes.io/role": "web" } }),
      kubelet({ extraArgs: { "node-labels": `${key}=x,node.kubernetes.io/role=web` } }),
    ]) {
      const { config, faults, warnings } = read(text);
      expect([faults, config.moved.labels]).toEqual([[], { "node.kubernetes.io/role": "web" }]);
      expect(warnings).toEqual([expect.stringMatching(`^worker.yaml:\\d+:.*${key} .*${advice}`)]);
    }
  });

  it.each([
    { nodeTaints: { [HIPAA.key]: "compliance:NoSchedule" } },
    { kubelet: { extraConfig: { registerWithTaints: [HIPAA] } } },
  ])("leaves out a tag's taint with its label (%#)", (fields) => {
    const text = machine({ nodeLabels: { [HIPAA.key]: "true" }, ...fields });
    const { config, warnings } = read(text);
    expect([config.moved, config.lastingTaints]).toEqual([NONE, []]);
    expect(rendered(text, NONE)).toEqual([parse(workerConfig())]);
    expect(warnings).toHaveLength(2);
  });

  it("never makes a start-up taint one that the pool would put back", () => {
    const text = machine({ nodeTaints: { "node.cilium.io/agent-not-ready": "true:NoExecute" } });
    expect(read(text).config).toMatchObject({ moved: { taints: [] }, lastingTaints: [] });
    expect(rendered(text, NONE)[0].machine.kubelet.extraConfig.registerWithTaints).toHaveLength(1);
  });

  it("folds in the flag that would hide our taints", () => {
    const [edited] = rendered(kubelet({ extraArgs: { "register-with-taints": "a=b:NoSchedule" } }));
    expect(edited.machine.kubelet.extraArgs).not.toHaveProperty("register-with-taints");
    expect(edited.machine.kubelet.extraConfig.registerWithTaints.map(({ key }) => key)).toEqual([
      "a",
      HIPAA.key,
    ]);
  });

  it("edits the documents of Talos 1.14, and adds no block that conflicts with them", () => {
    const text =
      machine({ kubelet: undefined }) +
      document("KubeletConfig", {
        image: "kubelet:v1.36.0",
        extraArgs: { "node-labels": ["a=1", "b=2"] },
        config: { maxPods: 50 },
      }) +
      document("KubeNodeConfig", {
        labels: { c: "3" },
        taints: { d: "NoExecute" },
        registerWithFQDN: true,
      });
    const [classic, kubeletDocument, nodeDocument] = rendered(text, {
      ...NODE,
      kubernetesVersion: "v1.37.1",
    });
    expect(read(text).config).toMatchObject({
      kubernetesVersion: "v1.36.0",
      reserves: { maxPods: 50 },
      moved: { labels: { a: "1", b: "2", c: "3" }, taints: [{ key: "d" }] },
    });
    expect(classic.machine).not.toHaveProperty("kubelet");
    expect(kubeletDocument).toMatchObject({
      image: "kubelet:v1.37.1",
      extraArgs: { "node-labels": "tag.geass.dev/hipaa=true,team=ml" },
      config: { maxPods: 50, registerWithTaints: [HIPAA] },
    });
    expect(nodeDocument).toEqual({
      apiVersion: "v1alpha1",
      kind: "KubeNodeConfig",
      registerWithFQDN: true,
    });
  });

  it.each([
    [undefined, "ghcr.io/siderolabs/kubelet:v1.35.2"],
    ["mirror:5000/kubelet", "mirror:5000/kubelet:v1.35.2"],
    ["mirror:5000/kubelet:v1.34.3-slim@sha256:ab", "mirror:5000/kubelet:v1.35.2-slim"],
    ["mirror/kubelet:v1.35.2@sha256:ab", "mirror/kubelet:v1.35.2@sha256:ab"],
  ])("pins the kubelet image %s", (image, pinned) => {
    const [edited] = rendered(kubelet({ image }), { ...NONE, kubernetesVersion: "v1.35.2" });
    expect(edited.machine.kubelet.image).toBe(pinned);
  });

  it.each([
    machine({ network: { hostname: "worker-1" } }),
    kubelet({ extraArgs: { "hostname-override": "worker-1" } }),
    kubelet({ extraArgs: { "node-ip": "10.0.1.5" } }),
    kubelet({ extraArgs: { "node-ip": ["10.0.1.5", "fd00::5"] } }),
    kubelet({ extraConfig: { providerID: "hcloud://1" } }),
    workerConfig() + document("HostnameConfig", { hostname: "worker-1", auto: "off" }),
  ])("leaves out what would give every server one identity (%#)", (text) => {
    expect(rendered(text, NONE)).toEqual([parse(workerConfig())]);
    expect(read(text).warnings).toEqual([expect.stringContaining("every server would share it")]);
  });

  const link = (fields) => machine({ network: { interfaces: [{ interface: "eth1", ...fields }] } });
  const beside = (kind, fields) => workerConfig() + document(kind, { name: "a", ...fields });
  const on = (match) => ({ provisioning: { diskSelector: { match } } });
  const whole = (text) => parseAllDocuments(text).map((each) => each.toJS());

  it.each([
    link({ addresses: ["10.0.1.5/24"] }),
    link({ cidr: "10.0.1.5/24" }),
    link({ vlans: [{ vlanId: 4, addresses: ["10.0.1.5/24"] }] }),
    beside("LinkConfig", { addresses: [{ address: "10.0.1.5/24" }] }),
    beside("VLANConfig", { addresses: [{ address: "10.0.1.5/24" }] }),
    kubelet({ nodeIP: { validSubnets: ["10.0.1.5/32"] } }),
  ])("warns of a fixed address, and keeps it (%#)", (text) => {
    expect(rendered(text, NONE)).toEqual(whole(text));
    expect(read(text).warnings).toEqual([
      expect.stringMatching(/^worker.yaml:\d+:.*every server would share it/),
    ]);
  });

  it.each([
    beside("UserVolumeConfig", on("!system_disk")),
    beside("UserVolumeConfig", on("disk.size > 10u * GB && system_disk == false")),
    beside("RawVolumeConfig", on('disk.dev_path == "/dev/sdb"')),
    beside("SwapVolumeConfig", on('disk.transport == "nvme"')),
    beside("ExistingVolumeConfig", { discovery: { volumeSelector: { match: "true" } } }),
  ])("leaves out a volume on another disk (%#)", (text) => {
    expect(rendered(text, NONE)).toEqual([parse(workerConfig())]);
    expect(read(text).warnings).toEqual([expect.stringContaining("this volume is left out")]);
  });

  it("moves a system volume to the system disk, with its encryption", () => {
    const encryption = { provider: "luks2" };
    const text = beside("VolumeConfig", { ...on("!system_disk"), encryption });
    expect(rendered(text, NONE)).toEqual(whole(beside("VolumeConfig", { encryption })));
    expect(read(text).warnings).toEqual([expect.stringContaining("on the system disk")]);
  });

  it.each([
    link({ dhcp: true }),
    link({ interface: "lo", addresses: ["169.254.2.53/32"] }),
    link({ dummy: true, addresses: ["169.254.2.53/32"] }),
    beside("DummyLinkConfig", { addresses: [{ address: "169.254.2.53/32" }] }),
    kubelet({ extraArgs: { "node-ip": "::" } }),
    kubelet({ nodeIP: { validSubnets: ["10.0.0.0/8", "!10.0.0.3/32", "fd00::/32"] } }),
    beside("UserVolumeConfig", on("system_disk")),
    beside("UserVolumeConfig", { volumeType: "directory" }),
    beside("SwapVolumeConfig", on("disk.dev_path == '/dev/sda'")),
  ])("keeps, without a word, what suits every server (%#)", (text) => {
    expect(rendered(text, NONE)).toEqual(whole(text));
    expect(read(text).warnings).toEqual([]);
  });

  it("leaves each scalar as Go would have read it", () => {
    const scalars = [
      "0o644",
      "0644",
      "1.10",
      "1_000",
      "1e3",
      "yes",
      '"yes"',
      '"off"',
      '"null"',
      "~",
      "12345678901234567890",
    ];
    const lines = scalars.map((scalar, index) => `v${index}: ${scalar}\n`).join("");
    expect(read(workerConfig() + document("Any", {}) + lines).config.render(NONE)).toContain(lines);
  });

  it("edits one use of an anchor without the others", () => {
    const text = `${workerConfig().replace("extraArgs:", "extraArgs: &args")}  proxy: { extraArgs: *args }\n`;
    expect(rendered(text)[0].cluster.proxy.extraArgs).toEqual({ "cloud-provider": "external" });
  });

  it("is compressed when it would not fit, and can be read back", () => {
    const text = machine({ files: [{ content: "é line\n".repeat(5000) }] });
    const sent = read(text).config.render(NONE);
    expect(sent.length).toBeLessThanOrEqual(32_768);
    expect(parse(gunzipSync(Buffer.from(sent, "base64")).toString())).toEqual(parse(text));
    expect(digest(sent)).toBe(digest(text));
  });
});

describe("user data for cloud-init", () => {
  it.each([
    "#!/bin/bash",
    "#cloud-boothook",
    "## template: jinja\n#!/bin/sh",
    'Content-Type: multipart/mixed; boundary="b"\n\n--b\n\n#!/bin/sh',
  ])("is passed on whatever files it writes: %j", (head) => {
    const text = `${head}\ncat > discovery.conf <<EOF\nkind: Config\ncontexts: null\nmachine: a\nEOF\n`;
    const { config, faults } = read(text);
    expect(faults).toEqual([]);
    expect(config.render(NODE)).toBe(text);
  });
});

describe("a config that cannot be used", () => {
  it.each([
    [
      machine({ type: "controlplane" }),
      /worker.yaml:\d+:3: machine.type: this is a control-plane config/,
    ],
    [machine({ ca: { key: "a2V5" } }), /only a control-plane config/],
    ["machine:\n  kubelet: {}\n", /give the whole worker.yaml/],
    [`${workerConfig()}---\nmachine: {}\n`, /merge patches/],
    [document("HostnameConfig", {}), /give the whole worker.yaml/],
    [workerConfig().replace("token: ", 'token: "\\'), /not valid YAML/],
    [machine({ nodeLabels: { "node-role.kubernetes.io/worker": "" } }), /cannot give themselves/],
    [machine({ nodeLabels: { "a b": "" } }), /not a Kubernetes label/],
    [machine({ nodeTaints: { a: "reserved" } }), /not a taint/],
    [kubelet({ extraConfig: { systemReserved: { memory: "1GB" } } }), /systemReserved.memory/],
    [
      machine({ files: [{ content: randomBytes(40_000).toString("base64") }] }),
      /even when compressed/,
    ],
    [gzipSync(Buffer.alloc(2 * MIB)), /over 1 MiB/],
    [`#!/bin/sh\n${"x".repeat(32_768)}`, /Hetzner takes 32768/],
    ["context: prod\ncontexts:\n  prod: {}\n", /administrator's credentials/],
    ["# prod\napiVersion: v1\nkind: Config\ncontexts: []\n", /administrator's credentials/],
    ['{\n  "kind": "Config",\n  "contexts": []\n}', /administrator's credentials/],
    ["\n", /is empty/],
  ])("is refused with its cause and none of its secrets (%#)", (text, cause) => {
    const { faults } = read(text);
    expect(faults[0]).toMatch(cause);
    expect(faults.join()).not.toContain("fake00");
  });

  it("gets a fault, whatever is typed into it, or else renders", () => {
    const text = machine({
      nodeLabels: { a: "b" },
      kubelet: { extraConfig: { maxPods: 9, registerWithTaints: [GPU] } },
    });
    const slip = fc.string({
      unit: fc.constantFrom(..." \n:-[]{}&*!|>'\"#,?a1".split("")),
      maxLength: 4,
    });
    const property = fc.property(fc.nat(text.length), fc.nat(30), slip, (at, cut, typed) => {
      const { config, faults } = read(text.slice(0, at) + typed + text.slice(at + cut));
      if (faults.length > 0 || !config.isTalos) return;
      const again = read(config.render(NODE));
      expect([again.faults, again.config.moved.labels]).toEqual([[], { team: "ml" }]);
    });
    fc.assert(property, { numRuns: 500 });
  });
});

describe("the digest", () => {
  const base = digest(workerConfig());

  it("stays what running servers have recorded", () => {
    const text = `
version: v1alpha1
machine:
  type: worker
  files: [{ permissions: 0o644, content: "é" }]
  sysctls: { vm.swappiness: 10 }
  kubelet:
    extraConfig: { maxPods: 50, failSwapOn: false, registerWithTaints: [{ key: a, effect: NoSchedule }] }
---
{ apiVersion: v1alpha1, kind: HostnameConfig, auto: stable }`;
    expect(digest(text)).toBe("9f2e008cc2db0fe8a378e11208667ba7");
  });

  it.each([
    ["comments", `# note\n${workerConfig()}`],
    [
      "order and quotes",
      stringify(parse(workerConfig()), { sortMapEntries: true, defaultStringType: "QUOTE_SINGLE" }),
    ],
    [
      "labels and taints",
      machine({
        nodeLabels: { a: "b" },
        nodeTaints: { a: "NoSchedule" },
        kubelet: { extraArgs: { "node-labels": "c=d" } },
      }),
    ],
    [
      "a document of labels alone",
      workerConfig() + document("KubeNodeConfig", { labels: { a: "b" } }),
    ],
    ["the kubelet's tag", kubelet({ image: "ghcr.io/siderolabs/kubelet:v1.35.0" })],
    ["the default image", kubelet({ image: undefined })],
    ["keys without a value", machine({ install: null })],
    ["disks", machine({ disks: [{ device: "/dev/sdb" }] })],
  ])("ignores %s", (_, text) => {
    expect(digest(text)).toBe(base);
  });

  it("ignores the order of documents and the spelling of numbers", () => {
    const [a, b] = [document("A", {}), document("B", {})];
    expect(digest(`${workerConfig()}${a}mode: 0644\n${b}`)).toBe(
      digest(`${b}${a}mode: 420\n---\n${workerConfig()}`),
    );
  });

  it("changes with anything that a node would notice", () => {
    const changed = [
      machine({ token: "other" }),
      kubelet({ image: "mirror/kubelet:v1.34.3" }),
      kubelet({ extraConfig: { maxPods: 50 } }),
      kubelet({ extraConfig: { maxPods: "50" } }),
      kubelet({ extraConfig: { registerWithTaints: [GPU] } }),
      machine({ network: { nameservers: ["a", "b"] } }),
      machine({ network: { nameservers: ["b", "a"] } }),
      workerConfig() + document("HostnameConfig", { auto: "stable" }),
    ];
    expect(new Set([base, ...changed.map(digest)]).size).toBe(changed.length + 1);
  });
});

describe("the kubelet's reserves", () => {
  const reserves = (text) => read(text).config.reserves;

  it("are Talos's and the kubelet's defaults", () => {
    expect(reserves(workerConfig())).toEqual({
      reserved: { millicores: 50, memoryBytes: 384 * MIB, storageBytes: 256 * MIB },
      eviction: { memory: { bytes: 100 * MIB }, storage: { share: 0.1 } },
      maxPods: 110,
      podsPerCore: 0,
    });
  });

  it("lose a whole default when one part of it is stated", () => {
    const extraConfig = {
      systemReserved: { memory: "256Mi" },
      kubeReserved: { memory: "256Mi", cpu: 0.1 },
      evictionHard: { "memory.available": "5%" },
    };
    expect(reserves(kubelet({ extraConfig }))).toMatchObject({
      reserved: { millicores: 100, memoryBytes: 512 * MIB, storageBytes: 0 },
      eviction: { memory: { share: 0.05 }, storage: { bytes: 0 } },
    });
    const merged = kubelet({ extraConfig: { ...extraConfig, mergeDefaultEvictionSettings: true } });
    expect(reserves(merged).eviction.storage).toEqual({ share: 0.1 });
  });

  it("follow flags over the config, reserved CPUs and huge pages", () => {
    const text = machine({
      sysctls: { "vm.nr_hugepages": 512 },
      kubelet: {
        extraArgs: {
          "system-reserved": "cpu=1,memory=1Gi",
          "eviction-hard": "nodefs.available<2Gi",
          "max-pods": 30,
        },
        extraConfig: {
          systemReserved: { memory: "5Gi" },
          maxPods: 200,
          podsPerCore: 4,
          reservedSystemCPUs: "0-1,3",
        },
      },
    });
    expect(reserves(text)).toEqual({
      reserved: { millicores: 3000, memoryBytes: 2 * GIB, storageBytes: 0 },
      eviction: { memory: { bytes: 0 }, storage: { bytes: 2 * GIB } },
      extended: { "hugepages-2Mi": GIB },
      maxPods: 30,
      podsPerCore: 4,
    });
  });
});

describe("masking", () => {
  it("hides every value that is not known to be harmless, also in compressed user data", () => {
    const text =
      machine({
        files: [{ content: "hush ".repeat(9000) }],
        registries: { config: { mirror: { auth: { password: "hush" } } } },
        install: { extraKernelArgs: ["siderolink.api=https://omni?jointoken=hush"] },
        kubelet: { extraArgs: { "some-token": "hush", url: "https://user:hush@host" } },
      }) + document("ExtensionServiceConfig", { environment: ["KEY=hush"] });
    const masked = maskUserData(read(text).config.render(NODE));
    for (const secret of ["hush", ...WORKER_SECRETS]) expect(masked).not.toContain(secret);
    expect(parseAllDocuments(masked)[0].toJS().machine).toMatchObject({
      token: "<masked>",
      kubelet: { extraConfig: { registerWithTaints: [HIPAA] } },
    });
  });
});
