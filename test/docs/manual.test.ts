import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Command } from "commander";
import { describe, expect, it } from "vitest";
import { createProgram } from "../../src/cli/program.js";
import { loadConfig } from "../../src/config/load.js";
import { inputOf } from "../support/config.js";

const read = (path) => readFileSync(path, "utf8");
const PAGES = readdirSync("docs")
  .filter((name) => name.endsWith(".md"))
  .map((name) => `docs/${name}`);
const matches = (text: string, pattern: RegExp) =>
  [...text.matchAll(pattern)].map((match) => match[1]);

/** Each command that does something, by its whole name. */
function commandsOf(command, path = []) {
  if (command.commands.length === 0) return [[path.join(" "), command]];
  return command.commands.flatMap((each) => commandsOf(each, [...path, each.name()]));
}
const COMMANDS = new Map<string, Command>(commandsOf(createProgram()));

function anchorsOf(path) {
  const headings = matches(read(path).replaceAll(/```[^]*?```/g, ""), /^#+ (.*)$/gm);
  return headings.map((text) =>
    text
      .toLowerCase()
      .replaceAll(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

describe.each(["README.md", "CONTRIBUTING.md", ...PAGES])("%s", (page) => {
  const text = read(page);

  it("has no link that leads nowhere", () => {
    const links = matches(text, /(?:\]\(|src=")(?!https?:)([^)"]+)/g);
    const broken = links.filter((link) => {
      const [path, anchor] = link.split("#");
      const target = path ? join(dirname(page), path) : page;
      return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
    });
    expect(broken).toEqual([]);
  });

  it("shows only commands and flags that exist", () => {
    const lines = matches(text, /(?:^|\$ |`)hetzner-autoscaler ([a-z][^`\n|#>]*)/gm);
    const wrong = lines.filter((line) => {
      const [, command] = [...COMMANDS].find(([name]) => `${line} `.startsWith(`${name} `)) ?? [];
      const known = (flag) => command.options.some(({ long }) => long === flag);
      return !command || !matches(line, / (--[\w-]+)/g).every(known);
    });
    expect(wrong).toEqual([]);
  });
});

it("has only whole configs that load", () => {
  const blocks = ["README.md", ...PAGES].flatMap((page) =>
    matches(read(page), /```yaml\n([^]*?)```/g),
  );
  const configs = blocks.filter((block) => /^cluster:/m.test(block) && /^pools:/m.test(block));
  const clusters = configs.map(
    (text) => loadConfig(inputOf({ "config.yaml": text })).config.cluster,
  );
  expect(clusters.length).toBeGreaterThanOrEqual(4);
});

it("lists every page in the README", () => {
  const index = read("README.md").split("## Manual")[1];
  expect(matches(index, /\]\((docs\/.*?)\)/g).sort()).toEqual(PAGES);
});

it.each([...COMMANDS])("documents %s with all of its flags", (name, command) => {
  const page = read("docs/commands.md");
  const row = page.split("\n").find((line) => line.startsWith(`| \`${name}\` `));
  const own = name === "serve" ? page.split("## `serve`")[1] : row;
  const shared = page.split(/^## /m).find((section) => section.startsWith("Shared flags"));
  expect(row).toBeDefined();
  const flags = command.options.map(({ long }) => `\`${long}\``);
  expect(flags.filter((flag) => !own.includes(flag) && !shared.includes(flag))).toEqual([]);
});

describe("the architecture page", () => {
  const page = read("docs/architecture.md");

  it("lists the folders of src", () => {
    const table = page.split("## Folders")[1].split("\n## ")[0];
    expect(matches(table, /^\| `(\w+)` /gm).sort()).toEqual(readdirSync("src"));
  });

  it("lists every note that is stored", () => {
    const files = readdirSync("src", { recursive: true }).filter((path) => path.endsWith(".ts"));
    const keys = files.flatMap((path) =>
      matches(read(join("src", path)), /(?:key: |Key\(\s*)"([\w-]+\.v\d+)"/g),
    );
    expect(keys.length).toBeGreaterThan(10);
    expect(keys.filter((key) => !page.includes(`\`${key}\``))).toEqual([]);
  });
});
