import { describe, expect, it } from "vitest";
import { sleep } from "../../src/runtime/clock.js";
import { silentLog } from "../../src/runtime/log.js";
import { startLoop } from "../../src/runtime/loop.js";
import { VirtualClock } from "../support/virtual-clock.js";

/** Each pass takes 10 ms, and the interval is 100 ms. */
function looping(finish = () => {}, more = {}) {
  const clock = new VirtualClock(0);
  const stop = new AbortController();
  const [starts, warnings] = [[], []];
  const log = { ...silentLog, warn: (...entry) => warnings.push(entry) };
  async function pass() {
    starts.push(clock.now());
    await sleep(clock, 10);
    finish();
  }
  const options = { name: "sweep", intervalMs: 100, retryMs: 30, pass, ...more };
  const loop = startLoop({ clock, log, signal: stop.signal }, options);
  return { clock, stop, loop, starts, warnings };
}

describe("a loop", () => {
  it("runs at once, and then an interval after each pass", async () => {
    const { clock, starts } = looping();
    await clock.advance(250);
    expect(starts).toEqual([0, 110, 220]);
  });

  it("keeps its gap between passes, however often it is woken", async () => {
    const { clock, loop, starts } = looping(undefined, { gapMs: 40 });
    for (const waitMs of [5, 50, 80]) {
      await clock.advance(waitMs);
      loop.wake();
    }
    await clock.advance(0);
    expect(starts).toEqual([0, 40, 80, 135]);
  });

  it("runs now when woken at rest, and once more however often it is woken in a pass", async () => {
    const { clock, loop, starts } = looping();
    await clock.advance(50);
    loop.wake();
    await clock.advance(5);
    loop.wake();
    loop.wake();
    await clock.advance(100);
    expect(starts).toEqual([0, 50, 60]);
  });

  it("logs only a failure's message, and retries without spinning", async () => {
    const { clock, loop, starts, warnings } = looping(() => {
      loop.wake();
      throw Object.assign(new Error("refused"), { request: "secret" });
    });
    await clock.advance(85);
    expect(starts).toEqual([0, 40, 80]);
    expect(warnings[0]).toEqual([{ error: "refused" }, "sweep failed"]);
  });

  it("can be woken again after a pass that was woken and threw", async () => {
    const { clock, loop, starts } = looping(() => {
      loop.wake();
      throw new Error("refused");
    });
    await clock.advance(20);
    loop.wake();
    await clock.advance(0);
    expect(starts).toEqual([0, 20]);
  });

  it.each([5, 50])("runs no more once stopped at %i ms", async (at) => {
    const { clock, stop, loop, starts } = looping();
    await clock.advance(at);
    stop.abort();
    loop.wake();
    await clock.advance(1000);
    expect(starts).toEqual([0]);
  });
});
