import { describe, expect, it } from "vitest";
import { SANDBOX_IMAGER } from "../../src/app/sandbox.js";
import { buildMissing } from "../../src/images/build-missing.js";
import { createImager, factoryFromEnv, NoLogin } from "../../src/images/imager.js";
import { SandboxProject } from "../../src/sandbox/hetzner/project.js";
import { HOUR, MINUTE } from "../../src/units/duration.js";
import { configOf } from "../support/config.js";
import { clientFor, hetznerInProcess, hurriedClock } from "../support/hetzner.js";
import { diskImageAt, hasImagingPrograms, startFactory, startRescue } from "../support/imaging.js";
import { pool } from "../support/world.js";

const EXTENSIONS = ["iscsi-tools", "qemu-guest-agent", "util-linux-tools"];
const SCHEMATIC = "88d1f7a5c4f1d3aba7df787c448c1d3d008ed29cfb34af53fa0df4336a56040b";
const OWNER = { "hetzner-autoscaler/cluster": "prod", "hetzner-autoscaler/cluster-uid": "uid-1" };

function configWith({ talos = {}, ...rest } = {}) {
  const extensions = EXTENSIONS.map((name) => `siderolabs/${name}`);
  const pinned = { image: undefined, version: "v1.12.6", extensions, ...talos };
  return configOf({ talos: pinned, pools: [pool()], ...rest });
}

function jobOf(parts, document = {}) {
  const said = [];
  return {
    said,
    config: configWith(document),
    owner: { cluster: "prod", uid: "uid-1" },
    imager: SANDBOX_IMAGER,
    signal: new AbortController().signal,
    waitMs: 0,
    random: Math.random,
    say: (message) => said.push(message),
    ...parts,
  };
}

const rubbishIn = (project) => [...project.servers(), ...project.sshKeys()];

describe.skipIf(!hasImagingPrograms)("a build, over SSH and with the real command", () => {
  async function workshop() {
    const clock = hurriedClock(50);
    const project = new SandboxProject({ clock, bootMs: 1000 });
    const state = { booted: true };
    const inRescue = () => state.booted && project.servers().some((it) => it.rescue === "booted");
    const keys = () => (inRescue() ? project.sshKeys().map((key) => key.publicKey) : []);
    const [factory, rescue] = await Promise.all([startFactory(), startRescue(keys)]);
    const imager = createImager({ clock, factory: factory.url, ...rescue });
    const hetzner = clientFor(project, clock);
    const build = (document = {}, parts = {}) =>
      buildMissing(jobOf({ hetzner, clock, imager, ...parts }, document));
    return { project, factory, rescue, build, state, clock };
  }

  it.each([
    ["cx43", "amd64", "cx23"],
    ["cax31", "arm64", "cax11"],
  ])("writes the image for %s, and leaves only the snapshot", async (serverType, arch, small) => {
    const { project, factory, rescue, build } = await workshop();
    const document = { pools: [pool({ serverType })] };
    const { built, problems } = await build(document);

    expect(problems).toEqual([]);
    expect([...factory.schematics.keys()]).toEqual([SCHEMATIC]);
    const written = diskImageAt(`/image/${SCHEMATIC}/v1.12.6/hcloud-${arch}.raw.xz`);
    expect(rescue.read().equals(written)).toBe(true);
    expect(project.snapshots()).toMatchObject([
      { id: built[0].id, status: "available", architecture: arch, diskGb: 40, labels: OWNER },
    ]);
    const [{ body }] = project.requests("POST /servers");
    expect(body.server_type).toBe(small);
    expect(body.labels).toEqual({ ...OWNER, "hetzner-autoscaler/builder": "true" });
    expect(rubbishIn(project)).toEqual([]);

    expect(await build(document)).toEqual({ built: [], problems: [] });
    expect(project.requests("POST /servers")).toHaveLength(1);
  });

  it.each([
    ["refused", /curl: \(22\).*503/],
    ["cut short", /curl: \((18|56)\)/],
    ["corrupt", /xz: .*Unexpected end of input/],
  ])("takes no snapshot of a download that is %s", async (download, cause) => {
    const { project, factory, build } = await workshop();
    factory.download = download;
    expect(await build()).toEqual({ built: [], problems: [expect.stringMatching(cause)] });
    expect([...project.snapshots(), ...rubbishIn(project)]).toEqual([]);
  });

  it("knocks until the rescue system lets it in", async () => {
    const { project, build, state, rescue, clock } = await workshop();
    state.booted = false;
    const building = build();
    await expect.poll(() => project.servers()[0]?.rescue).toBe("booted");
    clock.after(20_000, () => (state.booted = true));
    expect(await building).toMatchObject({ problems: [] });
    expect(rescue.logins).toBe(1);
  });

  it("hangs up and cleans up when it is interrupted in the download", async () => {
    const { project, factory, rescue, build } = await workshop();
    factory.download = "endless";
    const interrupted = new AbortController();
    const building = build({}, { signal: interrupted.signal });
    await expect.poll(() => factory.downloads).toBe(1);
    interrupted.abort(new Error("it was interrupted"));

    expect((await building).problems).toEqual([expect.stringMatching(/it was interrupted$/)]);
    expect([...project.snapshots(), ...rubbishIn(project)]).toEqual([]);
    await expect.poll(() => rescue.sessions).toBe(0);
  });

  it("clears away a build that crashed in the download, and builds again", async () => {
    const { project, factory, build, clock } = await workshop();
    factory.download = "endless";
    const killed = new AbortController();
    const { signal } = killed;
    const crashing = build({}, { signal, hetzner: clientFor(project, clock, { signal }) });
    await expect.poll(() => factory.downloads).toBe(1);
    killed.abort();
    expect((await crashing).problems[1]).toMatch(/is still there/);
    expect(rubbishIn(project)).toHaveLength(2);

    factory.download = "whole";
    expect(await build({ limits: { serverLimit: 1 } })).toMatchObject({ problems: [] });
    expect(project.snapshots()).toHaveLength(1);
    expect(rubbishIn(project)).toEqual([]);
  });

  it.each([
    [{ version: "v9.9.9" }, /has no Talos v9.9.9 .* answers 404; check talos.version/],
    [{ extensions: ["unknown/one"] }, /refused the schematic \(400\): no such extension/],
    [{ schematicId: "a".repeat(64) }, /has no Talos v1.12.6 for amd64 \(schematic aaaaaaaa\)/],
  ])("buys nothing when the factory does not know %j", async (talos, cause) => {
    const { project, build } = await workshop();
    expect((await build({ talos })).problems).toEqual([expect.stringMatching(cause)]);
    expect(project.requests().filter(({ route }) => !route.startsWith("GET"))).toEqual([]);
  });
});

describe("a build", () => {
  function bench(document = {}, parts = {}) {
    const { clock, project, api } = hetznerInProcess();
    const job = jobOf({ hetzner: api, clock, ...parts }, document);
    return { clock, project, job, build: () => clock.run(buildMissing(job)) };
  }

  it("makes one snapshot for the pools that can share it, labelled as they select it", async () => {
    const { project, build } = bench({
      pools: [
        pool({ name: "a", talos: { image: "team=ml,tier in (gold,silver),!old" } }),
        pool({ name: "b", serverType: "cx53", fallbacks: [{ serverType: "cax21" }] }),
      ],
    });
    expect((await build()).problems).toEqual([]);
    expect(project.snapshots()).toMatchObject([
      { architecture: "amd64", labels: { os: "talos", team: "ml", tier: "gold" } },
      { architecture: "arm64" },
    ]);
  });

  it.each(["12345", "os!=talos"])(
    "builds nothing that talos.image %j would miss",
    async (image) => {
      const { project, build } = bench({ talos: { image } });
      expect((await build()).problems).toEqual([expect.stringMatching(/^No build can help pool/)]);
      expect(project.requests("POST /servers")).toEqual([]);
    },
  );

  it("does nothing when KSail has made the snapshot, or is making it", async () => {
    const { project, build } = bench();
    const labels = {
      "ksail.io/talos-version": "v1.12.6",
      "ksail.io/talos-schematic": SCHEMATIC.slice(0, 63),
    };
    project.addSnapshot({ labels, status: "creating" });
    expect(await build()).toEqual({ built: [], problems: [] });
    expect(project.snapshots()).toHaveLength(1);
  });

  it("moves on from a builder that is sold out, but never to a disk too large for the pool", async () => {
    const { project, build } = bench({ pools: [pool({ serverType: "cx23" })] });
    for (const location of ["fsn1", "nbg1", "hel1"]) project.setStock("cx23", location, 0);
    expect((await build()).problems).toEqual([]);
    expect(project.requests("POST /servers").at(-1).body.server_type).toBe("cpx12");
    expect(project.snapshots()).toMatchObject([{ diskGb: 40 }]);
  });

  const ours = ["hetzner-autoscaler/cluster=prod"];
  const rule = (direction, port, protocol = "tcp") => ({
    direction,
    protocol,
    port,
    source_ips: ["0.0.0.0/0"],
  });

  it.each([
    [[{ selectors: ours }], /"wall-0" selects .* port 22.*!hetzner-autoscaler\/builder/],
    [[{ selectors: ours, rules: [rule("in", "6443"), rule("in", "22", "udp")] }], /port 22/],
    [[{ selectors: ours, rules: [rule("in", "22"), rule("out", "53", "udp")] }], /port 443/],
    [[{ selectors: ours, rules: [rule("in", "20-25")] }]],
    [[{ selectors: ours }, { selectors: ours, rules: [rule("in", "any")] }]],
    [[{ selectors: [`${ours[0]},!hetzner-autoscaler/builder`] }, {}]],
  ])("buys no builder that firewalls would shut in: case %#", async (firewalls, cause?) => {
    const { api: hetzner, project, clock } = hetznerInProcess();
    firewalls.forEach((seed, index) => project.addFirewall(`wall-${index}`, {}, seed));
    const { problems } = await clock.run(buildMissing(jobOf({ hetzner, clock })));
    expect(problems).toEqual(cause ? [expect.stringMatching(cause)] : []);
    expect(project.requests("POST /servers")).toHaveLength(cause ? 0 : 1);
  });

  it("names a firewall that lets only some addresses in, when there is no login", async () => {
    const { api: hetzner, project, clock } = hetznerInProcess();
    const rules = [{ ...rule("in", "22"), source_ips: ["192.0.2.0/24"] }];
    project.addFirewall("office", {}, { selectors: ours, rules });
    const writeTo = () => Promise.reject(new NoLogin("no SSH login"));
    const imager = { prepare: async () => ({ publicKey: "ssh-ed25519 AAAA", writeTo }) };
    const { problems } = await clock.run(buildMissing(jobOf({ hetzner, clock, imager })));
    expect(problems).toEqual([expect.stringMatching(/"office" .* only from 192.0.2.0\/24/)]);
  });

  it("waits for a slot under serverLimit, and says so", async () => {
    const { clock, project, job, build } = bench({ limits: { serverLimit: 1 } }, { waitMs: HOUR });
    const other = project.addServer();
    const counts = [];
    project.onServer(() => counts.push(project.servers().length));
    clock.after(20 * MINUTE, () => project.remove(other.id));
    expect((await build()).built).toHaveLength(1);
    expect(job.said[1]).toMatch(/waiting for a free slot: limits.serverLimit is 1, with 1 in use/);
    expect(Math.max(...counts)).toBe(1);
  });

  it("gives up on a slot that does not come", async () => {
    const { project, build } = bench({ limits: { serverLimit: 1 } }, { waitMs: MINUTE });
    project.addServer();
    expect((await build()).problems).toEqual([expect.stringMatching(/no slot for the builder/)]);
    expect(project.requests("POST /ssh_keys")).toEqual([]);
  });

  const faults = {
    "the create is refused": (it) =>
      it.failRequests({ route: "POST /servers", code: "resource_limit_exceeded" }),
    "the create lands after every answer was lost": (it) =>
      it.delayEffects({ route: "POST /servers", delayMs: 50_000, times: 5 }),
    "the rescue system fails": (it) => it.failActions({ command: "enable_rescue" }),
    "the builder never starts": (it) => it.stallActions({ command: "start_server" }),
    "the snapshot fails": (it) => it.failActions({ command: "create_image" }),
    "the snapshot never ends": (it) => it.stallActions({ command: "create_image" }),
  };
  it.each(Object.keys(faults))("leaves nothing when %s", async (fault) => {
    const { clock, project, build } = bench();
    faults[fault](project);
    const start = clock.now();
    expect((await build()).problems).toEqual([expect.stringMatching(/^The build .* failed/)]);
    expect(clock.now() - start).toBeLessThan(HOUR);
    await clock.advance(HOUR);
    expect([...project.snapshots(), ...rubbishIn(project)]).toEqual([]);
  });

  it("removes a builder that is locked and missing from the lists", async () => {
    const { project, build } = bench();
    project.onServer(({ id }, change) => {
      if (change !== "created") return;
      project.hideServer(id);
      project.lockServer(id, MINUTE);
    });
    expect((await build()).problems).toEqual([expect.stringMatching(/locked/)]);
    expect(rubbishIn(project)).toEqual([]);
  });

  it("leaves the builders of other clusters alone", async () => {
    const { project, build } = bench();
    const builder = { ...OWNER, "hetzner-autoscaler/builder": "true" };
    const others = [
      project.addServer({ labels: { ...builder, "hetzner-autoscaler/cluster": "staging" } }),
      project.addServer({ labels: OWNER }),
      project.addSshKey("theirs", { ...builder, "hetzner-autoscaler/cluster-uid": "uid-2" }),
    ];
    await build();
    expect(rubbishIn(project)).toEqual(others);
  });
});

it("takes the Image Factory from TALOS_FACTORY_URL", () => {
  const from = (url) => factoryFromEnv({ TALOS_FACTORY_URL: url });
  expect(from(undefined)).toBe("https://factory.talos.dev");
  expect(from(" http://127.0.0.1:8080/talos/ ")).toBe("http://127.0.0.1:8080/talos");
  for (const url of ["factory.internal", "file:///etc", "https://me:secret@127.0.0.1"]) {
    expect(() => from(url)).toThrow(/^TALOS_FACTORY_URL must be a plain http or https URL/);
  }
});
