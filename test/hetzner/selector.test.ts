import fc from "fast-check";
import { expect, it } from "vitest";
import { matchesSelector, parseSelector } from "../../src/hetzner/selector.js";
import { pageOf } from "../../src/sandbox/hetzner/route.js";

function matches(text, labels) {
  const parsed = parseSelector(text);
  if ("problem" in parsed) throw new Error(parsed.problem);
  return matchesSelector(parsed.selector, labels);
}

it.each([
  ["os=talos", true],
  [" os == talos ,\n ksail.io/cluster ", true],
  ["os=talos,arch=arm", false],
  ["os!=talos", false],
  ["arch!=arm", true],
  ["empty=", true],
  ["arch=", false],
  ["!arch", true],
  ["constructor", false],
  ["os in (ubuntu, talos),!arch", true],
  ["os notin (ubuntu,talos)", false],
  ["arch notin(arm)", true],
])("%j is %s of a Talos snapshot", (text, expected) => {
  expect(matches(text, { os: "talos", "ksail.io/cluster": "prod", empty: "" })).toBe(expected);
});

it.each([
  "",
  " ",
  "os=talos,",
  "=talos",
  "os: talos",
  "os=a b",
  "os in ()",
  "os in (a",
  "__proto__",
  "a".repeat(64),
  "a,".repeat(3000),
])("refuses malformed selector %#", (text) =>
  expect(parseSelector(text)).toHaveProperty("problem"),
);

it("answers any text with a selector or a problem", () => {
  const unit = fc.constantFrom("a", "in", " ", ",", "(", ")", "=", "!", "/", ".", "\n", "é");
  fc.assert(
    fc.property(fc.string({ unit, size: "medium" }), (text) => {
      const parsed = parseSelector(text);
      expect("problem" in parsed ? parsed.problem.length : parsed.selector.length).toBeGreaterThan(
        0,
      );
    }),
  );
});

it("agrees with the sandbox's own reading of selectors", () => {
  const key = fc.constantFrom("os", "in", "constructor", "ksail.io/cluster");
  const value = fc.constantFrom("talos", "v1.12.6", "notin");
  const term = fc.oneof(
    fc.tuple(fc.constantFrom("", "!"), key),
    fc.tuple(key, fc.constantFrom("=", "==", " != "), fc.oneof(value, fc.constant(""))),
    fc.tuple(
      key,
      fc.constantFrom(" in (", " notin ("),
      fc.array(value, { minLength: 1 }),
      fc.constant(")"),
    ),
  );
  const selector = fc
    .array(term, { minLength: 1, maxLength: 3 })
    .map((terms) => terms.map((parts) => parts.join("")).join(","));
  fc.assert(
    fc.property(selector, fc.dictionary(key, value), (label_selector, labels) => {
      const { items } = pageOf([{ id: 1, labels }], new URLSearchParams({ label_selector }), 50);
      expect(matches(label_selector, labels)).toBe(items.length === 1);
    }),
    { numRuns: 500 },
  );
});
