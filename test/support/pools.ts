import fc from "fast-check";
import { expect } from "vitest";

const word = fc.stringMatching(/^[a-z0-9]([a-z0-9-]{0,10}[a-z0-9])?$/);
const value = fc.oneof(word, fc.constantFrom("", "true", "no", "007", "1e3", "A_b.c"));
const key = fc.oneof(
  word,
  word.map((name) => `example.com/${name}`),
);
const tag = fc.oneof(
  word,
  word.map((name) => ({ name, reserved: true })),
  word.map((name) => ({ name, compliance: true })),
);
const taint = fc.record({
  key,
  value,
  effect: fc.constantFrom("NoSchedule", "PreferNoSchedule", "NoExecute"),
});
const placement = fc.record(
  {
    region: word,
    zone: word,
    tags: fc.uniqueArray(tag, { maxLength: 16, selector: (it) => it.name ?? it }),
  },
  { requiredKeys: [] },
);

/** Any valid pool, in the YAML's shape. */
export function anyPool() {
  return fc.record(
    {
      name: word,
      serverType: fc.constantFrom("cx23", "cx43", "cx53", "cpx32", "cax11", "cax41", "ccx63"),
      location: fc.constantFrom("fsn1", "nbg1", "hel1"),
      max: fc.constant(1),
      labels: fc.dictionary(key, value, { maxKeys: 20, noNullPrototype: true }),
      taints: fc.uniqueArray(taint, { maxLength: 10, selector: (it) => it.key }),
      placement,
    },
    { requiredKeys: ["name", "serverType", "location", "max"], noNullPrototype: true },
  );
}

/** The same labels and taints, and no more room than the node really has. */
export function expectTemplateToMatch(template, node) {
  const hostname = { "kubernetes.io/hostname": node.name };
  expect({ ...template.labels, ...hostname }).toEqual(node.labels);
  const taintsOf = ({ taints }) => taints.map((it) => `${it.key}=${it.value}:${it.effect}`).sort();
  expect(taintsOf(template)).toEqual(taintsOf(node));
  for (const [resource, amount] of Object.entries(node.allocatable)) {
    expect(template.allocatable[resource], resource).toBeLessThanOrEqual(amount);
    expect(template.allocatable[resource], resource).toBeGreaterThan(0.85 * amount);
  }
}
