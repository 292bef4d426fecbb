import { allowSuccessor } from "../fleet/budget.js";
import { LATE_CREATE_MS } from "../fleet/create-server.js";
import type { Fleet } from "../fleet/fleet.js";
import type { Member, NodeMember } from "../fleet/member.js";
import type { DisruptionBudget } from "../kubernetes/cluster.js";
import type { Node } from "../model/node.js";
import { sleep } from "../runtime/clock.js";
import { messageOf } from "../runtime/log.js";
import { nodeRef } from "../state/event-recorder.js";
import { formatDuration, SECOND } from "../units/duration.js";
import { changeTo, progressOf, recycleFor, type Progress } from "./command.js";
import { drainOnce, type DrainObstacle } from "./drain.js";
import type { Wait } from "./method.js";
import { lastStep, type Action, type Decision, type Disruption, type Plan } from "./planner.js";
import { reinstall } from "./reinstall.js";
import { planStart } from "./start.js";

/** Each costs a list of pods, and a large pool may be blocked for days. */
const STARTS_TRIED_PER_PASS = 25;
/** A pod can still be bound just after the cordon, and a StatefulSet's successor takes a moment. */
const QUIET_MS = 4 * SECOND;

type ActionOf<Kind> = Action & { kind: Kind };

/**
 * Carries out the planner's actions. Each is short and safe to repeat after a restart, and is taken
 * only if a plan made at that very moment still asks for it.
 */
export class Queue {
  /** By server, what its last action found, oldest first. */
  readonly #results = new Map<string, { kind: Action["kind"]; wait: Wait }>();
  /** By server, since when its drain has found nothing to wait for. */
  readonly #clearSince = new Map<string, number>();
  /** By server: the rebuilds that run in the background, or that rest after an error. */
  readonly #rebuilds = new Map<string, Wait | undefined>();
  #budgets: DisruptionBudget[] | undefined;

  constructor(
    private readonly fleet: Fleet,
    private readonly freshPlan: () => Plan | undefined,
    private readonly hurry: () => void,
  ) {}

  async run(): Promise<void> {
    for (const [name, { action }] of this.freshPlan()?.decisions ?? []) {
      if (action && action.kind !== "start") await this.#try(name, action.kind);
    }
    this.#budgets = undefined;
    // Those never tried come first, in their order of going, and then those tried longest ago.
    const names = [...(this.freshPlan()?.decisions.keys() ?? [])];
    const queue = [...names.filter((name) => !this.#results.has(name)), ...this.#results.keys()];
    const open = queue.filter((name) => this.#confirm(name, "start"));
    for (const name of open.slice(0, STARTS_TRIED_PER_PASS)) {
      if (!(await this.#try(name, "start"))) break;
    }
  }

  /** The plan's decisions, with what only their actions could find out. */
  withResults({ decisions }: Plan): Decision[] {
    for (const [name, { kind }] of this.#results) {
      if (decisions.get(name)?.action?.kind === kind) continue;
      this.#results.delete(name);
      this.#clearSince.delete(name);
    }
    return [...decisions].map(([name, decision]) => {
      const wait = this.#results.get(name)?.wait;
      return wait ? { ...decision, temporary: false, ...wait } : decision;
    });
  }

  /** The server's action as of now, if it is still of this kind. */
  #confirm<Kind extends Action["kind"]>(name: string, kind: Kind): ActionOf<Kind> | undefined {
    const action = this.freshPlan()?.decisions.get(name)?.action;
    return action?.kind === kind ? (action as ActionOf<Kind>) : undefined;
  }

  /** One node's trouble must not stop the others, or leave them cordoned. */
  async #try(name: string, kind: Action["kind"]): Promise<Wait | void> {
    const { log } = this.fleet.context;
    const action = this.#confirm(name, kind);
    const wait = await (action && this.#act(name, action))?.catch((error: unknown): Wait => {
      const message = messageOf(error);
      const level = this.#results.get(name)?.wait.message === message ? "debug" : "warn";
      log[level]({ server: name, action: kind, error: message }, "recycling failed");
      return { message };
    });
    this.#results.delete(name);
    if (wait) this.#results.set(name, { kind, wait });
    return wait;
  }

  async #act(name: string, action: Action): Promise<Wait | void> {
    const { fleet } = this;
    switch (action.kind) {
      case "start":
        return this.#start(name, action.member.node);
      case "launch":
        return fleet.autoscalerLoop.betweenLoops(() => {
          for (let it; (it = this.#confirm(name, "launch"));) {
            fleet.order(it.group.id, 1, { replaces: it.replaces });
          }
        });
      case "store":
        await this.#store(action.member, action.progress);
        return;
      case "steer":
        if (await fleet.context.cluster.changeNode(action.node, { taints: action.taints }))
          this.hurry();
        return;
      case "drain":
        return this.#drain(action);
      case "delete":
        return this.#delete(action.candidate);
      case "rebuild":
        return this.#rebuild(action.member, action.why);
      case "relabel":
        return fleet.relabel(action.instance, action.change);
    }
  }

  async #start(name: string, node: Node): Promise<Wait | void> {
    const { cluster } = this.fleet.context;
    const budgets = (this.#budgets ??= await cluster.disruptionBudgets());
    const pods = await cluster.podsOn(node.name);
    const [plan, action] = [this.freshPlan(), this.#confirm(name, "start")];
    const start = plan && action && planStart(action, { pods, budgets }, plan);
    if (!start || "message" in start) return start;
    const { members, progress } = start;
    const { replacements, why } = progress.command;
    // Should a write fail, the command does not stand, and the next pass undoes the others.
    for (const member of members) if (!(await this.#store(member, progress))) return;
    const how = replacements.length > 0 ? "Replacing" : "Draining";
    for (const it of members) this.#tell(it, "Recycling", `${how} ${it.node.name}, because ${why}`);
  }

  async #drain({ member, progress, candidate }: ActionOf<"drain">): Promise<Wait | void> {
    const { context } = this.fleet;
    const { node, instance } = member;
    const { method } = candidate;
    const now = context.clock.now();
    const clearSince = this.#clearSince.get(instance.name) ?? now;
    const { rehearsed } = this.freshPlan()?.savings ?? {};
    const last = now - clearSince >= QUIET_MS;
    const options = { cordonedAt: progress.since, last, method, rehearsed };
    // A request that keeps failing has to time out too, or the node would stay cordoned.
    const failed = (error: unknown): DrainObstacle => ({ message: messageOf(error) });
    const found = await drainOnce(context, node, options).catch(failed);
    if (!found) {
      this.#clearSince.set(instance.name, clearSince);
      // A Node that has changed meanwhile may have been open to pods.
      const fresh = this.#confirm(instance.name, "drain");
      if (last && fresh?.member.node === node) {
        const { action } = lastStep(fresh.candidate, progress.command?.rebuild);
        return this.#act(instance.name, action);
      }
      return { message: "it is empty", temporary: true };
    }
    this.#clearSince.delete(instance.name);
    const { message, kind } = found;
    const awaitsJobs = kind === "job" || undefined;
    const { drainTimeoutMs } = recycleFor(this.fleet.snapshot(), member);
    const overdue = !awaitsJobs && now - progress.since >= drainTimeoutMs;
    if (awaitsJobs !== progress.awaitsJobs) {
      await this.#store(member, { ...progress, awaitsJobs, since: now });
    } else if (overdue || kind === "final") {
      const after = overdue ? ` after ${formatDuration(drainTimeoutMs)}` : "";
      const obstacle = `its drain was given up${after}: ${message}`;
      const blocked: Progress = { ...progress, step: "blocked", since: now, obstacle };
      if ((await this.#store(member, blocked)) && method.optional)
        this.#tell(member, "RecyclingStopped", `${node.name} stays, since ${obstacle}`);
    }
    return { message, temporary: true };
  }

  #rebuild(member: Member, why: string | undefined): Wait | undefined {
    const { clock, signal } = this.fleet.context;
    const { name } = member.instance;
    if (this.#rebuilds.has(name)) return this.#rebuilds.get(name);
    // The last error stands during a retry, or the status would lose and regain it every minute.
    const last = this.#results.get(name);
    const wait = last?.kind === "rebuild" ? last.wait : undefined;
    this.#rebuilds.set(name, wait);
    if (why) this.#tell(member, "Recycled", `Rebuilding ${name}, because ${why}`);
    void reinstall(this.fleet, name)
      .catch((error: unknown) => {
        this.#rebuilds.set(name, { message: `its rebuild is held up: ${messageOf(error)}` });
        // Until then a request that got no answer may still land.
        return sleep(clock, LATE_CREATE_MS, signal).catch(() => undefined);
      })
      .finally(() => this.#rebuilds.delete(name));
    return wait;
  }

  /** For a drained node, or a server that has none. */
  #delete({ member, why, method: { failureCode: code, keepsSize } }: Disruption): void {
    const { instance, node } = member;
    const how = { drained: node !== undefined };
    if (code)
      return this.fleet.abandon(instance, { code, message: why, outOfResources: false }, how);
    if (keepsSize) allowSuccessor(this.fleet.context.store, this.fleet.snapshot(), instance);
    this.fleet.remove(instance, how);
    this.#tell(member, "Recycled", `Deleting ${instance.name}, because ${why}`);
  }

  /** False if the Node has changed meanwhile. The next pass then decides afresh. */
  async #store(member: NodeMember, progress: Progress | undefined): Promise<boolean> {
    const { node, instance } = member;
    this.#clearSince.delete(instance.name);
    if (!(await this.fleet.context.cluster.changeNode(node, changeTo(node, progress))))
      return false;
    if (!progress) this.#tell(member, "RecyclingStopped", `${node.name} stays, for now`);
    // Only a step forward hurries the next pass, so starting and giving up cannot spin.
    else if (progress.step !== progressOf(node)?.step) this.hurry();
    return true;
  }

  #tell({ instance: { pool }, node }: Member, reason: string, message: string): void {
    this.fleet.context.recorder.record({ reason, message, pool, subject: node && nodeRef(node) });
  }
}
