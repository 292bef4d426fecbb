import { describe, expect, it } from "vitest";
import { whileNobodyServes } from "../../src/operations/exclusive.js";
import { sleep } from "../../src/runtime/clock.js";
import { HOUR, MINUTE, SECOND } from "../../src/units/duration.js";
import { createWorld, pool, startWorld } from "../support/world.js";

const { signal: never } = new AbortController();

function seatIn({ api, clock }) {
  return { kube: api.client(), clock, namespace: "kube-system", holder: "command", say() {} };
}

describe("a command that holds the Lease", () => {
  it("keeps a provider waiting until it has cleaned up after an interruption", async () => {
    const world = await createWorld({ pools: [pool()] });
    const interrupted = new AbortController();
    const work = () => sleep(world.clock, 10 * MINUTE);
    const running = whileNobodyServes(seatIn(world), interrupted.signal, work);
    await world.pass(SECOND);
    interrupted.abort();
    world.spawn();
    await world.pass(9 * MINUTE);
    expect(world.provider).toBeUndefined();

    await world.clock.run(running);
    await world.until(() => world.provider, 10 * SECOND);
  });

  it("is told to stop when it loses the Lease", async () => {
    const world = await createWorld({ pools: [pool()] });
    const seat = seatIn(world);
    const running = whileNobodyServes(seat, never, (signal) => {
      seat.kube.setFault("unreachable");
      return sleep(world.clock, HOUR, signal);
    });
    await expect(world.clock.run(running)).rejects.toThrow(/the Lease was lost/);
  });

  it("takes it from a crashed provider, once it has run out", async () => {
    const world = await startWorld({ pools: [pool()] });
    world.process.kill();
    const run = () => world.clock.run(whileNobodyServes(seatIn(world), never, async () => "done"));
    await expect(run()).rejects.toThrow(/^provider holds the Lease/);
    await world.pass(MINUTE);
    expect(await run()).toBe("done");
  });
});
