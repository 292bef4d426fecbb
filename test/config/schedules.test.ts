import { describe, expect, it } from "vitest";
import { minimumsOf, poolAt } from "../../src/config/schedules.js";
import { configOf } from "../support/config.js";
import { pool } from "../support/world.js";

const poolWith = (...schedules) => configOf({ pools: [pool({ min: 1, schedules })] }).pools[0];
const OFFICE = { schedule: "0 8 * * 1-5", duration: "10h", timeZone: "Europe/Berlin", min: 3 };
const NIGHT = { schedule: "0 22 * * *", duration: "8h", timeZone: "Europe/Berlin", max: 0 };

function sizesAt(scheduled, time) {
  const { min, max } = poolAt(scheduled, Date.parse(time));
  return `${min} to ${max}`;
}

describe("the sizes in force", () => {
  it.each([
    ["in the evening", "2027-01-04T19:00+01:00", "1 to 4"],
    ["at night, when the max takes the min along", "2027-01-04T22:00+01:00", "0 to 0"],
    ["not before the night has begun", "2027-01-04T21:59+01:00", "1 to 4"],
    ["shortly before the night ends", "2027-01-05T05:50+01:00", "1 to 1"],
    ["well before the office opens", "2027-01-05T07:49+01:00", "1 to 4"],
    ["ten minutes before it opens", "2027-01-05T07:50+01:00", "3 to 4"],
    ["in its last minute", "2027-01-05T17:59+01:00", "3 to 4"],
    ["once it has closed", "2027-01-05T18:00+01:00", "1 to 4"],
    ["on Saturday", "2027-01-09T12:00+01:00", "1 to 4"],
    ["on the first morning of summer time", "2027-03-29T07:50+02:00", "3 to 4"],
    ["on its first evening", "2027-03-29T18:00+02:00", "1 to 4"],
    ["early on the first morning of winter time", "2027-11-01T07:49+01:00", "1 to 4"],
    ["late on its first afternoon", "2027-11-01T17:59+01:00", "3 to 4"],
  ])("%s", (_, time, sizes) => {
    expect(sizesAt(poolWith(OFFICE, NIGHT), time)).toBe(sizes);
  });

  it.each([
    ["is skipped, when the clocks have jumped", "2027-03-28T03:30+02:00", "2027-03-28T04:00+02:00"],
    ["comes twice, the first time", "2027-10-31T02:15+01:00", "2027-10-31T02:30+01:00"],
  ])("open a window whose hour %s", (_, open, closed) => {
    const scheduled = poolWith({ ...NIGHT, schedule: "30 2 * * *", duration: "1h" });
    expect([sizesAt(scheduled, open), sizesAt(scheduled, closed)]).toEqual(["0 to 0", "1 to 4"]);
  });

  it("come from the first open window alone", () => {
    const holiday = { schedule: "0 0 24 12 *", duration: "3d", max: 2 };
    expect(sizesAt(poolWith(holiday, OFFICE), "2026-12-25T12:00Z")).toBe("1 to 2");
    expect(sizesAt(poolWith(OFFICE, holiday), "2026-12-25T12:00Z")).toBe("3 to 4");
  });

  it("do not dip between windows that touch", () => {
    const scheduled = poolWith({ schedule: "0 0 * * *", duration: "24h", min: 2 });
    expect(minimumsOf(scheduled, Date.UTC(2027, 0, 9))).toMatchObject([{ min: 2 }]);
  });

  it("are known to the month's end", () => {
    const steps = minimumsOf(poolWith(OFFICE), Date.parse("2027-03-30T12:00Z"));
    expect(steps.map(({ from, min }) => [new Date(from).toISOString().slice(8, 16), min])).toEqual([
      ["30T05:50", 3],
      ["30T16:00", 1],
      ["31T05:50", 3],
      ["31T16:00", 1],
    ]);
  });
});

it.each([
  [{ ...OFFICE, min: 5 }, /schedules\[0\].min: 5 is above the max of 4/],
  [{ ...OFFICE, max: 2 }, /schedules\[0\].min: 3 is above the max of 2/],
  [{ ...OFFICE, min: undefined }, /schedules\[0\]: changes nothing/],
  [{ ...OFFICE, schedule: "* 8-17 * * *" }, /at most once an hour/],
  [{ ...OFFICE, schedule: "0,30 0 * * *" }, /at most once an hour/],
  [{ ...OFFICE, schedule: "0 0 30 2 *" }, /a cron schedule/],
  [{ ...OFFICE, timeZone: "Berlin" }, /a time zone such as Europe\/Berlin/],
  [{ ...OFFICE, duration: undefined }, /duration/],
])("refuses %j", (schedule, fault) => {
  expect(() => poolWith(schedule)).toThrow(fault);
});
