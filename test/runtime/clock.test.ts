import { getEventListeners } from "node:events";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { sleep, systemClock } from "../../src/runtime/clock.js";
import { VirtualClock } from "../support/virtual-clock.js";
import { HOUR } from "../../src/units/duration.js";

describe("sleep", () => {
  it("waits its time and leaves no listener on the signal", async () => {
    const clock = new VirtualClock(0);
    const { signal } = new AbortController();
    await clock.run(sleep(clock, 500, signal));
    expect(clock.now()).toBe(500);
    expect(getEventListeners(signal, "abort")).toEqual([]);
  });

  it("rejects with the reason of a signal that aborts, or had aborted", async () => {
    const clock = new VirtualClock();
    const stop = new AbortController();
    const waiting = sleep(clock, 500, stop.signal);
    stop.abort(new Error("stopped"));
    await expect(waiting).rejects.toThrow("stopped");
    await expect(sleep(clock, 500, stop.signal)).rejects.toThrow("stopped");
  });
});

describe("the system clock", () => {
  it("does not follow a step of the wall clock", () => {
    const before = systemClock.now();
    vi.setSystemTime(Date.now() - 2 * HOUR);
    onTestFinished(() => vi.useRealTimers());
    expect(systemClock.now()).toBeGreaterThanOrEqual(before);
    expect(systemClock.wall()).toBeLessThan(before - HOUR);
  });

  it("makes every call but a cancelled one", async () => {
    const calls = [];
    systemClock.after(0, () => calls.push("cancelled"))();
    systemClock.after(0, () => calls.push("kept"));
    await expect.poll(() => calls).toEqual(["kept"]);
  });
});
