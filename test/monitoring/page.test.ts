import { join } from "node:path";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { findProgram } from "../support/programs.js";
import { pool, startWorld } from "../support/world.js";
import { busyWorld, monthWorld, serve, statusIn } from "./scene.js";

const executablePath = findProgram("chromium");
/** Without these, Chromium calls home as it starts. */
const OFFLINE = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];
const HOSTILE = `<img src=x onerror="document.title='owned'"></td>&amp;'`;

describe.skipIf(!executablePath)("the status page in Chromium", () => {
  let browser;
  let busy, month;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath, args: OFFLINE });
    busy = statusIn(await busyWorld());
    month = statusIn(await monthWorld());
  });
  afterAll(() => browser?.close());

  async function open(status, { width = 1040, colorScheme = "light" } = {}) {
    const url = await serve(() => status);
    const page = await browser.newPage({ viewport: { width, height: 700 }, colorScheme });
    onTestFinished(() => page.close());
    const traffic = [];
    page.on("request", (request) => traffic.push(request.url()));
    page.on("console", (message) => traffic.push(message.text()));
    await page.goto(url);
    const card = (name) => page.getByRole("region", { name, exact: true });
    const textOf = async (locator) => (await locator.innerText()).replaceAll(/\s+/g, " ").trim();
    return { page, url, traffic, card, textOf };
  }

  it("shows a cost owner the ceilings, the cost by pool, the nodes and the decisions", async () => {
    const { page, card, textOf, traffic, url } = await open(busy);
    expect(await textOf(card("Run rate"))).toContain(`${busy.cost.monthly} EUR a month`);
    expect(await card("Ceilings").getByRole("meter").count()).toBe(3);
    const meter = page.getByRole("meter", { name: "Monthly run rate" });
    const [whole, filled] = [await meter.boundingBox(), await meter.locator("div").boundingBox()];
    expect(filled.width / whole.width).toBeCloseTo(busy.cost.monthly / 190, 1);

    const batch = card("Cost by pool").getByRole("row", { name: /batch/ });
    expect(await textOf(batch)).toBe("batch cx53 in hel1 1 of 4 1 ready 29.99 0.38 30.18 8 0.38");
    expect(await textOf(card("Cost by pool"))).toMatch(/run rate.* bills every started hour/);
    expect(await textOf(card("Nodes by site and version"))).toMatch(
      /hetzner-nbg1 v1.35.2 Talos \(v1.12.6\) 2 0/,
    );
    expect(await textOf(card("Rollout"))).toContain("running, 2 servers to go");
    expect(await textOf(card("In the way"))).toContain("database cannot grow");
    expect(await textOf(card("Recent decisions"))).toContain(busy.decisions[0].message);
    expect(traffic).toEqual([`${url}/`]);
  });

  it("leads with the month, and draws each day to scale", async () => {
    const { page, card, textOf } = await open(month);
    const { spent, forecast } = month.month;
    const headings = await page.getByRole("heading", { level: 2 }).allTextContents();
    expect(headings.slice(0, 3)).toEqual(["Spent in December 2026", "Forecast", "Budget"]);
    expect(await textOf(card(headings[0]))).toContain(`${Number(spent).toFixed(2)} EUR`);
    expect(await textOf(card("Forecast"))).toContain(`${Number(forecast).toFixed(2)} EUR`);
    expect(await textOf(card("Budget"))).toContain(`200.00 EUR ${Math.floor(spent / 2)}% spent`);

    const highest = Math.max(...month.spend.days.map((day) => Number(day.spent)));
    for (const day of [month.spend.days[1], month.spend.days.at(-5)]) {
      const column = page.getByRole("img", { name: day.period });
      const share = await column.evaluate(
        (it) =>
          [...it.children].reduce((sum, part) => sum + part.offsetHeight, 0) / it.offsetHeight,
      );
      expect(share).toBeCloseTo(day.spent / highest, 1);
      expect(await column.locator("i").count()).toBe(day.pools.length);
    }
    expect(await textOf(card("Recent purchases"))).toContain("for Job default/transcode (2 pods)");
    expect(await textOf(card("Earlier months"))).toContain("November 2026");
  });

  it.each([
    ["light", 1040],
    ["dark", 1040],
    ["light", 360],
    ["dark", 360],
  ])("is legible in the %s theme, and fits %i pixels", async (colorScheme, width) => {
    const { page } = await open(month, { colorScheme, width });
    const { overflow, paper, inks } = await page.evaluate(() => ({
      overflow: document.documentElement.scrollWidth - innerWidth,
      paper: getComputedStyle(document.querySelector("section")).backgroundColor,
      inks: [...document.querySelectorAll("main *")].map((it) => getComputedStyle(it).color),
    }));
    expect(overflow).toBe(0);
    expect(luminanceOf(paper) > 0.5).toBe(colorScheme === "light");
    expect([...new Set(inks)].filter((ink) => contrastOf(ink, paper) < 4.5)).toEqual([]);
    if (process.env.SCREENSHOTS) {
      const path = join(process.env.SCREENSHOTS, `${colorScheme}-${width}.png`);
      await page.screenshot({ path, fullPage: true });
    }
  });

  it("keeps the heading of every bar and figure on a phone", async () => {
    const { card } = await open(busy, { width: 360 });
    const headings = await card("Cost by pool")
      .locator("tbody tr:first-child td")
      .evaluateAll((cells) => cells.map((cell) => getComputedStyle(cell, "::before").content));
    expect(headings).toContain('"Share of run rate"');
  });

  it("shows markup in Hetzner's error and in a Node's fields as text", async () => {
    const world = await startWorld({ pools: [pool()] });
    const osImage = { status: { nodeInfo: { osImage: HOSTILE } } };
    await world.api.request("PATCH", "/api/v1/nodes/static-1/status", osImage);
    world.project.failRequests({ route: "POST /servers", code: "invalid_input", message: HOSTILE });
    world.provider.increaseSize("workers", 1);
    await world.until(() => statusIn(world).conditions.length > 0);

    const { page, card, textOf } = await open({ ...statusIn(world), cluster: HOSTILE });
    for (const name of ["In the way", "Recent decisions", "Nodes by site and version"]) {
      expect(await textOf(card(name))).toContain(HOSTILE);
    }
    expect(await page.title()).toContain(HOSTILE);
    expect(await page.locator("img").count()).toBe(0);
  });

  it("says why a process does not lead, and shows no figures for it", async () => {
    const world = await startWorld({ pools: [pool()] });
    world.spawn();
    const { page, textOf } = await open(statusIn(world));
    expect(await textOf(page.locator("main"))).toBe(
      "This process does not lead: it is waiting for the Lease.",
    );
  });
});

/** As WCAG defines them. */
function luminanceOf(color: string) {
  const [red, green, blue] = color
    .match(/\d+/g)
    .map((part) => Number(part) / 255)
    .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

function contrastOf(...colors: string[]) {
  const levels = colors.map((color) => luminanceOf(color) + 0.05);
  return Math.max(...levels) / Math.min(...levels);
}
