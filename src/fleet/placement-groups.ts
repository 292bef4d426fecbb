import type { PlacementGroup } from "../hetzner/resources.js";
import { randomName } from "../model/ids.js";
import { POOL_LABEL } from "../model/names.js";
import { startLoop } from "../runtime/loop.js";
import type { LeaderContext } from "../state/leader-context.js";
import { addCount } from "../units/count.js";
import { MINUTE, SECOND } from "../units/duration.js";
import type { LedgerReader } from "./ledger.js";
import { isOwnedBy, ownerLabels } from "./server-labels.js";

const SERVERS_PER_GROUP = 10;
const LIST_EVERY_MS = 15 * MINUTE;

/** Makes spread placement groups as pools need them, and removes the empty ones. */
export class PlacementGroups {
  #groups: PlacementGroup[] = [];
  #listedAt = -Infinity;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly context: LeaderContext,
    private readonly ledger: LedgerReader,
  ) {}

  /** `mayDelete` is asked before each sweep. */
  start(mayDelete: () => boolean): void {
    const pass = async (): Promise<void> => {
      if (mayDelete()) await this.#inTurn(() => this.#removeEmpty());
    };
    startLoop(this.context, { name: "tidying placement groups", intervalMs: 30 * SECOND, pass });
  }

  /** `take` has to enter the seat in the ledger, so that servers in flight count as members too. */
  seat(pool: string, take: (group: { id: number; name: string }) => void): Promise<void> {
    return this.#inTurn(async () => {
      const taken = this.#seatsTaken();
      const hasSeat = ({ id, labels }: PlacementGroup): boolean =>
        labels[POOL_LABEL] === pool && (taken.get(id) ?? 0) < SERVERS_PER_GROUP;
      const { id, name } = this.#groups.find(hasSeat) ?? (await this.#create(pool));
      take({ id, name });
    });
  }

  /** For when Hetzner has refused a create, perhaps over a group that someone changed. */
  distrust(): void {
    this.#listedAt = -Infinity;
  }

  /** One at a time, or two seats could be the same one, or be in a group that is being removed. */
  #inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.#queue.then(() => this.#listIfDue()).then(work);
    this.#queue = done.catch(() => this.distrust());
    return done;
  }

  async #listIfDue(): Promise<void> {
    const { hetzner, owner, clock } = this.context;
    if (clock.now() - this.#listedAt < LIST_EVERY_MS) return;
    this.#groups = (await hetzner.listPlacementGroups()).filter((it) => isOwnedBy(owner, it));
    this.#listedAt = clock.now();
  }

  #seatsTaken(): Map<number, number> {
    const taken = new Map<number, number>();
    for (const { placementGroup } of [...this.ledger.instances, ...this.ledger.others.values()]) {
      if (placementGroup) addCount(taken, placementGroup.id, 1);
    }
    return taken;
  }

  async #create(pool: string): Promise<PlacementGroup> {
    const { hetzner, owner, random } = this.context;
    const labels = { ...ownerLabels(owner), [POOL_LABEL]: pool };
    const name = randomName(`${owner.cluster}-${pool}`, random);
    const group = await hetzner.createPlacementGroup(name, labels);
    this.#groups.push(group);
    return group;
  }

  async #removeEmpty(): Promise<void> {
    const taken = this.#seatsTaken();
    for (const group of this.#groups.filter(({ id }) => !taken.has(id))) {
      await this.context.hetzner.deletePlacementGroup(group.id);
      this.#groups = this.#groups.filter((other) => other !== group);
    }
  }
}
