import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { STEERING_TAINTS } from "../../src/disruption/command.js";
import { planDisruption } from "../../src/disruption/planner.js";
import { planStart } from "../../src/disruption/start.js";
import { CA_DELETING_TAINT } from "../../src/model/names.js";
import { MINUTE } from "../../src/units/duration.js";
import { pool } from "../support/world.js";
import { inputWith, NOW, podWith } from "./input.js";

const HOME = "workers/cx43/fsn1";
const old = { old: true };
const at = (step, more = {}) => ({ old: true, node: { progress: { step, ...more } } });
const commandOf = (method, nodes, replacements) => ({ method, why: "so", nodes, replacements });

/** By server: its action, or else what it waits for. */
function planned(servers, options, methods) {
  const { decisions } = planDisruption(inputWith(servers, options), methods);
  const describe = ({ action, message }) => {
    if (action?.kind === "store") return action.progress ? `to ${action.progress.step}` : "stop";
    if (action?.kind === "steer") return action.taints.length > 0 ? "taint" : "untaint";
    return action?.kind ?? message;
  };
  return Object.fromEntries([...decisions].map(([name, it]) => [name, describe(it)]));
}

const WAITS = "it waits for its turn";
const like = (pattern) => expect.stringMatching(pattern);
const closed = { taints: [{ key: CA_DELETING_TAINT, value: "1", effect: "NoSchedule" }] };
const two = { document: { recycle: { maxUnavailable: 2 } } };

it.each([
  ["a settled fleet", { a: {} }, {}, {}],
  ["an outdated node", { a: old }, {}, { a: "start" }],
  ["a second one", { a: at("draining"), b: old }, {}, { a: "drain", b: WAITS }],
  ["a second of two", { a: at("draining"), b: old }, two, { a: "drain", b: "start" }],
  [
    "a repair beside it",
    { a: at("draining"), b: { node: { ready: false } } },
    {},
    { a: "drain", b: "start" },
  ],
  ["a missing replacement", { a: at("replacing") }, {}, { a: "launch" }],
  ["no room for it", { a: at("replacing") }, { settings: { max: 1 } }, { a: "stop" }],
  [
    "a booting one",
    { a: at("replacing"), b: { replaces: "a", node: false, ageMs: 0 } },
    {},
    { a: like(/not Ready yet/) },
  ],
  ["a working one", { a: at("replacing"), b: { replaces: "a" } }, {}, { a: "to draining" }],
  [
    "the floor",
    { a: at("replacing"), b: { replaces: "a" } },
    { statics: 1 },
    { a: like(/fewer than three/) },
  ],
  [
    "a revert",
    { a: { ...at("draining"), old: false }, b: { replaces: "a" } },
    {},
    { a: "stop", b: "relabel" },
  ],
  [
    "a pause",
    { a: at("draining"), b: { node: false } },
    { paused: true },
    { a: "stop", b: "delete" },
  ],
  ["a standstill", { a: { node: false } }, { standstill: { reason: "stale" } }, { a: "stale" }],
  ["CA's own removal", { a: { ...old, node: closed } }, {}, { a: like(/cluster-autoscaler/) }],
  ["a rest", { a: at("blocked") }, {}, { a: WAITS }],
  ["its end", { a: at("blocked", { since: NOW - MINUTE }) }, {}, { a: "start" }],
  ["a stranded pod", { a: old }, { stranded: [{ message: "pod x", from: "z" }] }, { a: "pod x" }],
  ["a delete", { a: { ...at("draining"), phase: "deleting" } }, {}, { a: like(/being deleted/) }],
  [
    "another method's command",
    { a: at("draining", { command: commandOf("surplus", ["a"], []) }) },
    {},
    { a: "stop" },
  ],
])("plans for %s", (_, servers, options, expected) => {
  expect(planned(servers, options)).toEqual(expected);
});

describe("a pool's own recycle keys", () => {
  const night = [{ schedule: "0 3 * * *", duration: "1h" }];
  it.each([
    [{}, WAITS],
    [{ maxUnavailable: 1 }, "start"],
    [{ maxUnavailable: 1, windows: night }, like(/recycle.windows opens/)],
    [{ enabled: false }, "recycle.enabled is false"],
  ])("%j give its node: %j", (recycle, expected) => {
    const document = { pools: [pool(), pool({ name: "ci", recycle })] };
    const servers = { a: at("draining"), b: { ...old, pool: "ci" } };
    expect(planned(servers, { document })).toEqual({ a: "drain", b: expected });
  });
});

describe("a method that chooses by price", () => {
  const command = commandOf("merge", ["a", "b"], [[HOME]]);
  const steered = (step, more = {}) => ({
    node: { taints: STEERING_TAINTS, progress: { step, command, ...more } },
  });
  const merge = (more = {}) => [
    {
      name: "merge",
      allowance: "planned",
      optional: true,
      candidates: () => [],
      isValid: () => true,
      ...more,
    },
  ];
  const [open, c] = [steered("replacing"), { replaces: "b" }];
  const blocked = (minutes) => ({
    node: { progress: { step: "blocked", command, since: NOW - minutes * MINUTE } },
  });

  it.each([
    [
      "steers first",
      { a: { node: { progress: open.node.progress } }, b: open },
      { a: "taint", b: WAITS },
    ],
    ["orders once", { a: open, b: open }, { a: "launch", b: WAITS }],
    ["goes on with its new server", { a: open, b: open, c }, { a: "to draining", b: WAITS }],
    ["goes on to the next node", { b: open, c }, { b: "to draining" }],
    ["falls with its last node", { a: open }, { a: "stop" }],
    [
      "falls with a blocked node, which rests",
      { a: blocked(29), b: open },
      { a: WAITS, b: "stop" },
    ],
    ["forgets it after the rest", { a: blocked(30) }, { a: "stop" }],
    ["leaves no taint", { a: { node: { taints: STEERING_TAINTS } } }, { a: "untaint" }],
  ])("%s", (_, servers, expected) => {
    expect(planned(servers, {}, merge())).toEqual(expected);
  });

  it("is undone once it is no longer valid", () => {
    const plain = { node: { progress: open.node.progress } };
    const actions = planned({ a: plain, b: plain, c }, {}, merge({ isValid: () => false }));
    expect(actions).toEqual({ a: "stop", b: "stop", c: "relabel" });
  });

  it("starts one command on all of its nodes, outside the rollout", () => {
    const methods = merge({
      candidates: ({ snapshot }) => snapshot.members.map((member) => ({ member, why: "so" })),
      propose: (_, __, { snapshot }) => ({
        others: [snapshot.member("a")],
        replacements: [[snapshot.groups.get("workers")]],
      }),
    });
    const plan = planDisruption(inputWith({ a: {}, b: {} }), methods);
    const { action, inRollout } = plan.decisions.get("b");
    const { progress, members } = planStart(action, { pods: [podWith()], budgets: [] }, plan);
    expect([progress.command, members.length, inRollout]).toEqual([command, 2, false]);
  });
});

it.each([
  [/^replacing$/, { kind: "Job" }],
  [/safe-to-evict/, { kind: "StatefulSet" }],
  [/safe-to-evict/, { kind: "Job", spec: { tolerations: [{ operator: "Exists" }] } }],
])("a start gives %s for a protected pod of %j", (expected, options) => {
  const annotations = { "cluster-autoscaler.kubernetes.io/safe-to-evict": "false" };
  const plan = planDisruption(inputWith({ a: old }));
  const pods = [podWith({ ...options, annotations })];
  const start = planStart(plan.decisions.get("a").action, { pods, budgets: [] }, plan);
  expect(start.message ?? start.progress.step).toMatch(expected);
});

it("imports no client, store or clock, and neither does a method", () => {
  const methods = readdirSync("src/disruption/methods").map((file) => `methods/${file}`);
  for (const file of ["planner.ts", "start.ts", "replacement.ts", "evictable.ts", ...methods]) {
    const source = readFileSync(`src/disruption/${file}`, "utf8");
    const impure =
      /^import (?!type)[^;]*\/(hetzner|kubernetes|state)\/|clock\.js|fleet\.js|Date\.now/m;
    expect(source, file).not.toMatch(impure);
  }
});
