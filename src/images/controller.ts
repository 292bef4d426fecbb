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
import type { StateKey } from "../state/store.js";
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

const attemptsSchema = z.object({
  count: z.number(),
  notBefore: z.number(),
  error: z.string().optional(),
});
type Attempts = z.infer<typeof attemptsSchema>;

/**
 * By order, the recent builds. Each is stored first, so that a crash counts too. So does a success,
 * or a snapshot that something keeps deleting would be paid for again and again.
 */
const ATTEMPTS: StateKey<Record<string, Attempts>> = {
  key: "snapshot-builds.v1",
  schema: z.record(z.string(), attemptsSchema),
  empty: {},
};

const problemSchema = z.object({
  reason: z.string(),
  pool: z.string().optional(),
  message: z.string(),
});
type Problem = z.infer<typeof problemSchema>;

/** Why missing snapshots are not on their way: a build has failed or cannot start. */
export const BUILD_PROBLEMS: StateKey<Problem[]> = {
  key: "snapshot-problems.v1",
  schema: z.array(problemSchema),
  empty: [],
};

/** Builds the missing snapshots of pools with `talos.buildSnapshots`, one at a time. */
export class ImageBuilder {
  readonly #stopped = new AbortController();
  #building: Promise<void> | undefined;
  #underWay: Event | undefined;

  constructor(
    private readonly fleet: Fleet,
    private readonly imager: Imager,
  ) {
    const pass = (): Promise<void> => this.#pass();
    startLoop(fleet.context, { name: "building snapshots", intervalMs: 30 * SECOND, pass });
    // The edit may be the cure, and an old failure must not go on blocking the rollout.
    const forget = (): void => this.#publish([], this.#underWay);
    during(fleet.context, fleet.context.config.onChange(forget));
  }

  #publish(problems: Problem[], underWay?: Event): void {
    const { store, recorder } = this.fleet.context;
    this.#underWay = underWay;
    store.set(BUILD_PROBLEMS, problems);
    const warnings = problems.map((it): Event => ({ ...it, warning: true }));
    recorder.setConditions("snapshots", warnings.concat(underWay ?? []));
  }

  /** Gives a running build a moment to remove its builder. What stays goes at the next start. */
  stop(): Promise<void> {
    this.#stopped.abort(new Error("the provider was stopped"));
    return new Promise((resolve) => {
      const cancel = this.fleet.context.clock.after(LONGEST_GOODBYE_MS, resolve);
      void Promise.allSettled([this.#building]).then(() => resolve(cancel()));
    });
  }

  async #pass(): Promise<void> {
    const { fleet } = this;
    const { store, clock } = fleet.context;
    if (fleet.snapshot().standstill) return this.#publish([]);
    if (!fleet.offerings.upToDate) return;
    await this.#sweep().catch((error: unknown) => {
      const message = `What a snapshot build left cannot be removed: ${messageOf(error)}`;
      this.#publish([{ reason: "BuilderLeft", message }]);
      throw error;
    });

    const { orders, problems } = this.#ordersGiven(fleet.offerings.catalog.images);
    const attempts = store.get(ATTEMPTS);
    const conditions = problems.map((it): Event => ({ ...it, reason: "SnapshotUnbuildable" }));
    const due: SnapshotOrder[] = [];
    for (const order of orders) {
      const last = attempts[order.key];
      if (!last || last.notBefore <= clock.now()) due.push(order);
      else if (last.error !== undefined) conditions.push(pauseOf(order, last));
    }
    const [next] = due;
    if (!next) return this.#publish(conditions);
    await this.#buildIfRoom(next, conditions);
  }

  #ordersGiven(images: readonly Image[]): Orders {
    const pools = this.fleet.snapshot().config.pools.filter(({ talos }) => talos.buildSnapshots);
    const { offerings, context } = this.fleet;
    const project = { ...offerings.catalog, images, ownerLabels: ownerLabels(context.owner) };
    return snapshotOrdersOf(pools, project);
  }

  /** The fleet's own lists raise the suspicion, so a quiet pass costs no request. */
  async #sweep(): Promise<void> {
    const { context, offerings, inventory } = this.fleet;
    const { servers } = this.fleet.snapshot().neighbours;
    const left = leftoversIn({ ...offerings.catalog, servers }, context.owner);
    if (left.servers.length + left.sshKeys.length + left.images.length === 0) return;
    const removed = await removeLeftovers(context);
    if (removed.length > 0) {
      const message = `Removed what a snapshot build left: ${removed.join(", ")}`;
      context.recorder.record({ reason: "BuilderRemoved", message });
    }
    offerings.refresh();
    await inventory.refresh(0);
  }

  async #buildIfRoom(order: SnapshotOrder, problems: Problem[]): Promise<void> {
    const { fleet } = this;
    const { hetzner, owner, random } = fleet.context;
    const name = builderName(owner, random);
    const about = { pool: order.pools[0] };
    let release = (): void => {};
    const reserve = (): void => {
      release();
      release = fleet.reserveSlot(name);
    };
    try {
      await fleet.autoscalerLoop.betweenLoops(reserve);
      // The catalog is minutes old, and someone else may have made the snapshot since.
      const { orders } = this.#ordersGiven(await hetzner.listImages(["snapshot"]));
      if (orders.some(({ key }) => key === order.key) && !this.#stopped.signal.aborted) {
        const message = `Building a snapshot of ${describeOrder(order)} on server ${name}`;
        this.#publish(problems, { ...about, reason: "SnapshotBuilding", message });
        await (this.#building = this.#build(order, name, reserve));
        this.#publish(problems);
        await fleet.inventory.refresh(0);
      }
      fleet.offerings.refresh();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const message = `The build of ${describeOrder(order)} waits for a free slot: ${error.message}`;
      this.#publish([...problems, { ...about, reason: "SnapshotWaiting", message }]);
    } finally {
      release();
    }
  }

  async #build(order: SnapshotOrder, name: string, reserve: () => void): Promise<void> {
    const { context, offerings, inventory } = this.fleet;
    const { store, recorder, clock, log } = context;
    const recent = Object.fromEntries(
      Object.entries(store.get(ATTEMPTS)).filter(
        ([, { notBefore }]) => clock.now() - notBefore < FORGET_AFTER_MS,
      ),
    );
    const count = (recent[order.key]?.count ?? 0) + 1;
    const pauseMs = backoffMs(count, FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
    const pause = (error?: string): void => {
      const attempts = { count, notBefore: clock.now() + pauseMs, error };
      store.set(ATTEMPTS, { ...recent, [order.key]: attempts });
    };
    pause("it was interrupted");
    await store.save();
    try {
      const image = await buildImage({
        ...context,
        order,
        name,
        imager: this.imager,
        serverTypes: offerings.catalog.serverTypes,
        signal: AbortSignal.any([context.signal, this.#stopped.signal]),
        // Since the slot was reserved, the limit may have fallen or a neighbour come.
        checkRoom: () => inventory.refresh(RECENT_LIST_MS).then(reserve),
        onStep: (step) => log.info({ builder: name }, step),
        onLeftover: (problem) => log.warn({ builder: name }, problem),
      });
      pause();
      const message = `Built snapshot ${image.id}: ${describeOrder(order)}`;
      recorder.record({ reason: "SnapshotBuilt", message, pool: order.pools[0] });
    } catch (error) {
      pause(messageOf(error));
    }
  }
}

function pauseOf(order: SnapshotOrder, { notBefore, error }: Attempts): Event {
  const message =
    `The build of ${describeOrder(order)} failed, and is tried again at ` +
    `${new Date(notBefore).toISOString()}: ${error}`;
  return { reason: "SnapshotBuildFailed", message, pool: order.pools[0] };
}
