import { userDataOf } from "../config/pool-talos.js";
import { dayOf } from "../cost/spend.js";
import { isSold } from "../offerings/catalog.js";
import { messageOf } from "../runtime/log.js";
import { chooseImage, imageFacts } from "../talos/snapshots.js";
import { MAX_USER_DATA_BYTES } from "../talos/user-data.js";
import { firstFew } from "../units/count.js";
import type { Facts } from "./facts.js";
import { failure, ok, orOk, warning, type Verdict } from "./verdict.js";

const NEARLY_FULL = 0.9;
const SHRINK = "Move large files and manifests out of the machine config";

type PoolFacts = Pick<Facts, "offerings" | "catalog" | "config" | "now">;

export function checkServerTypes({ offerings, catalog, config, now }: PoolFacts): Verdict[] {
  const { limits, budget } = config;
  const needsPrice = limits.maxMonthlyCost ? "limits.maxMonthlyCost" : budget && "budget.monthly";
  const problems = offerings.flatMap(({ id, serverType, location, price, problem }) => {
    const type = catalog.serverTypes.find(({ name }) => name === serverType);
    if (!type || !isSold(type, location, now)) {
      const here = catalog.serverTypes.filter((it) => isSold(it, location, now));
      const names = here.map(({ name }) => name).join(", ") || "nothing";
      const message = `${id}: ${type ? `Hetzner does not sell ${serverType} in ${location}` : problem}`;
      return failure(message, `Change its serverType or location. ${location} has ${names}`);
    }
    if (price || !needsPrice) return [];
    return failure(
      `${id}: Hetzner names no price for ${serverType} in ${location}, so it is never bought`,
      `Choose another type, or remove ${needsPrice}`,
    );
  });
  return orOk(problems, "Hetzner sells every pool's type in its location");
}

export function checkStock({ offerings }: Pick<Facts, "offerings">): Verdict[] {
  const flagged = offerings.filter((it) => it.flaggedUnavailable);
  const problems = flagged.map(({ id, pool, serverType, location }) => {
    const others = offerings.filter((it) => it.pool === pool && !it.flaggedUnavailable);
    const usable = others.filter(({ launchSpec }) => launchSpec).map((it) => it.id);
    const message = `${id}: Hetzner flags ${serverType} as unavailable in ${location}`;
    return usable.length > 0
      ? ok(`${message}; ${firstFew(usable, 5)} can stand in`)
      : warning(message, `Give pool ${pool} a fallback of another type or location`);
  });
  return orOk(problems, "Hetzner flags no pool's type as unavailable");
}

export function checkDeprecation({
  offerings,
  now,
}: Pick<PoolFacts, "offerings" | "now">): Verdict[] {
  const problems = offerings.flatMap(({ id, serverType, location, retiresAt, choosesType }) => {
    if (retiresAt === undefined || choosesType) return [];
    const verb = retiresAt > now ? "stops" : "stopped";
    return warning(
      `${id}: Hetzner ${verb} selling ${serverType} in ${location} on ${dayOf(retiresAt)}`,
      "Give it a newer serverType. Recycling then replaces its nodes",
    );
  });
  return orOk(problems, "No pool's type is deprecated");
}

export function checkSnapshots(facts: Pick<PoolFacts, "offerings" | "catalog">): Verdict[] {
  const { offerings, catalog } = facts;
  const verdicts = offerings.flatMap(({ pool, serverType, settings: { talos } }) => {
    const type = catalog.serverTypes.find(({ name }) => name === serverType);
    if (!type) return [];
    const choice = chooseImage(catalog.images, talos, type);
    if ("image" in choice) {
      const { talosVersion } = imageFacts(choice.image);
      const version = talosVersion ? ` (Talos ${talosVersion})` : "";
      return ok(`${pool} boots image ${choice.image.id}${version}`);
    }
    const message = `${pool}: ${choice.problem}`;
    return choice.missing && talos.buildSnapshots
      ? warning(message, "Wait for the provider to build it, as talos.buildSnapshots is set")
      : failure(
          message,
          "Correct the pool's talos settings, or build one with the snapshot command",
        );
  });
  return orOk(verdicts, "No pool needs a snapshot");
}

export function checkUserData({ config }: Pick<Facts, "config">): Verdict[] {
  let largest = 0;
  const problems = config.pools.flatMap((pool) =>
    pool.offerings.flatMap((offering) => {
      try {
        const userData = userDataOf(config.cluster, pool, offering);
        const bytes = Buffer.byteLength(userData);
        largest = Math.max(largest, bytes);
        // Plain Talos YAML still has compression to fall back on.
        const canShrink = pool.talos.machineConfig.isTalos && userData.includes("\n");
        if (canShrink || bytes < NEARLY_FULL * MAX_USER_DATA_BYTES) return [];
        return warning(`${pool.name}: its user data takes ${sizeOf(bytes)}`, SHRINK);
      } catch (error) {
        return failure(`${pool.name}: ${messageOf(error)}`, SHRINK);
      }
    }),
  );
  return orOk(problems, `The largest user data takes ${sizeOf(largest)}`);
}

function sizeOf(bytes: number): string {
  return `${bytes} of ${MAX_USER_DATA_BYTES} bytes`;
}
