import fc from "fast-check";
import { expect, it } from "vitest";
import { Ledger } from "../../src/fleet/ledger.js";
import { NodeMatch } from "../../src/fleet/node-match.js";
import { placeholderOf, providerIdOf } from "../../src/model/ids.js";
import { VirtualClock } from "../../src/sandbox/virtual-clock.js";
import { SECOND } from "../../src/units/duration.js";

function matchOver(nodes) {
  const clock = new VirtualClock(0);
  const hooks = { change() {}, gone() {}, identity: (instance) => match.reconsider(instance) };
  const ledger = new Ledger(clock, hooks);
  const fresh = () => new NodeMatch(clock, ledger, () => nodes);
  const match = fresh();
  return { clock, ledger, match, fresh };
}

const anyName = fc.constantFrom("a", "b", "c");
const anyId = fc.integer({ min: 1, max: 3 });
const anyProviderID = fc.oneof(
  anyId.map(providerIdOf),
  anyName.map(placeholderOf),
  fc.constantFrom("", "hrobot://1"),
);
const anyNode = fc.record({ name: anyName, providerID: anyProviderID, ready: fc.boolean() });
const anyStep = fc.tuple(fc.constantFrom("order", "server", "drop"), anyName, anyId);

it("gives what a fresh match would, whatever happens to the ledger", () => {
  const property = fc.property(fc.array(anyNode), fc.array(anyStep), (nodes, steps) => {
    const { ledger, match, fresh } = matchOver(nodes);
    for (const [step, name, id] of steps) {
      const instance = ledger.named(name);
      const server = step === "server" && !ledger.withServer(id) ? { id } : undefined;
      if (!instance) ledger.add({ name, server });
      else if (step === "drop") ledger.drop(instance);
      else if (server && !instance.server) ledger.update(instance, { server });
      expect(match.nodeOf).toEqual(fresh().nodeOf);
    }
  });
  fc.assert(property, { numRuns: 2000 });
});

it("outlasts servers that no Node is looking for, but not a second", async () => {
  const { clock, ledger, match } = matchOver([{ name: "a", providerID: providerIdOf(1) }]);
  ledger.add({ name: "a", server: { id: 1 } });
  const before = match.nodeOf;
  const instance = { name: "b" };
  ledger.add(instance);
  ledger.update(instance, { server: { id: 2 } });
  ledger.drop(instance);
  expect(match.nodeOf).toBe(before);

  await clock.advance(SECOND);
  expect(match.nodeOf).not.toBe(before);
});
