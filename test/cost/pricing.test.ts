import { describe, expect, it } from "vitest";
import { nodePrice, podPrice } from "../../src/cost/pricing.js";
import { HOUR } from "../../src/units/duration.js";
import { formatMoney, parseMoney } from "../../src/units/money.js";
import { nodeGroup, resources } from "../support/grpc.js";

describe("a node's price", () => {
  const price = { hourly: parseMoney("0.0256"), monthly: parseMoney("15.99") };

  it.each([
    ["no time", 0, "0.00"],
    ["a started hour", 1, "0.0256"],
    ["one hour", HOUR, "0.0256"],
    ["just over two hours", 2 * HOUR + 1, "0.0768"],
    ["30 days, which reach the monthly price", 720 * HOUR, "15.99"],
    ["a year and an hour", 8761 * HOUR, "191.9056"],
  ])("for %s", (_, durationMs, expected) => {
    expect(formatMoney(nodePrice(price, durationMs))).toBe(expected);
  });
});

describe("a pod's price", () => {
  const standard = nodeGroup("standard", { hourly: "0.08" });
  const roomy = nodeGroup("roomy", { memoryGib: 64, hourly: "0.12" });
  const hourly = (groups, requests) => formatMoney(podPrice(groups, requests, HOUR));

  it("is the server's price for a pod that fills it, and half for its CPU alone", () => {
    expect(hourly([standard], resources(8, 16))).toBe("0.08");
    expect(hourly([standard], resources(8, 0))).toBe("0.04");
  });

  it("comes from the offer that suits the pod best", () => {
    expect(hourly([standard, roomy], resources(2, 0))).toBe("0.01");
    expect(hourly([standard, roomy], resources(0, 16))).toBe("0.015");
  });

  it("is above zero for the smallest request, since CA divides by it", () => {
    expect(podPrice([standard], resources(0.001, 0), HOUR)).toBeGreaterThan(0n);
  });

  it("is unknown when no offer has both a price and a size", () => {
    const groups = [{ price: undefined }, { template: undefined }, { cores: 0 }].map((group) =>
      nodeGroup("x", group),
    );
    expect(podPrice(groups, resources(1, 1), HOUR)).toBeUndefined();
  });
});
