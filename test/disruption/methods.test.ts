import { describe, expect, it } from "vitest";
import { REQUEST_ANNOTATION } from "../../src/disruption/command.js";
import { drift } from "../../src/disruption/methods/drift.js";
import { surplus } from "../../src/disruption/methods/surplus.js";
import { unhealthy } from "../../src/disruption/methods/unhealthy.js";
import { unjoined } from "../../src/disruption/methods/unjoined.js";
import { SCALE_DOWN_DISABLED } from "../../src/model/names.js";
import { HOUR, MINUTE } from "../../src/units/duration.js";
import { NEW } from "../support/rollout.js";
import { pool } from "../support/world.js";
import { inputWith, NOW, podWith } from "./input.js";

const ASKED = { annotations: { [REQUEST_ANNOTATION]: "" } };
const VOLUME = { withVolumes: new Set(["a"]) };

/** One line for each candidate. */
const named = (method, servers, options) =>
  method
    .candidates(inputWith(servers, options))
    .map(({ member, why, wait }) => `${member.instance.name}: ${wait?.message ?? why}`)
    .join("\n");

/** What it proposes for the server `a`: its new servers' groups, or why it waits. */
function proposed(method, servers, { pods = [podWith()], budgets = [], rebuild, ...options } = {}) {
  const input = inputWith(servers, options);
  const workload = { pods, budgets, rebuild, replacements: [] };
  const proposal = method.propose(input.snapshot.member("a"), workload, input);
  if (proposal.rebuild) return "rebuild";
  if (proposal.message) return proposal.message;
  return proposal.replacements.map((groups) => groups.map(({ id }) => id)).join() || "no server";
}

describe("unjoined", () => {
  it.each([
    [/^a: it has not joined within 15m. It has no Node/, { node: false }, {}],
    [/^a: its Node has been deleted/, { node: false, joined: true }, {}],
    [/^a: .*network plugin/, { node: { ready: false, annotations: null }, joined: false }, {}],
    [/^$/, { node: false, ageMs: 14 * MINUTE }, {}],
    [/^$/, { node: false }, { startingSince: new Map([["a", NOW - MINUTE]]) }],
    [/^$/, { node: false, server: undefined, phase: "creating" }, {}],
    [/^$/, { node: { ready: false } }, {}],
  ])("names %s for %j", (expected, a, options) => {
    expect(named(unjoined, { a }, options)).toMatch(expected);
  });
});

describe("unhealthy", () => {
  const dead = { ready: false };
  it.each([
    [/^a: it has been NotReady for over 20m$/, dead, { statics: 4 }],
    [/^a: 1 of 4 nodes are not Ready/, dead, {}],
    [/^a: it has been NotReady/, { ...dead, ...ASKED }, {}],
    [/^a: kubelet .* newer/, dead, { statics: 4, apiServerVersion: "v1.33.0" }],
    [/^$/, { ...dead, readyChangedAt: NOW - 19 * MINUTE }, { statics: 4 }],
    [/^$/, {}, {}],
  ])("names %s for %j", (expected, node, options) => {
    expect(named(unhealthy, { a: { node } }, options)).toMatch(expected);
  });

  it.each([
    ["workers", {}],
    ["no server", { settings: { max: 1 }, ...VOLUME }],
  ])("proposes %s under %j", (expected, options) => {
    expect(proposed(unhealthy, { a: { node: dead } }, options)).toBe(expected);
  });
});

describe("surplus", () => {
  const newest = { ageMs: MINUTE };
  const kept = { ...newest, node: { annotations: { [SCALE_DOWN_DISABLED]: "true" } } };
  const one = { settings: { max: 1 } };
  it.each([
    [/^b: the max of pool workers is now 1$/, { a: {}, b: newest }, one],
    [/^a: [^\n]*$/, { a: {}, b: kept }, one],
    [/^b: [^\n]*$/, { a: newest, b: {} }, { ...one, ...VOLUME }],
    [/^a: pool workers is no longer in the config$/, { a: {} }, { document: { pools: [] } }],
    [/^$/, { a: {}, b: { phase: "deleting" } }, one],
    [/^$/, { a: { node: { progress: { step: "replacing" } } }, b: { replaces: "a" } }, one],
  ])("names %s (%#)", (expected, servers, options) => {
    expect(named(surplus, servers, options)).toMatch(expected);
  });

  it.each([
    [/^no server$/, {}],
    [/fewer than three.*add a node/, { statics: 2 }],
    [/last node in fsn1 and holds a volume; add a node/, VOLUME],
  ])("proposes %s", (expected, options) => {
    expect(proposed(surplus, { a: {} }, options)).toMatch(expected);
  });
});

describe("drift", () => {
  const old = { old: true };
  const unbuilt = {
    talos: { version: "v1.13.0", image: undefined, extensions: [], buildSnapshots: true },
  };
  it.each([
    [new RegExp(`^a: Talos .* is to become ${NEW}$`), old, {}],
    [/^a: an operator asked for it$/, { node: ASKED }, {}],
    [/^a: it is older/, { ageMs: 3 * HOUR }, { document: { recycle: { maxAge: "2h" } } }],
    [/^a: its pool no longer lists cx43 in fsn1$/, {}, { settings: { location: "nbg1" } }],
    [/^a: recycle.enabled is false$/, old, { document: { recycle: { enabled: false } } }],
    [/^a: its new snapshot is being built$/, {}, { document: unbuilt }],
    [/^a: it failed$/, {}, { document: unbuilt, buildProblems: [{ message: "it failed" }] }],
    [/^$/, {}, {}],
    [/^$/, { record: {} }, {}],
  ])("names %s for %j", (expected, a, options) => {
    expect(named(drift, { a }, options)).toMatch(expected);
  });

  const rebuilding = { recycle: { strategy: "rebuild", maxAge: "2h" } };
  it.each([
    [true, old, {}],
    [true, {}, { talos: { version: NEW, kubernetesVersion: "v1.34.2" } }],
    [false, { ageMs: 3 * HOUR }, {}],
    [false, { ...old, node: ASKED }, {}],
    [false, old, { hetzner: { publicIPv6: false } }],
    [false, old, { pools: [pool({ serverType: "cx53" })] }],
    [false, old, { pools: [pool({ recycle: { strategy: "replace" } })] }],
  ])("finds that a rebuild would do: %s for %j under %j", (expected, a, more) => {
    const input = inputWith({ a }, { document: { ...rebuilding, ...more } });
    expect(drift.candidates(input).map(({ rebuild }) => rebuild)).toEqual([expected]);
  });

  const full = { settings: { max: 1 } };
  const spent = [{ name: "web", namespace: "default", selector: [], disruptionsAllowed: 0 }];
  it.each([
    [/^workers$/, {}, {}],
    [/^workers,workers\/cx53\/fsn1$/, {}, { settings: { fallbacks: [{ serverType: "cx53" }] } }],
    [/^no server$/, {}, { pods: [] }],
    [/^workers$/, {}, { pods: [], settings: { min: 1 } }],
    [/^no server$/, {}, full],
    [/^workers$/, {}, { settings: { max: 1, recycle: { surge: 1 } } }],
    [/^rebuild$/, {}, { ...full, rebuild: true }],
    [/^workers$/, {}, { statics: 2, rebuild: true }],
    [/spare slot.*fewer than three/, {}, { ...full, statics: 2 }],
    [/spare slot.*holds a volume/, {}, { ...full, ...VOLUME }],
    [/spare slot.*disruption budget/, {}, { ...full, budgets: spent }],
    [/spare slot.*would not make room/, { b: {} }, full],
    [/^a new server has yet to join$/, { b: { node: false } }, { settings: { max: 2 } }],
  ])("proposes %s (%#)", (expected, others, options) => {
    expect(proposed(drift, { a: old, ...others }, options)).toMatch(expected);
  });
});
