import { openProject, type ClusterOptions } from "../../app/clients.js";
import { takeReadings } from "../../fleet/readings.js";
import { adoptionsOf, relabel, releasesOf, renamingsAmong } from "../../operations/adoption.js";
import { whileNobodyServes } from "../../operations/exclusive.js";
import { progress } from "../../runtime/log.js";
import { printable, table } from "../../units/printable.js";
import { confirmAndApply, type ConfirmOptions } from "../confirm.js";
import type { ConfigOptions } from "../options.js";
import { openConfig } from "./open-config.js";
import { interruption, reachCluster } from "./operation.js";

export interface AdoptOptions extends ConfigOptions, ClusterOptions, ConfirmOptions {
  unlisted?: boolean;
  undo?: boolean;
}

export async function adopt(options: AdoptOptions): Promise<void> {
  const { undo = false, unlisted = false } = options;
  // The worker config is needed: its digest goes on every server.
  const config = openConfig(options, { quiet: true });
  const hetzner = openProject();
  const reached = await reachCluster(options);
  // A provider that is serving welcomes new servers, but would buy again those that it loses.
  const access = undo ? { ...reached, dryRun: !options.yes } : undefined;

  await whileNobodyServes(access, interruption(), async (signal) => {
    const readings = await takeReadings(config, { ...reached, hetzner });
    const items = undo ? releasesOf(readings) : adoptionsOf(readings, { unlisted });
    for (const warning of undo ? [] : renamingsAmong(items, config))
      progress(`warning: ${printable(warning)}`);
    await confirmAndApply(options, {
      items,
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
