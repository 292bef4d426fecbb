import { expect, it } from "vitest";
import { addCharges, byMonth, chargesOf } from "../../src/cost/spend.js";
import { readSpend, SPEND, writeSpend } from "../../src/fleet/billing.js";
import { DAY } from "../../src/units/duration.js";
import { formatMoney, parseMoney, sumOf } from "../../src/units/money.js";

const price = { hourly: parseMoney("0.0264"), monthly: parseMoney("16.49") };
const NOW = Date.UTC(2027, 0, 31, 23, 30);
const totals = (spend) =>
  Object.fromEntries([...spend].map(([at, pools]) => [at, formatMoney(sumOf(pools.values()))]));

it("keeps 13 months, the last two of them by day", () => {
  const server = { pool: "old", price, createdAt: Date.UTC(2025, 0, 1) };
  const spend = addCharges(new Map(), chargesOf(server, 0, NOW), NOW);
  expect(Object.values(totals(byMonth(spend)))).toEqual(Array(13).fill("16.49"));
  expect(totals(spend)).toMatchObject({
    "2026-01": "16.49",
    "2026-11": "16.49",
    "2026-12-26": "0.6336",
    "2026-12-27": "0.0164",
    "2027-01-01": "0.6336",
  });

  const later = totals(addCharges(spend, [], NOW + DAY));
  expect([later["2026-01"], later["2026-12"], later["2026-12-26"]]).toEqual([
    undefined,
    "16.49",
    undefined,
  ]);
});

it.each([
  [200, 200, 300_000],
  [500, 401, 600_000],
])("stores %i large pools with the longest names as %i, in %i bytes", (count, kept, bytes) => {
  const cost = parseMoney("1234.1234567891");
  const periods = chargesOf(
    { pool: "", price: { hourly: 1n, monthly: cost }, createdAt: 0 },
    0,
    NOW,
  );
  const names = Array.from({ length: count }, (_, index) => String(index).padEnd(63, "x"));
  const charges = periods.flatMap(({ period }) => names.map((pool) => ({ period, pool, cost })));
  const spend = addCharges(new Map(), charges, NOW);
  const text = JSON.stringify({ ...SPEND.empty, ...writeSpend(spend) });
  expect(text.length).toBeLessThan(bytes);

  const record = SPEND.schema.parse(JSON.parse(text));
  expect([record.pools.length, periods.length]).toEqual([kept, 11 + 62]);
  expect(totals(readSpend(record))["2027-01-31"]).toBe(formatMoney(cost * BigInt(count)));
});
