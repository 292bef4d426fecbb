import { expect, it } from "vitest";
import { placeholderOf } from "../../src/model/ids.js";
import { indexServers, matchNodes } from "../../src/model/node-match.js";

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
