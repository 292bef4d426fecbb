import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { parse } from "yaml";

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
const [profile] = parse(read("deploy/descheduler/values.yaml")).deschedulerPolicy.profiles;
const enabled = Object.values(profile.plugins).flatMap((point) => point.enabled);

it("configures exactly the strategies that it enables, as the descheduler requires", () => {
  const configured = profile.pluginConfig.map(({ name }) => name);
  expect(new Set(configured)).toEqual(new Set(["DefaultEvictor", ...enabled]));
});

it("has each strategy explained in the docs", () => {
  const docs = read("docs/install.md");
  expect(enabled.filter((name) => !docs.includes(`\`${name}\``))).toEqual([]);
});
