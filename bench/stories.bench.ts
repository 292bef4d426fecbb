// Seeded stories of growth, shrinking and stock-outs, each judged by the fleet that it settles on.
import { expect, it } from "vitest";
import { SAVINGS } from "../src/disruption/savings/status.js";
import { HOUR, MINUTE } from "../src/units/duration.js";
import { diceOf, type Dice } from "../test/simulation/dice.js";
import { create, deployment, scale } from "../test/support/cluster.js";
import { optimumOf, priceOf, typeOf } from "../test/support/optimum.js";
import { report } from "./support/figures.js";
import { ANY_TYPE, describePods, listPriceOf, RELAXED, startMetered } from "./support/metered.js";

/** The target is for 200. Each takes seconds, so none runs unasked. */
const STORIES = Number(process.env.STORIES ?? 0);
/** Longer than a paid hour and `savings.after` together. */
const QUIET_MS = 80 * MINUTE;
const SETTLE_WITHIN_MS = 24 * HOUR;

/** A fleet has not settled while a saving waits for one of these. */
const ENDS_BY_ITSELF = /has to stand|is paid for|its turn|tried again/;

const SIZES = [
  [250, 512],
  [500, 512],
  [500, 2048],
  [1000, 1024],
  [1000, 3072],
  [1500, 2048],
  [2000, 6144],
  [3000, 4096],
].map(([cpu, memory]) => ({ cpu, memory }));

const CHAPTERS = {
  async burst(world, dice: Dice, services) {
    for (const service of services)
      await resize(world, service, service.count + dice.between(0, 5));
  },
  async oneByOne(world, dice: Dice, services) {
    for (let count = dice.between(3, 9); count > 0; count--) {
      const service = dice.pick(services);
      await resize(world, service, service.count + 1);
      await world.pass(2 * MINUTE);
    }
  },
  async shrink(world, dice: Dice, services) {
    for (const service of services) await resize(world, service, dice.between(1, service.count));
  },
  async stockOut(world, dice: Dice, services) {
    const types = dice.pick([["cx53"], ["cx43", "cx53"], ["cx23", "cx33", "cx43", "cx53"]]);
    for (const type of types) world.project.setStock(type, "fsn1", 0);
    await CHAPTERS.burst(world, dice, services);
    await world.pass(dice.between(15, 40) * MINUTE);
    for (const type of types) world.project.setStock(type, "fsn1", Infinity);
  },
};

it.runIf(STORIES > 0).each([
  ["the availability keys relaxed", RELAXED, true],
  ["the default settings", {}, false],
])("stories with %s", { timeout: 2 * HOUR }, async (name, savings, hasTarget) => {
  const stories = [];
  for (let seed = 1; seed <= STORIES; seed++) stories.push(await play(seed, savings));
  const mean = stories.reduce((sum, { ratio }) => sum + ratio, 0) / STORIES;
  const worst = stories.reduce((a, b) => (b.ratio > a.ratio ? b : a));
  const restless = stories.filter(({ moved }) => moved).map(({ seed }) => seed);
  const pods = describePods({
    evictions: stories.reduce((sum, { evictions }) => sum + evictions, 0),
    waitsMs: stories.flatMap(({ waitsMs }) => waitsMs),
  });
  report({
    measure: `the settled fleet against the optimum in ${STORIES} stories, with ${name}`,
    result: `${mean.toFixed(3)} on average, ${worst.ratio.toFixed(3)} at worst (seed ${worst.seed}); ${pods}`,
    ...(hasTarget && {
      target: "≤ 1.05 on average, ≤ 1.20 at worst",
      held: mean <= 1.05 && worst.ratio <= 1.2,
    }),
  });
  report({
    measure: `stories whose fleet moved once it had settled, with ${name}`,
    target: "none",
    result: restless.length > 0 ? `seeds ${restless.join(", ")}` : "none",
    held: restless.length === 0,
  });
});

async function play(seed: number, savings: object) {
  const dice = diceOf(seed);
  const document = { savings: { enabled: true, ...savings }, pools: [ANY_TYPE] };
  const { world, meter, result } = await startMetered(document, seed);
  const services = Array.from({ length: dice.between(2, 4) }, (_, index) => ({
    name: `service-${index}`,
    count: dice.between(1, 4),
    ...dice.pick(SIZES),
  }));
  for (const { name, count, cpu, memory } of services) {
    await create(
      world.api,
      deployment(name, { replicas: count, cpu: `${cpu}m`, memory: `${memory}Mi` }),
    );
  }
  for (let chapters = dice.between(2, 4); chapters > 0; chapters--) {
    await world.pass(dice.between(5, 30) * MINUTE);
    await dice.pick(Object.values(CHAPTERS))(world, dice, services);
  }

  const endedAt = world.clock.now();
  const open = () => world.fleet.context.store.get(SAVINGS).open;
  for (let busyAt = endedAt; world.clock.now() < busyAt + QUIET_MS;) {
    expect(busyAt - endedAt, `seed ${seed} settles`).toBeLessThan(SETTLE_WITHIN_MS);
    await world.pass(5 * MINUTE);
    const isWaiting = open().some(({ waitsFor }) => ENDS_BY_ITSELF.test(waitsFor));
    busyAt = isWaiting ? world.clock.now() : Math.max(busyAt, meter.changedAt);
  }
  expect(world.pods().filter(({ spec }) => !spec.nodeName)).toEqual([]);
  const { changes } = meter;
  const monthly = world.servers().reduce((sum, server) => sum + listPriceOf(server).monthly, 0);
  const optimum = priceOf(
    optimumOf(
      services,
      world.provider.groups().map((it) => typeOf(it)),
    ),
  );
  await world.pass(QUIET_MS);
  return { seed, ratio: monthly / optimum, moved: meter.changes > changes, ...result() };
}

async function resize(world, service, count: number) {
  await scale(world.api, service.name, (service.count = count));
}
