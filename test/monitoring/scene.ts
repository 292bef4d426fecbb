import { onTestFinished } from "vitest";
import { startHttp } from "../../src/monitoring/http.js";
import { Metrics } from "../../src/monitoring/metrics.js";
import { statusOf } from "../../src/monitoring/status-of.js";
import { silentLog } from "../../src/runtime/log.js";
import { HOUR, MINUTE, SECOND } from "../../src/units/duration.js";
import { create, pathOf, pod } from "../support/cluster.js";
import { pool, startWorld, type World } from "../support/world.js";

export function statusIn(world: World) {
  const { fleet, whyNotReady: whyNotLeading } = world.process.leadership;
  const process = { certificates: {}, fleet, whyNotLeading };
  const now = world.clock.now() + world.clockErrorMs;
  return statusOf({ cluster: world.config.cluster, now, ...process });
}

/** Serves a status on the real HTTP port until the test ends, and gives its URL. */
export async function serve(status: () => object) {
  const parts = { log: silentLog, metrics: new Metrics(), status, whyNotReady: () => undefined };
  const http = await startHttp({ host: "127.0.0.1", port: 0, ...parts });
  onTestFinished(() => http.close());
  return `http://${http.address}`;
}

/** Hours pass quickly only while no provider runs. The servers are billed all the same. */
async function passWithoutProvider(world: World, durationMs: number) {
  world.process.kill();
  await world.pass(durationMs);
  await world.start();
}

/** Three pools on three sites, near a cost ceiling, in the middle of a Kubernetes upgrade. */
export async function busyWorld() {
  const placement = { region: "eu" };
  const documentWith = (kubernetesVersion) => ({
    limits: { maxMonthlyCost: 190, maxNodesTotal: 20, maxCores: 128 },
    pools: [
      pool({ name: "general", min: 4, max: 8, placement, fallbacks: [{ location: "nbg1" }] }),
      pool({ name: "batch", serverType: "cx53", location: "hel1", placement }),
      pool({ name: "database", serverType: "ccx13", location: "nbg1", max: 3, placement }),
    ].map((it) => (it.name === "general" ? { ...it, talos: { kubernetesVersion } } : it)),
  });
  const world = await startWorld(documentWith("v1.34.3"));
  await world.until(() => world.poolNodes("general").length === 4);
  await world.grow("database", 1);
  await world.grow("batch", 2);
  await passWithoutProvider(world, 3 * HOUR);
  world.provider.deleteNodes("batch", [world.poolNodes("batch")[0]]);
  await world.pass(MINUTE);
  await passWithoutProvider(world, 38 * MINUTE);
  world.project.setStock("cx43", "fsn1", 0);
  world.edit(documentWith("v1.35.2"));
  await world.until(() => world.rollout().remaining === 4);
  await world.until(() => world.rollout().remaining === 2);
  await world.until(() => world.servers("general").length === 5);
  await world.until(() => statusIn(world).conditions.some((it) => it.pool === "database"));
  world.provider.refresh();
  return world;
}

/** Six weeks under a budget, with a batch on most days, up to the middle of a Kubernetes upgrade. */
export async function monthWorld() {
  const placement = { region: "eu" };
  const documentWith = (kubernetesVersion) => ({
    budget: { monthly: 200, reserve: "48h" },
    limits: { maxMonthlyCost: 300, maxNodesTotal: 20, maxCores: 160 },
    pools: [
      pool({ name: "general", min: 3, max: 8, placement, talos: { kubernetesVersion } }),
      pool({ name: "batch", serverType: "cx53", location: "hel1", max: 6, placement }),
      pool({ name: "database", serverType: "ccx13", location: "nbg1", min: 1, max: 3, placement }),
    ],
  });
  const world = await startWorld(documentWith("v1.34.3"), { startAt: Date.UTC(2026, 10, 8, 9) });
  const owner = { kind: "Job", name: "transcode", uid: "1" };
  const jobs = [1, 2, 3, 4, 5].map((it) => pod(`transcode-${it}`, { cpu: "12", owner }));
  for (const size of [0, 2, 1, 0, 3, 4, 1, 0, 2, 5, 3, 0, 1, 2]) {
    await world.pass(MINUTE);
    for (const { metadata } of world.pods()) {
      await world.api.request("DELETE", pathOf({ ...jobs[0], metadata }));
    }
    world.provider.deleteNodes("batch", world.poolNodes("batch"));
    await world.pass(MINUTE);
    await create(world.api, ...jobs.slice(0, size));
    if (size > 0) await world.grow("batch", size);
    await passWithoutProvider(world, 70 * HOUR);
  }
  await world.grow("batch", 1);
  const savings = { enabled: true, after: "20s", paidHours: false };
  world.edit({ ...documentWith("v1.34.3"), savings });
  await world.until(() => statusIn(world).savings.made.moves > 0);
  await world.grow("database", 1);
  world.edit({ ...documentWith("v1.35.2"), savings: { enabled: true } });
  await world.until(() => world.rollout().remaining === 3);
  await world.until(() => world.rollout().remaining === 2);
  await world.pass(15 * SECOND);
  world.provider.refresh();
  return world;
}

/** The samples of a scrape, by name and labels, without the prefix. */
export function samplesOf(text: string) {
  const lines = [...text.matchAll(/^hetzner_autoscaler_(.+) (\S+)$/gm)];
  return Object.fromEntries(lines.map(([, series, value]) => [series, Number(value)]));
}
