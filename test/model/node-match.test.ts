import fc from "fast-check";
import { expect, it } from "vitest";
import { placeholderOf } from "../../src/model/ids.js";
import { indexServers, matchesOf, matchNodes } from "../../src/model/node-match.js";

const { behind, ...index } = indexServers([
  { name: "made", server: { id: 1 } },
  { name: "ordered" },
]);

it.each([
  ["any name under its id", "renamed", "hcloud://1", "made"],
  ["its name under no id", "made", "", "made"],
  ["its name under another cloud's id", "made", "hrobot://1", "made"],
  ["its name under another server's id", "made", "hcloud://2", undefined],
  ["its name before its id is known", "ordered", "hcloud://2", "ordered"],
  ["its placeholder", "made-up", placeholderOf("ordered"), "ordered"],
])("knows whose a Node is by %s", (_, name, providerID, server) => {
  expect(behind({ name, providerID })?.name).toBe(server);
});

it("puts a server's Ready Node first, and then its newest", () => {
  const nodes = [
    { name: "old", ready: false, createdAt: 1 },
    { name: "live", ready: true, createdAt: 2 },
    { name: "new", ready: undefined, createdAt: 3 },
  ].map((node) => ({ ...node, providerID: "hcloud://1" }));
  for (const order of [nodes, nodes.toReversed()]) {
    const [matched] = matchNodes({ ...index, behind }, order).values();
    expect(matched.map(({ name }) => name)).toEqual(["live", "new", "old"]);
  }
});

it("keeps an index and its matches as true as new ones, whatever happens to the servers", () => {
  const names = fc.constantFrom("a", "b", "c");
  const providerIds = ["", "hcloud://1", "hcloud://2", "hcloud://3", placeholderOf("a")];
  const someNodes = fc.array(
    fc.tuple(fc.constantFrom("a", "b", "x"), fc.constantFrom(...providerIds)),
    { maxLength: 3 },
  );
  const changes = fc.array(fc.tuple(names, fc.constantFrom("ordered", "made", "gone")));
  fc.assert(
    fc.property(someNodes, changes, (pairs, steps) => {
      const nodes = new Map(pairs.map(([name, providerID]) => [name, { name, providerID }]));
      const [servers, kept] = [new Map(), indexServers([])];
      let matches = matchesOf(kept, nodes);
      for (const [name, step] of steps) {
        const server = step === "made" ? { id: " abc".indexOf(name) } : undefined;
        const [before, after] = [servers.get(name), step === "gone" ? undefined : { name, server }];
        servers.set(name, after);
        kept.replace(before, after);
        if (!matches.outlasts(before, after)) matches = matchesOf(kept, nodes);
        const fresh = indexServers([...servers.values()].filter(Boolean));
        expect(matches.byServer).toEqual(matchesOf(fresh, nodes).byServer);
      }
    }),
    { numRuns: 500 },
  );
});
