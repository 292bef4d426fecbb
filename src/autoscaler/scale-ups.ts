import type { Fleet } from "../fleet/fleet.js";
import { isStaying, JOINED_ANNOTATION } from "../fleet/member.js";
import {
  groupOfInstance,
  groupsOfPool,
  nodesBySite,
  type Group,
  type Snapshot,
} from "../fleet/snapshot.js";
import { allowancesOf, startingIn } from "../fleet/supply.js";
import type { Workloads } from "../kubernetes/workloads.js";
import type { Node } from "../model/node.js";
import { awaitsNode, type Pod } from "../model/pod.js";
import { awaitsOthers } from "../nodes/opening.js";
import { startLoop } from "../runtime/loop.js";
import { alikePods } from "../scheduling/batches.js";
import { cheapestPlan } from "../scheduling/cheapest-plan.js";
import { decideScaleUp, type ScaleUpRequest } from "../scheduling/scale-up.js";
import { shortList } from "../scheduling/short-list.js";
import type { AnyPod } from "../scheduling/topology.js";
import { during } from "../state/leader-context.js";
import { MINUTE, SECOND } from "../units/duration.js";
import type { Steps } from "../units/steps.js";
import { withRoomForExpected } from "./expected.js";
import type { Choice, ExpanderOption } from "./provider.js";
import { requestOf, type Cluster } from "./request.js";

/** CA 1.31 to 1.36 buys nothing for pods younger than this, so the short list is ready by then. */
const READ_EVERY_MS = 2 * SECOND;
/** The scheduler tries a Pending pod again within this time of a new node. */
const FRESH_MS = 10 * SECOND;
/** How long a new Node's other taints, such as a network plugin's, are taken to be temporary. */
const SETTLING_MS = 2 * MINUTE;
/** A refusal that comes later than this is no answer to the last plan. */
const PLAN_LIFE_MS = MINUTE;
const REST_MS = 5 * SECOND;

/** What pools that choose their types have to remember from one of CA's calls to the next. */
export class ScaleUps {
  /** `pods` has one Pending pod of each kind. */
  #waiting: { workloads: Workloads; pods: AnyPod[] } | undefined;
  /** The short list of each pool, for as long as the same groups have room and the same pods wait. */
  readonly #shortLists = new Map<string, { from: string; ids: ReadonlySet<string> }>();
  /** What the expander has planned for CA's current loop. */
  #planned: Choice | "nothing" | undefined;
  /** A stand-in has been ordered since that plan was begun, for the same pods. */
  #isOvertaken = false;
  /** No room is shown until then, or CA 1.31 would begin loop after loop for scale-ups that add nothing. */
  #restUntil = 0;
  /** The Pending pods that CA has sent in any loop, by uid. */
  #asked: ReadonlySet<string> = new Set();
  #lastPlan: { at: number; pool: string; request: ScaleUpRequest } | undefined;

  constructor(private readonly fleet: Fleet) {
    const { context } = fleet;
    const idle = { intervalMs: 10 * MINUTE, gapMs: READ_EVERY_MS };
    const reading = startLoop(context, {
      name: "reading the Pending pods",
      ...idle,
      pass: async () => {
        if (await this.#read()) reading.wake();
      },
    });
    during(context, context.config.onChange(reading.wake));
    const pass = async (): Promise<void> => this.#afterRefusals();
    const refusals = startLoop(context, { name: "trying other types", ...idle, gapMs: 100, pass });
    fleet.onChange(() => this.#isNeeded() && refusals.wake());
  }

  loopBegins(): void {
    this.#planned = undefined;
    // So that we know of every pod that CA does. The loop above reports a failure.
    if (this.#isNeeded()) this.#read().catch(() => {});
    this.#afterRefusals();
  }

  /** A group that is not on its pool's short list shows no room. */
  shownGroups(): Group[] {
    const snapshot = this.fleet.snapshot();
    return [...snapshot.groupsByPool].flatMap(([pool, groups]) => {
      const listed = snapshot.pools.get(pool)?.choosesType && this.#shortListOf(snapshot, pool);
      return groups.map((group) => {
        const { id, targetSize, minSize } = group;
        if (!listed || (listed.has(id) && snapshot.at >= this.#restUntil)) return group;
        return { ...group, minSize: Math.min(minSize, targetSize), maxSize: targetSize };
      });
    });
  }

  *choose(options: readonly ExpanderOption[]): Steps<Choice | undefined> {
    this.#isOvertaken = false;
    const snapshot = this.fleet.snapshot();
    const workloads = this.#waiting?.workloads;
    const at = this.fleet.autoscalerLoop.lastCalledAt ?? snapshot.at;
    const request = yield* requestOf(options, {
      groups: snapshot.groups,
      expander: {
        chain: snapshot.config.expander,
        nodesBySite: nodesBySite(snapshot),
        random: this.fleet.context.random,
      },
      allowances: allowancesOf(snapshot),
      cluster: workloads && { ...clusterOf(snapshot), workloads, asked: this.#asked, at },
    });
    this.#asked = request.asked ?? new Set();
    const needed = yield* decideScaleUp(request);
    const scaleUp =
      needed && (yield* withRoomForExpected(needed, request, snapshot, workloads?.pods ?? []));
    this.#planned = "nothing";
    if (!scaleUp) return undefined;
    const { group, nodeCount, reason, plannedFrom } = scaleUp;
    const choice = { id: group.id, nodeCount, reason };
    this.#planned = plannedFrom && choice;
    if (nodeCount > 0)
      this.#lastPlan = plannedFrom && { at: snapshot.at, pool: group.pool, request };
    return choice;
  }

  /** How many new servers of the group the plan wants, if one has chosen it in this loop. */
  takePlanned(groupId: string): number | undefined {
    const planned = this.#planned;
    this.#planned = undefined;
    if (planned !== "nothing") {
      if (planned?.id !== groupId) return undefined;
      return this.#isOvertaken ? 0 : planned.nodeCount;
    }
    // CA 1.31 takes an empty reply for no answer, and lets its next expander choose.
    const { groups, at } = this.fleet.snapshot();
    if (!groups.get(groupId)?.choosesType) return undefined;
    this.#restUntil = at + REST_MS;
    return 0;
  }

  #isNeeded(): boolean {
    return this.fleet.context.config.current.pools.some(({ choosesType }) => choosesType);
  }

  /** False if no pool needs the pods. */
  async #read(): Promise<boolean> {
    const { workloads: cache, recorder } = this.fleet.context;
    const workloads = this.#isNeeded() ? await cache.read() : undefined;
    const forbidden = typeof workloads === "string" && workloads.includes("permission");
    const message = `Pools with serverTypes or locations may buy more than they need, because ${forbidden && workloads}`;
    recorder.setConditions(
      "scale-ups",
      forbidden ? [{ reason: "CannotPlan", message, warning: true }] : [],
    );
    if (workloads === this.#waiting?.workloads) return workloads !== undefined;
    const waiting =
      typeof workloads === "object"
        ? { workloads, pods: alikePods(workloads.pods.filter(awaitsNode)).map(([pod]) => pod) }
        : undefined;
    this.#waiting = waiting;
    this.#shortLists.clear();
    return workloads !== undefined;
  }

  #shortListOf(snapshot: Snapshot, pool: string): ReadonlySet<string> {
    const { expander, autoscaler } = snapshot.config;
    const open = groupsOfPool(snapshot, pool).filter(({ room }) => room.count > 0);
    const sites = expander.includes("Spread") ? nodesBySite(snapshot) : undefined;
    const from = JSON.stringify([
      open.map(({ id, price }) => `${id} ${price?.monthly}`),
      [...(sites ?? [])],
    ]);
    const known = this.#shortLists.get(pool);
    if (known?.from === from) return known.ids;
    // Pods that we cannot see, such as those of a capacity buffer, may need any group.
    const waiting = autoscaler.capacityBuffers ? undefined : this.#waiting;
    const shown = waiting
      ? shortList(open, {
          pods: waiting.pods,
          daemons: waiting.workloads.daemons,
          nodesBySite: sites,
        })
      : open;
    const ids = new Set([...shown].map(({ id }) => id));
    this.#shortLists.set(pool, { from, ids });
    return ids;
  }

  /**
   * CA 1.31 to 1.36 would take a loop and a back-off for each type that is sold out. So it is not told
   * of such a refusal, and a type of the next plan is ordered at once, until Hetzner accepts one. It
   * is ordered whole, since CA offers no empty group that has grown unasked.
   */
  #afterRefusals(): void {
    const { fleet } = this;
    if (!this.#isNeeded()) return;
    const { failures, groups } = fleet.snapshot();
    const refused = failures.filter(({ groupId }) => {
      const { choosesType, barrier, members = [] } = groups.get(groupId) ?? {};
      // The rest of its batch is about to fail too.
      return (
        choosesType &&
        barrier?.limit === "stock" &&
        members.every(({ instance }) => instance.server)
      );
    });
    for (const { id } of refused) fleet.dropFailure(id);
    const last = this.#lastPlan;
    if (!last || !refused.some(({ groupId }) => groups.get(groupId)?.pool === last.pool)) return;

    const snapshot = fleet.snapshot();
    // Once the pods run, what was refused is not the plan's, but a saving's or a rollout's.
    const isWanted = (pod: Pod): boolean => awaitsNode(pod) && this.#asked.has(pod.uid);
    if (
      snapshot.at - last.at > PLAN_LIFE_MS ||
      this.#waiting?.workloads.pods.some(isWanted) === false
    )
      return;
    const { simulator, batches } = last.request;
    const supply = {
      groups: groupsOfPool(snapshot, last.pool),
      allowances: allowancesOf(snapshot),
      upcoming: startingIn(snapshot, last.at),
    };
    const { purchases } = simulator.trial(() => cheapestPlan(simulator, batches, supply));
    const [group, count = 0] = [...purchases].toSorted(([, a], [, b]) => a - b).at(-1) ?? [];
    if (!group) return;
    fleet.order(group.id, count);
    this.#isOvertaken = true;
    const message = `Adding ${count} to ${group.id} in place of a type that is sold out`;
    fleet.context.recorder.record({ reason: "ScaleUp", message, pool: group.pool });
  }
}

function clusterOf(snapshot: Snapshot): Pick<Cluster, "nodes" | "fresh" | "starting"> {
  const nodes: Node[] = [];
  const fresh: Node[] = [];
  for (const node of snapshot.nodes.values()) {
    const member = snapshot.behind(node);
    if (member && !(member.joined && isStaying(member))) continue;
    const template = member && groupOfInstance(snapshot, member.instance)?.template;
    // Node sync may not have dated it yet.
    const ageMs =
      snapshot.at - (Date.parse(node.annotations[JOINED_ANNOTATION] ?? "") || snapshot.at);
    const isFresh = template && ageMs < (awaitsOthers(node, template) ? SETTLING_MS : FRESH_MS);
    nodes.push(isFresh ? { ...node, taints: template.taints } : node);
    if (isFresh) fresh.push(node);
  }
  return { nodes, fresh, starting: startingIn(snapshot) };
}
