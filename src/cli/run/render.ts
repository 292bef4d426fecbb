import { autoscalerFlags, type Wiring } from "../../config/autoscaler-flags.js";
import { chartValuesOf, valuesText } from "../../config/chart/write-values.js";
import type { OfferingSpec, Pool } from "../../config/model.js";
import { userDataOf } from "../../config/pool-talos.js";
import { jsonSchema } from "../../config/schema.js";
import { matchesType } from "../../config/server-types.js";
import { serverNameOf } from "../../model/server-name.js";
import { groupIdOf } from "../../offerings/offering.js";
import { progress } from "../../runtime/log.js";
import { maskUserData } from "../../talos/mask.js";
import { UsageError } from "../exit.js";
import { configInputOf, type ConfigOptions } from "../options.js";
import { report, type OutputOptions } from "../output.js";
import { openConfig } from "./open-config.js";

export interface UserDataOptions extends ConfigOptions, OutputOptions {
  pool: string;
  serverName?: string;
  showSecrets?: boolean;
}

export type FlagsOptions = ConfigOptions & OutputOptions & Wiring;

export type ValuesOptions = ConfigOptions & OutputOptions & { withoutSecrets?: boolean };

export function renderUserData(options: UserDataOptions): void {
  const { cluster, pools } = openConfig(options);
  const { pool, offering } = findOffering(pools, options.pool);
  const sample = serverNameOf(pool.hetzner.serverName, { cluster, pool: pool.name }, () => 0);
  const sent = userDataOf(cluster, pool, offering, options.serverName ?? sample);
  const bytes = Buffer.byteLength(sent);
  const masked = !options.showSecrets;

  let userData = sent;
  if (masked) {
    userData = pool.talos.machineConfig.isTalos ? maskUserData(sent) : "<masked>\n";
    progress(`Secrets are masked; --show-secrets prints the ${bytes} bytes that are sent.`);
  }
  if (options.output === "json")
    report(options, { pool: pool.name, bytes, masked, userData }, String);
  else process.stdout.write(userData);
}

export function renderFlags(options: FlagsOptions): void {
  const config = openConfig(options, { machineConfigOptional: true });
  report(options, autoscalerFlags(config, options), (flags) => flags.join("\n"));
}

export function renderValues(options: ValuesOptions): void {
  // The in-tree provider's JSON holds settings too, which the values must not miss.
  const isWorkerConfig = (path: string): boolean =>
    path !== process.env.HCLOUD_CLUSTER_CONFIG_FILE?.trim();
  const skipsSecret = options.withoutSecrets ? isWorkerConfig : undefined;
  const chart = chartValuesOf({ ...configInputOf(options), skipsSecret });
  for (const warning of chart.warnings) progress(`warning: ${warning}`);
  report(options, chart.values, () => valuesText(chart).trimEnd());
}

export function renderSchema(): void {
  report({ output: "json" }, jsonSchema(), String);
}

function findOffering(
  pools: readonly Pool[],
  wanted: string,
): { pool: Pool; offering: OfferingSpec } {
  const choices = pools.flatMap((pool) =>
    pool.offerings.map((offering) => ({
      id: groupIdOf(pool.name, pool, offering),
      pool,
      offering,
    })),
  );
  const [name, serverType, location] = wanted.toLowerCase().split("/");
  // All types of a pool that chooses its own get the same user data in one location.
  const isListed = ({ pool, offering }: (typeof choices)[number]): boolean =>
    pool.choosesType === true &&
    pool.name === name &&
    (serverType === undefined ||
      (matchesType(offering.serverType, serverType) && offering.location === location));
  const choice = choices.find((it) => it.id === wanted.toLowerCase() || isListed(it));
  if (choice) return choice;
  const known = choices.map(({ id }) => id).join(", ") || "none";
  throw new UsageError(`error: there is no pool ${wanted}; the config has ${known}`);
}
