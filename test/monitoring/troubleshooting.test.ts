import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { diagnose, healthyWorld } from "../doctor/patient.js";

const read = (path) => readFileSync(path, "utf8");
const MANUAL = read("docs/troubleshooting.md");

/** The first column of the table under a heading. */
function rowsUnder(heading) {
  const section = MANUAL.split(/^## /m).find((text) => text.startsWith(`${heading}\n`));
  return [...section.matchAll(/^\| `([\w-]+)`/gm)].map(([, name]) => name);
}

describe("the troubleshooting page", () => {
  it("has a section for each alert, which the alert links to", () => {
    const [{ rules }] = parse(read("deploy/monitoring/alerts.yaml")).groups;
    const sections = [...MANUAL.matchAll(/^### (\w+)$/gm)].map(([, title]) => title);
    expect(rules.map(({ alert, annotations }) => [alert, annotations.runbook])).toEqual(
      sections.map((title) => [title, `docs/troubleshooting.md#${title.toLowerCase()}`]),
    );
  });

  it("lists every Event reason that the code records, and no other", () => {
    const source = readdirSync("src", { recursive: true, encoding: "utf8" })
      .filter((path) => path.endsWith(".ts") && !/^(sandbox|kubernetes|geass.api)\b/.test(path))
      .map((path) => read(`src/${path}`))
      .join("\n");
    // A reason is named where an entry is built, or is the second argument of a `tell`.
    const places = source.match(/\breason(:| =)[^,;]*|\btell\([^,;]*,[^,;]*/g);
    const reasons = new Set(places.join().match(/(?<=")[A-Z][A-Za-z]+(?=")/g));
    expect(rowsUnder("Events").sort()).toEqual([...reasons].sort());
  });

  it("lists every check of the doctor", async () => {
    const { findings } = await diagnose(await healthyWorld());
    expect(rowsUnder("Doctor")).toEqual([...new Set(findings.map(({ check }) => check))]);
  });
});
