import { onTestFinished } from "vitest";
import { startHttp } from "../../src/monitoring/http.js";
import { Metrics } from "../../src/monitoring/metrics.js";
import { statusOf } from "../../src/monitoring/status-of.js";
import { silentLog } from "../../src/runtime/log.js";
import { HOUR, MINUTE } from "../../src/units/duration.js";
import { pool, startWorld, type World } from "../support/world.js";

export function statusIn(world: World) {
  const { fleet, whyNotReady: whyNotLeading } = world.process.leadership;
  const process = { certificates: {}, fleet, whyNotLeading };
  return statusOf({ cluster: world.config.cluster, now: world.clock.now(), ...process });
}

/** Serves a status on the real HTTP port until the test ends, and gives its URL. */
export async function serve(status: () => object) {
  const parts = { log: silentLog, metrics: new Metrics(), status, whyNotReady: () => undefined };
  const http = await startHttp({ host: "127.0.0.1", port: 0, ...parts });
  onTestFinished(() => http.close());
  return `http://${http.address}`;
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
  await world.pass(3 * HOUR);
  world.provider.deleteNodes("batch", [world.poolNodes("batch")[0]]);
  await world.pass(40 * MINUTE);
  world.project.setStock("cx43", "fsn1", 0);
  world.edit(documentWith("v1.35.2"));
  await world.until(() => world.rollout().remaining === 4);
  await world.until(() => world.rollout().remaining === 2);
  await world.until(() => world.servers("general").length === 5);
  await world.until(() => statusIn(world).conditions.some((it) => it.pool === "database"));
  world.provider.refresh();
  return world;
}

/** The samples of a scrape, by name and labels, without the prefix. */
export function samplesOf(text: string) {
  const lines = [...text.matchAll(/^hetzner_autoscaler_(.+) (\S+)$/gm)];
  return Object.fromEntries(lines.map(([, series, value]) => [series, Number(value)]));
}
