import type { Fleet } from "../fleet/fleet.js";
import type { Instance } from "../fleet/instance.js";
import type { Member } from "../fleet/member.js";
import type { Snapshot } from "../fleet/snapshot.js";
import { buildTroubleOf } from "../images/controller.js";
import { CA_DELETING_TAINT } from "../model/names.js";
import { hasTaint } from "../model/node.js";
import { MINUTE } from "../units/duration.js";
import {
  pauseBecause,
  retirementsOf,
  skewHaltOf,
  type Obstacle,
  type Retirement,
} from "./causes.js";
import { unsettledDrains } from "./evicted.js";
import { Situation } from "./situation.js";
import type { Round } from "./starts.js";
import { noticeOversizePools, surplusOf, type Oversize } from "./surplus.js";

/** A server may have been waiting for us all along, so after a restart it gets this much more. */
const LAST_CHANCE_MS = 2 * MINUTE;

/** Finds the servers that have to go, in their order of going. */
export class Survey {
  readonly #startingSince = new WeakMap<Instance, number>();

  constructor(private readonly fleet: Fleet) {}

  async take(paused: boolean): Promise<Round> {
    const { fleet } = this;
    const { context } = fleet;
    const unsettled = await unsettledDrains(context);
    const quiet =
      this.#retirementsIn(fleet.snapshot()).length +
        noticeOversizePools(context, fleet.snapshot()).length ===
      0;
    if (quiet)
      return { situation: new Situation(fleet, new Set()), retirements: new Map(), unsettled };

    const { cluster } = context;
    const [volumes, version] = await Promise.all([cluster.volumeAttachments(), cluster.version()]);
    const situation = new Situation(fleet, new Set(volumes.map(({ nodeName }) => nodeName)));
    const { snapshot, order } = situation;
    const oversize = noticeOversizePools(context, snapshot);
    const surplus = oversize.flatMap((pool) => surplusOf(pool, order));
    const others = this.#retirementsIn(snapshot);
    // A server has one cause, and of several the later one here wins.
    const causes = [...others, ...surplus, ...others.filter(({ cause }) => cause === "unjoined")];
    const retirements = [...new Map(causes.map((it) => [it.member, it])).values()]
      .toSorted((a, b) => order(a.member, b.member))
      .map((it) => ({ ...it, halt: haltOf(it, snapshot, { paused, version, oversize }) }));
    const byName = new Map(retirements.map((it) => [it.member.instance.name, it]));
    return { situation, retirements: byName, unsettled };
  }

  #retirementsIn(snapshot: Snapshot): Retirement[] {
    for (const { instance, joined } of snapshot.members) {
      if (joined) this.#startingSince.delete(instance);
    }
    return retirementsOf({
      snapshot,
      nodes: this.fleet.context.nodes.nodes,
      isOverdue: (member) => this.#isOverdue(member, snapshot),
      buildTroubleOf: (pool) => buildTroubleOf(this.fleet, pool),
    });
  }

  #isOverdue({ instance }: Member, { at, config }: Snapshot): boolean {
    if (instance.phase !== "made" || !instance.server) return false;
    const since = this.#startingSince.get(instance) ?? at;
    this.#startingSince.set(instance, since);
    const { joinTimeoutMs } = config;
    const lastChanceEndsAt = since + Math.min(LAST_CHANCE_MS, joinTimeoutMs);
    return at >= Math.max(instance.server.createdAt + joinTimeoutMs, lastChanceEndsAt);
  }
}

function haltOf(
  { member, cause, halt }: Retirement,
  snapshot: Snapshot,
  { paused, version, oversize }: { paused: boolean; version: string; oversize: Oversize[] },
): Obstacle | undefined {
  if (snapshot.standstill) return { message: snapshot.standstill.reason };
  if (member.node && hasTaint(member.node, CA_DELETING_TAINT)) {
    return { message: "the cluster-autoscaler is removing it", passing: true };
  }
  // A pause must not let a server that will never work run up a bill.
  if (cause === "unjoined") return undefined;
  if (paused) return pauseBecause("recycling is paused; `recycle resume` goes on");
  const { pool } = member.instance;
  const grace = oversize.find((it) => it.pool === pool)?.halt;
  if (grace || cause === "surplus") return grace;
  return halt ?? skewHaltOf(snapshot.pools.get(pool), version);
}
