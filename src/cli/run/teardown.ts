import { openProject, type ClusterOptions } from "../../app/clients.js";
import { checkProject } from "../../fleet/inventory.js";
import { whileNobodyServes } from "../../operations/exclusive.js";
import {
  belongingsOf,
  listHoldings,
  removeBelonging,
  type Belonging,
} from "../../operations/teardown.js";
import { table } from "../../units/printable.js";
import { confirmAndApply, type ConfirmOptions } from "../confirm.js";
import { UsageError } from "../exit.js";
import type { ConfigOptions } from "../options.js";
import { openConfig } from "./open-config.js";
import { interruption, reachCluster, reachClusterIfAny } from "./operation.js";

export interface TeardownOptions extends ConfigOptions, ClusterOptions, ConfirmOptions {
  earlier?: string[];
  withoutCluster?: boolean;
}

export async function teardown(options: TeardownOptions): Promise<void> {
  const { earlier } = options;
  if (!options.cluster && !options.config) {
    throw new UsageError("error: give --cluster <name>, or --config <file>");
  }
  // The files of a cluster that is gone may be gone too, so a name is enough.
  const cluster =
    options.cluster?.toLowerCase() ||
    openConfig(options, { machineConfigOptional: true, quiet: true }).cluster;
  const hetzner = openProject();
  const reached = await (earlier ? reachCluster : reachClusterIfAny)(options);
  // What an earlier cluster left is nothing to this one's provider, which may go on serving.
  const access = reached && !earlier ? { ...reached, dryRun: !options.yes } : undefined;

  await whileNobodyServes(access, interruption(), async (signal) => {
    const present = reached && { uid: reached.uid, nodes: await reached.cluster.listNodes() };
    const holdings = await listHoldings(hetzner);
    // Or an empty list would say that nothing is left.
    if (present)
      checkProject(holdings.servers, { ...present, owner: { cluster, uid: present.uid } });
    await confirmAndApply(options, {
      items: belongingsOf(holdings, { cluster, present, earlier }),
      isChanged: ({ remove }) => remove,
      list: tableOf,
      verb: "deleted",
      nameOf: ({ kind, name }) => `${kind} ${name}`,
      apply: (belonging) => removeBelonging(hetzner, belonging),
      signal,
    });
  });
}

function tableOf(belongings: readonly Belonging[]): string {
  const rows = belongings.map(({ kind, id, name, uid, remove, note }) => [
    kind,
    id,
    name,
    uid,
    [remove ? "delete" : "keep", note].filter(Boolean).join(": "),
  ]);
  return table([["KIND", "ID", "NAME", "CLUSTER UID", "ACTION"], ...rows]);
}
