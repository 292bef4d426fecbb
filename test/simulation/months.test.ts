// Months of bursts, crashes and faults. A simulated day costs seconds while the provider runs, so it
// is down for most of each, and servers go on being billed. MONTHS_SEEDS=8 runs more and busier stories.
import { expect, it } from "vitest";
import { HOUR, MINUTE, SECOND } from "../../src/units/duration.js";
import { statusIn } from "../monitoring/scene.js";
import { startInvoicing } from "../support/invoice.js";
import { createWorld, pool, seededRandom } from "../support/world.js";

const BUDGET = 120;
/** In minutes. Shorter gaps make more bursts. */
const LONGEST_GAP = process.env.MONTHS_SEEDS ? 6000 : 15_000;
const [JANUARY, FEBRUARY] = [Date.UTC(2027, 0, 1), Date.UTC(2027, 1, 1)];
const CONFIG = {
  budget: { monthly: BUDGET },
  joinTimeout: "3m",
  pools: [
    pool({ name: "base", serverType: "cx23", min: 2, max: 6 }),
    pool({ name: "web", max: 12, fallbacks: [{ serverType: "cpx32" }] }),
    pool({ name: "batch", serverType: "cx53", location: "hel1", max: 12 }),
  ],
};

const FAULTS = [
  () => {},
  ({ project }) => project.loseReplies({ route: "POST /servers" }),
  ({ project }) => project.loseReplies({ route: "DELETE /servers/{id}" }),
  ({ project }) => project.failRequests({ status: 503, times: 6 }),
  ({ project }) => project.failRequests({ route: "POST /servers", status: 504, takesEffect: true }),
  ({ project }) => project.setStock("cx43", "fsn1", 1),
  ({ nodes }) => nodes.neverJoin(({ id }) => id % 2 === 0),
];

const seeds = Array.from({ length: Number(process.env.MONTHS_SEEDS ?? 1) }, (_, at) => at + 1);

it.each(seeds)(
  "story %i is counted as invoiced, and stays in the budget",
  async (seed) => {
    const world = await createWorld(CONFIG, { seed });
    const invoice = startInvoicing(world);
    const random = seededRandom(seed);
    const upTo = (most) => Math.floor(random() * (most + 1));
    let refusals = 0;

    /** As a CA that always has more Pending pods than room. */
    function burst() {
      const groups = world.provider.groups();
      const { id } = groups[upTo(groups.length - 1)];
      const { room } = world.provider.group(id);
      if (room.count > 0) world.provider.increaseSize(id, room.count);
      if (world.provider.group(id).room.limit === "budget") refusals++;
    }

    function scaleDown(share) {
      for (const { id, targetSize, minSize } of world.provider.groups()) {
        const nodes = world.poolNodes().filter((it) => world.provider.groupOf(it)?.id === id);
        const idle = nodes.filter(() => random() < share);
        world.provider.deleteNodes(id, idle.slice(0, Math.max(0, targetSize - minSize)));
      }
    }

    async function downUntil(time) {
      world.process.kill();
      await world.pass(Math.max(0, time - world.clock.now()));
      await world.start();
    }

    await world.start();
    for (const monthEnd of [JANUARY, FEBRUARY]) {
      while (world.clock.now() < monthEnd - 2 * HOUR) {
        FAULTS[upTo(FAULTS.length - 1)](world);
        scaleDown(random() / 2);
        await world.pass(20 * SECOND);
        burst();
        await world.pass(upTo(60) * SECOND);
        if (random() < 0.3) await world.crashAndRestart();
        await world.pass(4 * MINUTE);
        world.nodes.neverJoin(undefined);
        world.project.setStock("cx43", "fsn1", Infinity);
        await downUntil(Math.min(monthEnd - HOUR, world.clock.now() + upTo(LONGEST_GAP) * MINUTE));
      }
      // A large fleet that is carried into the next month can pass its budget, as the manual says.
      scaleDown(1);
      await world.pass(5 * MINUTE);
      await downUntil(monthEnd - 5 * MINUTE);
      await world.pass(10 * MINUTE);
    }

    const counted = statusIn(world).spend.months;
    for (const month of ["2026-12", "2027-01"]) {
      const { spent, lowerBound } = counted.find(({ period }) => period === month);
      expect([Math.abs(spent / invoice()[month] - 1) < 0.01, lowerBound]).toEqual([true, false]);
      expect(invoice()[month]).toBeLessThanOrEqual(BUDGET);
      // Otherwise the budget was never in play.
      expect(invoice()[month]).toBeGreaterThan(0.6 * BUDGET);
      if (process.env.MONTHS_SEEDS) console.log(seed, month, spent, invoice()[month].toFixed(4));
    }
    expect(refusals).toBeGreaterThan(5);
  },
  300_000,
);
