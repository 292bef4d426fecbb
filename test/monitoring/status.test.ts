import { describe, expect, it } from "vitest";
import { Metrics } from "../../src/monitoring/metrics.js";
import { statusSchema } from "../../src/monitoring/status.js";
import { HOUR, MINUTE, SECOND } from "../../src/units/duration.js";
import { createWorld, pool, startWorld } from "../support/world.js";
import { busyWorld, samplesOf, statusIn } from "./scene.js";

const scrape = async (world, metrics = new Metrics()) =>
  samplesOf(await metrics.render(statusIn(world)));

describe("the status and its gauges", () => {
  it("give the run rate exactly, and bill each started hour of a deleted server", async () => {
    const world = await startWorld(
      { limits: { maxMonthlyCost: 50 }, pools: [pool()] },
      { project: { bootMs: SECOND } },
    );
    await world.grow("workers", 3);
    expect(statusIn(world).cost.billedHours).toBe(3);
    await world.pass(10 * MINUTE);
    world.provider.deleteNodes("workers", [world.poolNodes()[0]]);
    await world.pass(HOUR);

    // A cx43 with its address costs 0.0264 an hour and 16.49 a month.
    const cost = { hourly: "0.0528", monthly: "32.98", billedHours: 5, billed: "0.132" };
    expect(statusIn(world)).toMatchObject({ currency: "EUR", cost, pools: [{ size: 2, cost }] });
    expect(await scrape(world)).toMatchObject({
      'monthly_run_rate{pool="workers",currency="EUR"}': 32.98,
      'billed_hours_total{pool="workers"}': 5,
      'billed_cost_total{pool="workers",currency="EUR"}': 0.132,
      'ceiling_limit{ceiling="maxMonthlyCost"}': 50,
      'ceiling_used{ceiling="maxMonthlyCost"}': 32.98,
      'ceiling_used{ceiling="maxNodesTotal"}': 5,
      'ceiling_used{ceiling="maxMemory"}': 32 * 2 ** 30,
    });
  });

  it("follow a server through each of its states", async () => {
    const world = await startWorld({ pools: [pool()] }, { project: { latencyMs: 2 * SECOND } });
    const seen = new Set();
    const watchUntil = (state) =>
      world.until(() => seen.add(statusIn(world).servers[0]?.state).has(state));
    world.provider.increaseSize("workers", 1);
    await watchUntil("ready");
    await world.nodes.goNotReady(world.poolNodes()[0].name);
    await watchUntil("notReady");
    expect(await scrape(world)).toMatchObject({
      'pool_servers{pool="workers",state="notReady"}': 1,
      'pool_servers{pool="workers",state="ready"}': 0,
    });
    world.provider.deleteNodes("workers", world.poolNodes());
    await watchUntil(undefined);
    expect([...seen]).toEqual(["ordered", "starting", "ready", "notReady", "deleting", undefined]);
  });

  it("show the ceiling, the stock and the rollout that are in the way", async () => {
    const world = await busyWorld();
    const status = statusIn(world);
    expect(statusSchema.parse(JSON.parse(JSON.stringify(status)))).toEqual(status);
    expect(status.ceilings).toContainEqual({
      name: "maxMonthlyCost",
      limit: "190.00",
      used: "155.93",
      holdsBack: ["database"],
    });
    // The pool has a fallback, so it is not advised to get one.
    expect(status.pools[0].groups[0].room.reason).toMatch(/^cx43 is sold out in fsn1 \(.*\)$/);
    expect(status.pools.map(({ blockedBy }) => blockedBy)).toEqual([
      undefined,
      undefined,
      "maxMonthlyCost",
    ]);
    expect(await scrape(world)).toMatchObject({
      'pool_blocked{pool="database",limit="maxMonthlyCost"}': 1,
      'conditions{reason="CeilingReached",pool="database"}': 1,
      'group_sold_out{pool="general",server_type="cx43",location="fsn1"}': 1,
      'group_sold_out{pool="general",server_type="cx43",location="nbg1"}': 0,
      'group_room_servers{pool="general",group="general/cx43/nbg1"}': 2,
      'nodes{site="hetzner-nbg1",os="Talos (v1.12.6)",kubernetes="v1.35.2"}': 2,
      'rollout_state{state="running"}': 1,
      'rollout_state{state="idle"}': 0,
      rollout_remaining_servers: 2,
    });
  });

  it("keep the bill of a pool that has left the config, whatever its name", async () => {
    const world = await startWorld({ pools: [pool({ name: "constructor" })] });
    await world.grow("constructor", 1);
    world.edit({ pools: [pool()] });
    await world.until(() => world.servers().length === 0);
    await world.pass(MINUTE);
    expect(statusIn(world).pools).toMatchObject([
      { name: "workers", configured: true, cost: { billedHours: 0 } },
      { name: "constructor", configured: false, size: 0, cost: { billed: "0.0264" } },
    ]);
  });

  it("count a server without a price apart, not as free", async () => {
    const world = await createWorld({ pools: [pool()] });
    world.project.setPrice("cx43", "fsn1", undefined);
    await world.start();
    await world.grow("workers", 1);
    expect(statusIn(world).cost).toMatchObject({ monthly: "0.00", unpriced: 1 });
  });

  it("show a standstill and the age of the data, and drop it when it ends", async () => {
    const world = await startWorld({ pools: [pool()] });
    const metrics = new Metrics();
    const lift = world.project.failRequests({ status: 503, times: Infinity });
    await world.pass(10 * MINUTE);
    const during = await scrape(world, metrics);
    expect(during['standstill{cause="hetzner"}']).toBe(1);
    expect(during['data_age_seconds{data="servers"}']).toBeGreaterThanOrEqual(600);
    expect(during['data_age_seconds{data="nodes"}']).toBeLessThan(120);

    lift();
    await world.until(() => !statusIn(world).standstill);
    expect(Object.keys(await scrape(world, metrics))).not.toContain('standstill{cause="hetzner"}');
  });

  it("say why a process does not lead, and report nothing of the fleet", async () => {
    const world = await startWorld({ pools: [pool({ min: 1 })] });
    const metrics = new Metrics();
    await scrape(world, metrics);
    world.spawn();
    await world.pass(10 * SECOND);
    expect(statusIn(world)).toMatchObject({
      leading: false,
      whyNotLeading: expect.stringMatching(/^it is waiting for the Lease: it is held by provider/),
    });
    expect(await scrape(world, metrics)).toEqual({
      leader: 0,
      config_faulty: 0,
      'config_reloads_total{result="ok"}': 0,
      'config_reloads_total{result="fault"}': 0,
    });
  });
});
