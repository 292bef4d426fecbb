import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { loadConfig } from "../../src/config/load.js";
import { jsonSchema } from "../../src/config/schema.js";
import { load } from "./loading.js";

const read = (path) => readFileSync(path, "utf8");
const example = (...names) =>
  loadConfig({ files: names.map((name) => `examples/${name}`), env: {} });
const isConfig = (name) => name.endsWith(".yaml") && /^cluster: \w/m.test(read(`examples/${name}`));

describe("config.schema.json", () => {
  it("is current; if not, run `hetzner-autoscaler render schema` into it, then `npm run format`", () => {
    expect(JSON.parse(read("config.schema.json"))).toEqual(jsonSchema());
  });
});

describe("the examples", () => {
  it.each(readdirSync("examples").filter(isConfig))("%s loads without a warning", (name) => {
    expect(example(name).warnings).toEqual([]);
  });

  it("have KSail's autoscaler off and ours on", () => {
    const theirs = loadConfig({
      files: ["examples/ksail/ksail.yaml"],
      env: {},
      machineConfigOptional: true,
    });
    const ours = example("ksail/ksail.yaml", "ksail/autoscaler.yaml");
    expect([theirs.config.enabled, ours.config.enabled, ours.warnings]).toEqual([false, true, []]);
    expect(ours.config.pools.map((pool) => pool.offerings[0].placement?.region)).toEqual([
      "eu",
      undefined,
    ]);
  });
});

describe("docs/configuration.md", () => {
  const page = read("docs/configuration.md");
  const keysOf = (node) =>
    typeof node === "object"
      ? [...Object.keys(node.properties ?? {}), ...Object.values(node).flatMap(keysOf)]
      : [];

  it("names every key", () => {
    const keys = new Set<string>(keysOf(jsonSchema()));
    expect(keys).toContain("maxMonthlyCost");
    expect([...keys].filter((key) => !new RegExp(`\`([\\w.]+\\.)?${key}\``).test(page))).toEqual(
      [],
    );
  });

  it("opens with a config that loads", () => {
    const [, first] = /```yaml\n(.*?)```/s.exec(page);
    expect(load(first).warnings).toEqual([]);
  });
});
