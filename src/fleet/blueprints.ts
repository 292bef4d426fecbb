import { z } from "zod";
import type { Config } from "../config/model.js";
import type { Resources } from "../placement/node.js";
import { MINUTE, SECOND } from "../runtime/clock.js";
import { messageOf } from "../runtime/log.js";
import { startLoop, type Loop } from "../runtime/loop.js";
import { blueprintsOf, type Blueprint } from "./blueprint.js";
import { loadCatalog, type Catalog } from "./catalog.js";
import { entryOf, type Note } from "./notes.js";
import { during, type Term } from "./term.js";

const REFRESH_MS = 15 * MINUTE;
/** Someone may be creating the missing snapshot or firewall right now. */
const REFRESH_WHILE_UNRESOLVED_MS = 2 * MINUTE;

/** What real nodes have reported, by server type. */
export const CAPACITIES: Note<Record<string, Resources>> = {
  key: "capacities.v1",
  schema: z.record(
    z.string(),
    z.object({ millicores: z.number(), memoryBytes: z.number(), storageBytes: z.number() }),
  ),
  empty: {},
};

/** The last good image's id, by `<pool>/<architecture>`. */
const IMAGES: Note<Record<string, number>> = {
  key: "images.v1",
  schema: z.record(z.string(), z.number()),
  empty: {},
};

/** Keeps the catalog fresh, and the pools' blueprints in step with it and with the config. */
export class Blueprints {
  requiredTags: ReadonlySet<string> = new Set();
  onRefresh: (() => void) | undefined;
  #read: { catalog: Catalog; config: Config; at: number; whole: boolean };
  #drawn: { inputs: unknown[]; blueprints: readonly Blueprint[] } | undefined;
  #wanted = false;
  readonly #loop: Loop;

  private constructor(
    private readonly term: Term,
    first: { catalog: Catalog; config: Config },
  ) {
    this.#read = { ...first, at: term.clock.now(), whole: true };
    const pass = (): Promise<void> => this.#refreshIfDue();
    this.#loop = startLoop(term, { name: "reading the catalog", intervalMs: 30 * SECOND, pass });
    during(
      term,
      term.config.onChange(() => this.#loop.wake()),
    );
  }

  static async load(term: Term): Promise<Blueprints> {
    const config = term.config.current;
    const catalog = await loadCatalog(term.hetzner, config);
    return new Blueprints(term, { catalog, config });
  }

  get catalog(): Catalog {
    return this.#read.catalog;
  }

  get readAt(): number {
    return this.#read.at;
  }

  /** False just after a reload, when the config may name things that the catalog has not seen. */
  get upToDate(): boolean {
    return this.#read.config === this.term.config.current;
  }

  /** The same array until one of its inputs changes. */
  get current(): readonly Blueprint[] {
    const { config, notes } = this.term;
    const inputs = [config.current, this.catalog, notes.get(CAPACITIES), this.requiredTags];
    if (!this.#drawn?.inputs.every((input, index) => input === inputs[index])) {
      this.#drawn = { inputs, blueprints: this.#draw() };
    }
    return this.#drawn.blueprints;
  }

  /** For when the project is known to have changed. */
  refresh(): void {
    this.#wanted = true;
    this.#loop.wake();
  }

  #draw(): Blueprint[] {
    const { config, notes, clock } = this.term;
    const blueprints = blueprintsOf({
      config: config.current,
      catalog: this.catalog,
      now: clock.now(),
      requiredTags: this.requiredTags,
      capacityOf: (serverType) => entryOf(notes.get(CAPACITIES), serverType),
      lastImageOf: (pool, architecture) => notes.get(IMAGES)[`${pool}/${architecture}`],
    });
    const images = blueprints.flatMap(({ pool, recipe }) =>
      recipe ? [[`${pool}/${recipe.type.architecture}`, recipe.image.id] as const] : [],
    );
    notes.set(IMAGES, { ...notes.get(IMAGES), ...Object.fromEntries(images) });
    return blueprints;
  }

  async #refreshIfDue(): Promise<void> {
    const { hetzner, clock, log } = this.term;
    const resolved = this.#read.whole && this.current.every((b) => !b.missingSnapshot && b.recipe);
    const maxAgeMs = resolved ? REFRESH_MS : REFRESH_WHILE_UNRESOLVED_MS;
    if (!this.#wanted && this.upToDate && clock.now() - this.#read.at < maxAgeMs) return;
    this.#wanted = false;
    const config = this.term.config.current;
    const errors: unknown[] = [];
    const onError = (error: unknown): void => void errors.push(error);
    const catalog = await loadCatalog(hetzner, config, { catalog: this.catalog, onError });
    const whole = errors.length === 0;
    if (!whole) log.warn({ error: messageOf(errors[0]) }, "keeping part of the last catalog");
    this.#read = { catalog, config, at: clock.now(), whole };
    this.onRefresh?.();
  }
}
