import { describe, expect, it } from "vitest";
import { chooseImage, imageFacts, needsNamedImages } from "../../src/talos/snapshots.js";

const SCHEMATIC = "376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba";
const SHORT = SCHEMATIC.slice(0, 32);
const cx23 = { name: "cx23", architecture: "amd64", diskGb: 40 } as const;
const ours = { "hetzner-autoscaler/talos": "v1.12.6", "hetzner-autoscaler/schematic": SHORT };

const image = (id, overrides = {}) => ({
  id,
  name: "",
  type: "snapshot",
  status: "available",
  description: "",
  architecture: "amd64" as const,
  diskGb: 40,
  createdAt: id,
  labels: { os: "talos" },
  ...overrides,
});

const spec = (reference, overrides = {}) => ({
  image: reference ? { amd64: reference } : {},
  extensions: [],
  ...overrides,
});

const pinned = { version: "v1.12.6", schematicId: SCHEMATIC };

describe("imageFacts", () => {
  it.each([
    ours,
    { "ksail.io/talos-version": "v1.12.6", "ksail.io/talos-schematic": SCHEMATIC.slice(0, 63) },
    { os: "talos", talos_version: "1.12.6", talos_schematic_id: SHORT },
  ])("reads %j", (labels) => {
    expect(imageFacts({ labels })).toEqual({ talosVersion: "v1.12.6", schematic: SHORT });
  });

  it("reads a plain version label on Talos images only", () => {
    expect(imageFacts({ labels: { os: "talos", version: "v1.12.6" } })).toEqual({
      talosVersion: "v1.12.6",
    });
    expect(imageFacts({ labels: { version: "v1.12.6" } })).toEqual({});
  });
});

describe("chooseImage", () => {
  const images = [
    image(1, { labels: { os: "talos", version: "v1.12.6" } }),
    image(2, { labels: ours }),
    image(3),
    image(4, { architecture: "arm64" }),
    image(5, { status: "creating" }),
    image(6, { diskGb: 80 }),
    image(7, { type: "system", name: "ubuntu-24.04", labels: {} }),
    image(8, { type: "system", name: "ubuntu-24.04", labels: {}, architecture: "arm64" }),
    image(9, { labels: { ...ours, "hetzner-autoscaler/schematic": "f".repeat(32) } }),
    image(10, { labels: { talos_version: "v1.12.6" } }),
  ];

  it.each([
    ["the newest match that can boot", spec("os=talos"), 3],
    ["an id", spec("1"), 1],
    ["a name, for the type's architecture", spec("ubuntu-24.04"), 7],
    ["a single word as a label when no image has that name", spec("os"), 3],
    ["an older match with the pinned version", spec("os=talos", { version: "v1.12.6" }), 1],
    ["a snapshot by version and schematic alone", spec(undefined, pinned), 2],
    ["a selected snapshot that does not name its schematic", spec("os=talos", pinned), 1],
  ])("takes %s", (_, wanted, id) => {
    expect(chooseImage(images, wanted, cx23)).toMatchObject({ image: { id } });
  });

  it.each([
    [spec("os=flatcar"), true, /no amd64 image for cx23 matches talos.image "os=flatcar"/],
    [spec("4"), true, /image 4 is for arm64/],
    [spec("1", { version: "v1.13.0" }), true, /Talos v1.13.0 \(image 1 holds Talos v1.12.6\)/],
    [spec("3", { version: "v1.13.0" }), true, /image 3 has no version label/],
    [spec("9", pinned), true, /image 9 holds schematic f{32}/],
    [spec(undefined, { ...pinned, version: "v1.13.0" }), true, /snapshot build/],
    [
      spec(undefined, { ...pinned, version: "v1.13.0", buildSnapshots: true }),
      true,
      /: the provider builds one, since talos.buildSnapshots is set$/,
    ],
    [spec("5"), true, /still being created/],
    [spec("6"), false, /needs a disk of 80 GB and cx23 has 40 GB/],
    [spec("os: talos"), false, /no image id, name or label selector/],
    [spec(undefined, { image: { arm64: "4" } }), false, /no amd64 image is set/],
    [spec(" "), false, /no amd64 image is set/],
  ])("explains why %j gives nothing", (wanted, missing, problem) => {
    expect(chooseImage(images, wanted, cx23)).toEqual({
      missing,
      problem: expect.stringMatching(problem),
    });
  });
});

it.each([
  ["ubuntu-24.04", true],
  ["161547269", true],
  ["os=talos", false],
  [undefined, false],
])("lists named images for %j: %s", (reference, expected) => {
  expect(needsNamedImages(spec(reference))).toBe(expected);
});
