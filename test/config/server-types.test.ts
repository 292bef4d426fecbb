import { expect, it } from "vitest";
import { autoscalerFlags } from "../../src/config/autoscaler-flags.js";
import { effectiveConfig } from "../../src/config/effective.js";
import { loadConfig } from "../../src/config/load.js";
import { configText, inputOf } from "../support/config.js";
import { faultsOf, load, POOL } from "./loading.js";

const GENERAL = {
  name: "general",
  serverTypes: ["cx*", "CPX42"],
  locations: ["fsn1", "nbg1"],
  max: 4,
};
const withGeneral = (fields = {}, ...others) => ({ pools: [{ ...GENERAL, ...fields }, ...others] });

it("gives each location its own site, and shows the lists as they were stated", () => {
  const { config, warnings } = load(withGeneral({ placement: { region: "eu" } }));
  expect(warnings).toEqual([]);
  expect(config.pools[0].offerings.map((it) => `${it.serverType} ${it.placement.zone}`)).toEqual([
    "cx* hetzner-fsn1",
    "cpx42 hetzner-fsn1",
    "cx* hetzner-nbg1",
    "cpx42 hetzner-nbg1",
  ]);
  expect(effectiveConfig(config).pools[0]).toMatchObject({
    serverTypes: ["cx*", "cpx42"],
    locations: ["fsn1", "nbg1"],
  });
});

it("lets a later file put a list in the place of an earlier file's type", () => {
  const files = {
    "config.yaml": configText({ pools: [{ ...POOL, fallbacks: [{ location: "hel1" }] }] }),
    "more.yaml": "pools: [{name: workers, serverTypes: [cx*]}]",
  };
  const [pool] = loadConfig(inputOf(files, { files: Object.keys(files) })).config.pools;
  expect(pool.offerings).toEqual([{ serverType: "cx*", location: "fsn1" }]);
});

it.each([
  [{ serverType: "cx43" }, "serverTypes takes the place of serverType"],
  [{ location: "fsn1" }, "locations takes the place of location"],
  [
    { locations: undefined, location: "fsn1", fallbacks: [{ location: "hel1" }] },
    "serverTypes takes the place of fallbacks",
  ],
  [{ serverTypes: [] }, "needs at least one"],
  [{ serverTypes: ["cx43", "cx"] }, "a pattern such as cx*"],
  [{ serverTypes: ["cx43", "cx4?"] }, "a pattern such as cx*"],
  [{ serverTypes: ["cx*", "cx*"] }, "cx* is listed twice"],
  [
    { locations: ["fsn1", "ash"] },
    "ash is in the network zone us-east, and the pool is in eu-central",
  ],
  [{ allocatable: { cpu: 7 } }, "cannot hold for every type"],
  [{ allocatable: { memory: "7Gi" } }, "cannot hold for every type"],
  [{ placement: { zone: "a" } }, "cannot be the zone of several locations"],
])("refuses %j", (fields, fault) => {
  expect(faultsOf(withGeneral(fields))).toEqual([expect.stringContaining(fault)]);
});

it.each([
  ["a pattern that spans both", withGeneral({ serverTypes: ["c*"] }), ["mixes amd64 and arm64"]],
  ["two patterns", withGeneral({ serverTypes: ["cx*", "cax*"] }), ["mixes amd64 and arm64"]],
  [
    "two untainted pools",
    withGeneral({}, { ...POOL, serverType: "cax31" }),
    ["workers is arm64 and general is amd64"],
  ],
  [
    "a tainted Arm pool",
    withGeneral({}, { ...POOL, serverType: "cax31", taints: ["arch=arm:NoSchedule"] }),
    [],
  ],
])("warns of mixed architectures, with %s", (_, document, warnings) => {
  expect(load(document).warnings).toEqual(warnings.map((it) => expect.stringContaining(it)));
});

it("begins CA's own chain with price, and lets one scale-up follow another at once", () => {
  const flags = autoscalerFlags(
    load({ ...withGeneral(), expander: ["LeastWaste", "Price"] }).config,
  );
  expect(flags).toEqual(
    expect.arrayContaining(["--expander=grpc,price,least-waste", "--frequent-loops-enabled=true"]),
  );
});
