import { expect, it } from "vitest";
import { counted, firstFew } from "../../src/units/count.js";

it("uses the singular for exactly one", () => {
  expect([0, 1, 2].map((count) => counted(count, "copy", "copies"))).toEqual([
    "0 copies",
    "1 copy",
    "2 copies",
  ]);
});

it("says how many names are left out, if any are", () => {
  expect([firstFew(["a", "b"], 2), firstFew(["a", "b", "c"], 2)]).toEqual([
    "a, b",
    "a, b and 1 more",
  ]);
});
