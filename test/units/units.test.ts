import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { formatDuration, parseDuration } from "../../src/units/duration.js";
import { formatMoney, moneyToNumber, parseMoney } from "../../src/units/money.js";
import {
  formatBytes,
  formatMillicores,
  GIB,
  parseBytes,
  parseMillicores,
} from "../../src/units/quantity.js";
import { minorsAhead, parseVersion } from "../../src/units/version.js";

const roundTrips = (values, format, parse) =>
  fc.assert(
    fc.property(values, (value) => {
      expect(parse(format(value))).toBe(value);
    }),
  );

describe("durations", () => {
  it.each([
    ["1h30m", 5_400_000],
    [" 1.5H ", 5_400_000],
    ["1h 30m", 5_400_000],
    ["2d", 172_800_000],
    ["250ms", 250],
    ["0", 0],
  ])("reads %j", (text, durationMs) => expect(parseDuration(text)).toBe(durationMs));

  it.each(["", "10", "-1h", "1h30", "m", "10min", "1,5h", `${"9".repeat(30)}d`])(
    "refuses %j",
    (text) => {
      expect(parseDuration(text)).toBeUndefined();
    },
  );

  it("writes no days, which Go cannot read", () => {
    expect([0, 90_061_001].map(formatDuration)).toEqual(["0s", "25h1m1s1ms"]);
  });

  it("reads back what it writes", () => roundTrips(fc.maxSafeNat(), formatDuration, parseDuration));
});

describe("money", () => {
  it("adds without rounding", () => {
    expect(formatMoney(parseMoney("0.1") + parseMoney("0.2000000000"))).toBe("0.30");
  });

  it("writes at least two decimals and loses none", () => {
    expect([1_500_000_000_000n, 256_000_000n, -1n].map(formatMoney)).toEqual([
      "150.00",
      "0.0256",
      "-0.0000000001",
    ]);
    expect(moneyToNumber(256_000_000n)).toBe(0.0256);
  });

  it("drops digits past the tenth place", () => {
    expect(parseMoney("0.00000000019")).toBe(1n);
  });

  it.each(["", "-1", "1,50", "1e3", "€5", "NaN"])("refuses %j", (text) => {
    expect(parseMoney(text)).toBeUndefined();
  });

  it("reads back what it writes", () =>
    roundTrips(fc.bigInt(0n, 10n ** 24n), formatMoney, parseMoney));
});

describe("quantities", () => {
  it.each([
    ["1.5Gi", 1.5 * GIB],
    ["0.5G", 5e8],
    ["129e6", 129e6],
    ["1E", 1e18],
    ["+1k", 1000],
    [".5Ki", 512],
    ["1500m", 2],
  ])("reads %s as bytes, rounding up", (text, bytes) => expect(parseBytes(text)).toBe(bytes));

  it.each([
    ["2", 2000],
    ["0.1", 100],
    ["250m", 250],
    ["1n", 1],
  ])("reads %s as millicores", (text, millicores) => {
    expect(parseMillicores(text)).toBe(millicores);
  });

  it.each(["", ".", "Gi", "-1", "1GB", "1K", "0x10", "1 Gi", "1e999"])("refuses %j", (text) => {
    expect(parseBytes(text)).toBeUndefined();
  });

  it("writes the largest unit that loses nothing", () => {
    expect([0, 1000, 1.5 * GIB, 2 * GIB].map(formatBytes)).toEqual(["0", "1000", "1536Mi", "2Gi"]);
    expect([2000, 1950].map(formatMillicores)).toEqual(["2", "1950m"]);
  });

  it("reads back what it writes", () => {
    const bytes = fc.tuple(fc.nat(8000), fc.nat(4)).map(([count, power]) => count * 1024 ** power);
    roundTrips(bytes, formatBytes, parseBytes);
    roundTrips(fc.nat(), formatMillicores, parseMillicores);
  });
});

describe("versions", () => {
  it.each([
    ["1.34.3", "v1.34.3"],
    [" V1.14.0-RC.1 ", "v1.14.0-rc.1"],
    ["v1.34.3+k3s1", "v1.34.3"],
    ["1.34", undefined],
    ["latest", undefined],
  ])("spells %j as %s", (text, version) => expect(parseVersion(text)).toBe(version));

  it("compares minor releases as numbers", () => {
    expect(minorsAhead("v1.10.0", "1.9.7")).toBe(1);
    expect(minorsAhead("v1.34.9", "v1.36.0")).toBe(-2);
    expect(minorsAhead("v2.0.0", "v1.99.0")).toBeGreaterThan(0);
    expect(minorsAhead("v1.34.0", "unknown")).toBeUndefined();
  });
});

it("gives any text a finite amount of zero or more, or nothing", () => {
  const text = fc.string({ unit: fc.constantFrom(..."0019.eE+-mhsdGKi ".split("")), maxLength: 6 });
  const parsers = fc.constantFrom(parseDuration, parseMoney, parseBytes, parseMillicores);
  const isAmount = (value) => value === undefined || (Number.isFinite(Number(value)) && value >= 0);
  fc.assert(
    fc.property(parsers, text, (parse, typed) => isAmount(parse(typed))),
    { numRuns: 2000 },
  );
});
