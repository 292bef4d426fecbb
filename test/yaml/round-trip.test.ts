import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parse, stringify } from "yaml";
import { Findings } from "../../src/yaml/findings.js";
import { parseYaml } from "../../src/yaml/parse.js";
import { writeYaml } from "../../src/yaml/write.js";

const rewrite = (text) => writeYaml(parseYaml(text, "a.yaml", new Findings()));

describe("reading and writing YAML", () => {
  it("keeps the meaning of any document, in either style", () => {
    const data = fc.jsonValue({ maxDepth: 3, stringUnit: "grapheme-ascii" });
    const style = fc.constantFrom(JSON.stringify, (value) => stringify(value));
    const property = fc.property(data, style, (value, write) => {
      const text = write({ value });
      fc.pre(!text.includes("<<"));
      expect(parse(rewrite(text))).toEqual(parse(text));
    });
    fc.assert(property, { numRuns: 500 });
  });

  it("keeps any text", () => {
    fc.assert(
      fc.property(fc.string({ unit: "binary" }), (text) => {
        expect(parse(rewrite(JSON.stringify({ [text]: text })))).toEqual({ [text]: text });
      }),
    );
  });

  it("keeps tags, and escapes what Go would take for a line break", () => {
    expect(rewrite('a: !!str 1\nb: !!binary aGk=\nc: "\\N\\L"')).toBe(
      'a: "1"\nb: !<tag:yaml.org,2002:binary> aGk=\nc: "\\u0085\\u2028"\n',
    );
  });

  it("lets a mapping's own keys beat merged ones, and earlier merges beat later", () => {
    const text = "a: &a { x: 1, w: 1 }\nb: &b { x: 2, z: 2 }\nc: { <<: [*a, *b], w: 3 }";
    expect(parse(rewrite(text)).c).toEqual({ x: 1, w: 3, z: 2 });
  });
});
