import { z } from "zod";
import type { Config } from "../config/model.js";
import type { Resources } from "../model/node.js";
import { entryOf } from "../model/stored.js";
import { messageOf } from "../runtime/log.js";
import { startLoop, type Loop } from "../runtime/loop.js";
import { during, type LeaderContext } from "../state/leader-context.js";
import type { StateKey } from "../state/store.js";
import { MINUTE, SECOND } from "../units/duration.js";
import { loadCatalog, type Catalog } from "./catalog.js";
import { resolveOfferings, type Offering } from "./offering.js";

const REFRESH_MS = 15 * MINUTE;
/** Someone may be creating the missing snapshot or firewall right now. */
const REFRESH_WHILE_UNRESOLVED_MS = 2 * MINUTE;

/** What real nodes have reported, by server type. */
export const CAPACITIES: StateKey<Record<string, Resources>> = {
  key: "capacities.v1",
  schema: z.record(
    z.string(),
    z.object({ millicores: z.number(), memoryBytes: z.number(), storageBytes: z.number() }),
  ),
  empty: {},
};

/** The last good image's id, by `<pool>/<architecture>`. */
const IMAGES: StateKey<Record<string, number>> = {
  key: "images.v1",
  schema: z.record(z.string(), z.number()),
  empty: {},
};

/** Keeps the catalog fresh, and the pools' blueprints in step with it and with the config. */
export class Offerings {
  requiredTags: ReadonlySet<string> = new Set();
  onRefresh: (() => void) | undefined;
  #read: { catalog: Catalog; config: Config; at: number; whole: boolean };
  #drawn: { inputs: unknown[]; offerings: readonly Offering[] } | undefined;
  #wanted = false;
  readonly #loop: Loop;

  private constructor(
    private readonly context: LeaderContext,
    first: { catalog: Catalog; config: Config },
  ) {
    this.#read = { ...first, at: context.clock.now(), whole: true };
    const pass = (): Promise<void> => this.#refreshIfDue();
    this.#loop = startLoop(context, { name: "reading the catalog", intervalMs: 30 * SECOND, pass });
    during(
      context,
      context.config.onChange(() => this.#loop.wake()),
    );
  }

  static async load(context: LeaderContext): Promise<Offerings> {
    const config = context.config.current;
    const catalog = await loadCatalog(context.hetzner, config);
    return new Offerings(context, { catalog, config });
  }

  get catalog(): Catalog {
    return this.#read.catalog;
  }

  get readAt(): number {
    return this.#read.at;
  }

  /** False just after a reload, when the config may name things that the catalog has not seen. */
  get upToDate(): boolean {
    return this.#read.config === this.context.config.current;
  }

  /** The same array until one of its inputs changes. */
  get current(): readonly Offering[] {
    const { config, store } = this.context;
    const inputs = [config.current, this.catalog, store.get(CAPACITIES), this.requiredTags];
    if (!this.#drawn?.inputs.every((input, index) => input === inputs[index])) {
      this.#drawn = { inputs, offerings: this.#draw() };
    }
    return this.#drawn.offerings;
  }

  /** For when the project is known to have changed. */
  refresh(): void {
    this.#wanted = true;
    this.#loop.wake();
  }

  #draw(): Offering[] {
    const { config, store, clock } = this.context;
    const offerings = resolveOfferings({
      config: config.current,
      catalog: this.catalog,
      now: clock.now(),
      requiredTags: this.requiredTags,
      capacityOf: (serverType) => entryOf(store.get(CAPACITIES), serverType),
      lastImageOf: (pool, architecture) => store.get(IMAGES)[`${pool}/${architecture}`],
    });
    const images = offerings.flatMap(({ pool, launchSpec }) =>
      launchSpec ? [[`${pool}/${launchSpec.type.architecture}`, launchSpec.image.id] as const] : [],
    );
    store.set(IMAGES, { ...store.get(IMAGES), ...Object.fromEntries(images) });
    return offerings;
  }

  async #refreshIfDue(): Promise<void> {
    const { hetzner, clock, log } = this.context;
    const resolved =
      this.#read.whole && this.current.every((b) => !b.missingSnapshot && b.launchSpec);
    const maxAgeMs = resolved ? REFRESH_MS : REFRESH_WHILE_UNRESOLVED_MS;
    if (!this.#wanted && this.upToDate && clock.now() - this.#read.at < maxAgeMs) return;
    this.#wanted = false;
    const config = this.context.config.current;
    const errors: unknown[] = [];
    const onError = (error: unknown): void => void errors.push(error);
    const catalog = await loadCatalog(hetzner, config, { catalog: this.catalog, onError });
    const whole = errors.length === 0;
    if (!whole) log.warn({ error: messageOf(errors[0]) }, "keeping part of the last catalog");
    this.#read = { catalog, config, at: clock.now(), whole };
    this.onRefresh?.();
  }
}
