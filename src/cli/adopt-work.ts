import { loadCatalog } from "../fleet/catalog.js";
import { adoptionsOf, relabel, releasesOf } from "../operations/adoption.js";
import { whileNobodyServes } from "../operations/exclusive.js";
import type { AdoptOptions } from "./adopt.js";
import { confirmAndApply } from "./confirm.js";
import { table } from "./output.js";
import { openProject } from "./wiring/clients.js";
import { openConfig } from "./wiring/config.js";
import { interruption, reachCluster } from "./wiring/operation.js";

export async function adopt(options: AdoptOptions): Promise<void> {
  const { undo = false, unlisted = false } = options;
  // The worker config is needed: its digest goes on every server.
  const config = openConfig(options, { quiet: true });
  const hetzner = openProject();
  const reached = await reachCluster(options);
  // A provider that is serving welcomes new servers, but would buy again those that it loses.
  const access = undo ? { ...reached, dryRun: !options.yes } : undefined;

  await whileNobodyServes(access, interruption(), async (signal) => {
    const scene = {
      config,
      owner: { cluster: config.cluster, uid: reached.uid },
      catalog: await loadCatalog(hetzner, config),
      servers: await hetzner.listServers(),
      nodes: await reached.cluster.listNodes(),
      now: reached.clock.now(),
    };
    await confirmAndApply(options, {
      items: undo ? releasesOf(scene) : adoptionsOf(scene, { unlisted }),
      isChanged: ({ labels }) => labels !== undefined,
      list: (items) =>
        table([
          ["SERVER", "POOL", "OUTCOME"],
          ...items.map((it) => [it.name, it.pool, it.outcome]),
        ]),
      verb: undo ? "handed back" : "adopted",
      nameOf: ({ name }) => `server ${name}`,
      apply: (handover) => relabel(hetzner, handover),
      signal,
    });
  });
}
