import { z } from "zod";
import type { Fleet } from "../fleet/fleet.js";
import { RECENT_LIST_MS } from "../fleet/inventory.js";
import { ownerLabels } from "../fleet/server-labels.js";
import type { Image } from "../hetzner/resources.js";
import { Refusal } from "../model/refusal.js";
import { messageOf } from "../runtime/log.js";
import { startLoop } from "../runtime/loop.js";
import type { Event } from "../state/event-recorder.js";
import { during } from "../state/leader-context.js";
import { recordKey, stateKey } from "../state/store.js";
import { backoffMs, HOUR, MINUTE, SECOND } from "../units/duration.js";
import { builderName, buildImage } from "./build.js";
import type { Imager } from "./imager.js";
import { leftoversIn, removeLeftovers } from "./leftovers.js";
import { describeOrder, snapshotOrdersOf, type Orders, type SnapshotOrder } from "./orders.js";

const FIRST_PAUSE_MS = 10 * MINUTE;
const LONGEST_PAUSE_MS = 6 * HOUR;
const FORGET_AFTER_MS = 24 * HOUR;
/** Well within the time that Kubernetes gives a pod to stop. */
const LONGEST_GOODBYE_MS = 10 * SECOND;

const builds = z.object({ count: z.number(), notBefore: z.number(), error: z.string().optional() });

/**
 * By order, the recent builds. Each is stored first, so that a crash counts too. So does a success,
 * or a snapshot that something keeps deleting would be paid for again and again.
 */
const BUILDS = recordKey("snapshot-builds.v1", builds);

const problem = z.object({ reason: z.string(), pool: z.string().optional(), message: z.string() });
type Problem = z.infer<typeof problem>;

/** Why missing snapshots are not on their way: a build has failed or cannot start. */
export const BUILD_PROBLEMS = stateKey("snapshot-problems.v1", z.array(problem), []);

/**
 * Builds the missing snapshots of pools with `talos.buildSnapshots`, one at a time. The function that
 * it returns gives a running build a moment to remove its builder. What stays goes at the next start.
 */
export function startImageBuilder(fleet: Fleet, imager: Imager): () => Promise<void> {
  const { context, offerings, inventory } = fleet;
  const { hetzner, owner, store, recorder, clock, log } = context;
  const stopped = new AbortController();
  let building: Promise<void> | undefined;
  let underWay: Event | undefined;

  function publish(problems: Problem[], build?: Event): void {
    underWay = build;
    store.set(BUILD_PROBLEMS, problems);
    const warnings = problems.map((it): Event => ({ ...it, warning: true }));
    recorder.setConditions("snapshots", warnings.concat(build ?? []));
  }

  async function pass(): Promise<void> {
    if (fleet.snapshot().standstill) return publish([]);
    if (!offerings.upToDate) return;
    await sweep().catch((error: unknown) => {
      const message = `What a snapshot build left cannot be removed: ${messageOf(error)}`;
      publish([{ reason: "BuilderLeft", message }]);
      throw error;
    });

    const { orders, problems } = ordersGiven(offerings.catalog.images);
    const conditions = problems.map((it): Event => ({ ...it, reason: "SnapshotUnbuildable" }));
    let next: SnapshotOrder | undefined;
    for (const order of orders) {
      const last = store.get(BUILDS)[order.key];
      if (!last || last.notBefore <= clock.now()) next ??= order;
      else if (last.error !== undefined) conditions.push(pauseOf(order, last));
    }
    return next ? buildIfRoom(next, conditions) : publish(conditions);
  }

  function ordersGiven(images: readonly Image[]): Orders {
    const pools = fleet.snapshot().config.pools.filter(({ talos }) => talos.buildSnapshots);
    return snapshotOrdersOf(pools, {
      ...offerings.catalog,
      images,
      ownerLabels: ownerLabels(owner),
    });
  }

  /** The fleet's own lists raise the suspicion, so a quiet pass costs no request. */
  async function sweep(): Promise<void> {
    const { servers } = fleet.snapshot().neighbours;
    const left = leftoversIn({ ...offerings.catalog, servers }, owner);
    if (left.servers.length + left.sshKeys.length + left.images.length === 0) return;
    const removed = await removeLeftovers(context);
    if (removed.length > 0) {
      const message = `Removed what a snapshot build left: ${removed.join(", ")}`;
      recorder.record({ reason: "BuilderRemoved", message });
    }
    offerings.refresh();
    await inventory.refresh(0);
  }

  async function buildIfRoom(order: SnapshotOrder, problems: Problem[]): Promise<void> {
    const name = builderName(owner, context.random);
    const [pool] = order.pools;
    let release = (): void => {};
    const reserve = (): void => {
      release();
      release = fleet.reserveSlot(name);
    };
    try {
      await fleet.autoscalerLoop.betweenLoops(reserve);
      // The catalog is minutes old, and someone else may have made the snapshot since.
      const { orders } = ordersGiven(await hetzner.listImages(["snapshot"]));
      if (orders.some(({ key }) => key === order.key) && !stopped.signal.aborted) {
        const message = `Building a snapshot of ${describeOrder(order)} on server ${name}`;
        publish(problems, { pool, reason: "SnapshotBuilding", message });
        await (building = build(order, name, reserve));
        publish(problems);
        await inventory.refresh(0);
      }
      offerings.refresh();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const message = `The build of ${describeOrder(order)} waits for a free slot: ${error.message}`;
      publish([...problems, { pool, reason: "SnapshotWaiting", message }]);
    } finally {
      release();
    }
  }

  async function build(order: SnapshotOrder, name: string, reserve: () => void): Promise<void> {
    store.keepEntries(BUILDS, (_, { notBefore }) => clock.now() - notBefore < FORGET_AFTER_MS);
    const count = (store.get(BUILDS)[order.key]?.count ?? 0) + 1;
    const pauseMs = backoffMs(count, FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
    const pause = (error?: string): void =>
      store.setEntry(BUILDS, order.key, { count, notBefore: clock.now() + pauseMs, error });
    pause("it was interrupted");
    await store.save();

    try {
      const image = await buildImage({
        ...context,
        order,
        name,
        imager,
        serverTypes: offerings.catalog.serverTypes,
        signal: AbortSignal.any([context.signal, stopped.signal]),
        // Since the slot was reserved, the limit may have fallen or a neighbour come.
        checkRoom: () => inventory.refresh(RECENT_LIST_MS).then(reserve),
        onStep: (step) => log.info({ builder: name }, step),
        onLeftover: (leftover) => log.warn({ builder: name }, leftover),
      });
      pause();
      const message = `Built snapshot ${image.id}: ${describeOrder(order)}`;
      recorder.record({ reason: "SnapshotBuilt", message, pool: order.pools[0] });
    } catch (error) {
      pause(messageOf(error));
    }
  }

  startLoop(context, { name: "building snapshots", intervalMs: 30 * SECOND, pass });
  // The edit may be the cure, and an old failure must not go on blocking the rollout.
  const forget = (): void => publish([], underWay);
  during(context, context.config.onChange(forget));

  return () => {
    stopped.abort(new Error("the provider was stopped"));
    return new Promise((resolve) => {
      const cancel = clock.after(LONGEST_GOODBYE_MS, resolve);
      void Promise.allSettled([building]).then(() => resolve(cancel()));
    });
  };
}

function pauseOf(order: SnapshotOrder, { notBefore, error }: z.infer<typeof builds>): Event {
  const message =
    `The build of ${describeOrder(order)} failed, and is tried again at ` +
    `${new Date(notBefore).toISOString()}: ${error}`;
  return { reason: "SnapshotBuildFailed", message, pool: order.pools[0] };
}
