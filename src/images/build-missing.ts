import type { Config } from "../config/model.js";
import { ownerLabels } from "../fleet/server-labels.js";
import type { Image } from "../hetzner/resources.js";
import { sleep } from "../runtime/clock.js";
import { messageOf } from "../runtime/log.js";
import { needsNamedImages } from "../talos/snapshots.js";
import { SECOND } from "../units/duration.js";
import { builderName, buildImage } from "./build.js";
import type { Imager } from "./imager.js";
import { removeLeftovers, type Workplace } from "./leftovers.js";
import { describeOrder, snapshotOrdersOf } from "./orders.js";

const RECOUNT_EVERY_MS = 15 * SECOND;

interface BuildJob extends Workplace {
  config: Config;
  imager: Imager;
  signal: AbortSignal;
  /** How long to wait for a free slot under serverLimit. */
  waitMs: number;
  random: () => number;
  say: (message: string) => void;
}

interface BuildResult {
  built: { id: number; description: string; pools: readonly string[] }[];
  problems: string[];
}

/** Builds what the pools lack, one snapshot at a time, and stops at the first build that fails. */
export async function buildMissing(job: BuildJob): Promise<BuildResult> {
  const { hetzner, config, say } = job;
  for (const leftover of await removeLeftovers(job)) say(`Removed ${leftover}, left by a build`);

  const named = config.pools.some(({ talos }) => needsNamedImages(talos));
  const serverTypes = await hetzner.listServerTypes();
  const images = await hetzner.listImages(named ? ["snapshot", "system", "app"] : ["snapshot"]);
  const result: BuildResult = { built: [], problems: [] };
  const project = { serverTypes, images, ownerLabels: ownerLabels(job.owner) };
  const done = new Set<string>();
  for (;;) {
    // Planned anew each time, since one snapshot can serve pools that select it differently.
    const { orders, problems } = snapshotOrdersOf(config.pools, project);
    const [order] = orders;
    if (!order) {
      return { ...result, problems: [...result.problems, ...problems.map((it) => it.message)] };
    }
    const description = describeOrder(order);
    if (done.has(order.key)) {
      result.problems.push(
        `${description} was built, but ${order.pools.join(", ")} cannot boot it`,
      );
      return result;
    }
    done.add(order.key);
    say(`Building ${description}, for ${order.pools.join(", ")}`);
    let image: Image;
    try {
      await awaitSlot(job, job.waitMs);
      image = await buildImage({
        ...job,
        order,
        serverTypes,
        name: builderName(job.owner, job.random),
        checkRoom: () => awaitSlot(job, 0),
        onStep: (step) => say(`  ${step}`),
        onLeftover: (problem) => result.problems.push(`${problem}; run snapshot build again`),
      });
    } catch (error) {
      result.problems.unshift(`The build of ${description} failed: ${messageOf(error)}`);
      return result;
    }
    images.push(image);
    result.built.push({ id: image.id, description, pools: order.pools });
  }
}

async function awaitSlot(job: BuildJob, waitMs: number): Promise<void> {
  const { hetzner, config, clock, signal, say } = job;
  const { serverLimit } = config.limits;
  if (serverLimit === undefined) return;
  const deadline = clock.now() + waitMs;
  for (let round = 0; ; round++) {
    const count = (await hetzner.listServers()).length;
    if (count < serverLimit) return;
    const reason = `limits.serverLimit is ${serverLimit}, with ${count} in use; raise it or remove a server`;
    if (clock.now() >= deadline) throw new Error(`there is no slot for the builder: ${reason}`);
    if (round === 0) say(`  waiting for a free slot: ${reason}`);
    await sleep(clock, RECOUNT_EVERY_MS, signal);
  }
}
