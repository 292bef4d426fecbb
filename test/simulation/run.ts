import { askToRecycle } from "../../src/disruption/requests.js";
import { HOUR, MINUTE, SECOND } from "../../src/units/duration.js";
import { budget, create, deployment } from "../support/cluster.js";
import { WORKER_SECRETS } from "../support/config.js";
import { startModelledAutoscaler } from "../support/modelled-autoscaler.js";
import { startStandInAutoscaler } from "../support/stand-in-autoscaler.js";
import { createWorld, type World } from "../support/world.js";
import { checkAnswers } from "./answers.js";
import { watchCeilings } from "./ceilings.js";
import { diceOf, type Dice } from "./dice.js";
import { firstDocument, roomyVersionOf, TOLERANT, workerConfigOf } from "./documents.js";
import { requestChecksOf } from "./requests.js";
import { checkThatItRests } from "./savings.js";
import { unfinished, unrest } from "./settling.js";
import { STEPS } from "./steps.js";
import { checkSizes, watchLandings } from "./templates.js";
import { isKeptForRebuild, POOL, Truth } from "./truth.js";

const STEPS_PER_SCHEDULE = 24;
const PAUSES_MS = [
  0,
  0,
  200,
  SECOND,
  3 * SECOND,
  10 * SECOND,
  25 * SECOND,
  45 * SECOND,
  90 * SECOND,
];
/** Past the longest back-off that a schedule can earn. */
const SETTLE_WITHIN_MS = 3 * HOUR;

/** Past the Lease, the longest wait for the request budget, and a list's interval. */
const AWAKE_WITHIN_MS = 10 * MINUTE;

/** Plays one seed. `problem` is undefined if every promise held and the fleet settled. */
export async function runSchedule(seed: number) {
  const dice = diceOf(seed);
  const document = firstDocument(dice);
  const ccm = dice.pick(["hetzner", "talos", "none"] as const);
  const files = { "worker.yaml": workerConfigOf(dice, ccm) };
  const project = { bootMs: dice.pick([10, 30]) * SECOND, locksDeletes: dice.chance(0.3) };
  const run = new Run(await createWorld(document, { seed, ccm, files, project }), dice, document);
  run.locksDeletes = project.locksDeletes;
  const problem = await run.play().catch((error) => error.stack);
  return { problem, trace: run.trace, logs: run.world.logs, had: run.had };
}

/** One schedule: its steps, the checks of the promises in docs/architecture.md, and the settling. */
export class Run {
  readonly trace: string[] = [];
  readonly truth: Truth;
  killAfterWrites = 0;
  locksDeletes = false;
  requestsSent = 0;
  restoredAt = -Infinity;
  /** One from before each step. */
  readonly backups = [];
  /** Faults so far that later steps or checks have to know of. */
  readonly had = new Set<string>();
  /** The ids of servers with a twin Node or edited labels, and of those given to another pool. */
  readonly tamperedWith = new Set<number>();
  readonly movedByHand = new Set<number>();
  readonly #broken: string[] = [];
  readonly #configs = [];
  readonly #processes = [];
  readonly #requestChecks;
  readonly #startedAt: number;
  readonly #lifts = new Set<() => void>();
  readonly #unlabelled = new Map<object, () => void>();
  #listedAt = 0;

  constructor(
    readonly world: World,
    readonly dice: Dice,
    private document,
  ) {
    this.#startedAt = world.clock.now();
    this.#configs.push({ config: world.config, until: Infinity });
    this.truth = new Truth(world);
    this.#requestChecks = requestChecksOf(this);
    watchCeilings(this);
    watchLandings(this);
  }

  readonly require = (holds: unknown, otherwise: string) => {
    if (holds) return;
    this.#broken.push(`promise ${otherwise}`);
    this.#note(this.#broken.at(-1));
  };

  /** Ends a fault after a time, or when the schedule does. */
  readonly until = (durationMs: number, lift: () => unknown) => {
    const once = () => this.#lifts.delete(once) && lift();
    this.#lifts.add(once);
    this.world.clock.after(durationMs, once);
  };

  /** Nobody puts a server's labels back before the provider has asked for that. */
  untilReported(server, putBack: () => void) {
    this.#unlabelled.set(server, putBack);
  }

  edit(change: object) {
    this.document = { ...this.document, ...change };
    this.world.edit(this.document);
    this.#configs.at(-1).until = this.world.clock.now();
    this.#configs.push({ config: this.world.config, until: Infinity });
    return change;
  }

  configsOfLast(durationMs: number) {
    const since = this.world.clock.now() - durationMs;
    return this.#configs.filter(({ until }) => until >= since).map(({ config }) => config);
  }

  readonly spawn = (namespace?: string) => {
    const process = this.world.spawn({
      namespace,
      hetzner: (request) => {
        this.requestsSent++;
        this.#requestChecks.hetzner(request);
        if (request.method !== "GET") this.#wrote();
        else if (request.url.includes("/servers?")) this.#listedAt = this.world.clock.now();
      },
      kube: (method, path) => {
        this.requestsSent++;
        this.#requestChecks.kube(method, path);
        if (method !== "GET" && !/leases|events/.test(path)) this.#wrote();
      },
    });
    this.#processes.push(process);
    return process;
  };

  /** Of every process that thinks it leads. */
  providers() {
    return this.#processes.flatMap(({ leadership }) => leadership.provider ?? []);
  }

  async play(): Promise<string | undefined> {
    const { world, dice } = this;
    await this.#setUp();
    for (let count = 0; count < STEPS_PER_SCHEDULE && this.#broken.length === 0; count++) {
      const [name, step] = dice.pick(STEPS);
      const nodes = world.allNodes().map((node) => node.name);
      this.backups.push({ nodes, restore: world.api.backup() });
      this.#note(`${name} ${JSON.stringify(await step(this)) ?? ""}`);
      // Now and then, long enough for a removed pool's ten minutes.
      await world.pass(dice.chance(0.005) ? 11 * MINUTE : dice.pick(PAUSES_MS));
      this.#check();
    }

    this.#note("the faults stop");
    this.killAfterWrites = 0;
    for (const lift of this.#lifts) lift();
    world.project.setRateLimit({ remaining: 3600 });
    const stoppedAt = world.clock.now();
    // Creates that are already on their way still land.
    await world.pass(45 * SECOND);
    const asleep = () =>
      this.#listedAt > stoppedAt ? this.#unreported() : "it asks Hetzner nothing";
    let problem = await this.#settle(asleep, AWAKE_WITHIN_MS);
    for (const putBack of this.#unlabelled.values()) putBack();
    problem ??= await this.#settle(unrest);
    if (!problem && (unfinished(this) || this.document.savings)) {
      this.#note("the ceilings are lifted");
      const giveUpRebuilds = this.truth.ourServers().some(isKeptForRebuild);
      this.edit(roomyVersionOf(this.document, { giveUpRebuilds }));
      problem = await this.#settle(unfinished);
      if (problem && (await this.#helpOut())) problem = await this.#settle(unfinished);
    }
    if (!problem && this.document.savings) await checkThatItRests(this);
    this.#checkWhatWasSaid();
    return this.#broken[0] ?? problem;
  }

  /** Two blocks are meant to wait for an operator. Returns whether there was one. */
  async #helpOut() {
    const { cluster, clock, project } = this.world;
    const { nodes } = this.world.rollout();
    const tooMany = nodes.filter(({ detail }) => detail.includes("more than a fifth"));
    const locked = nodes.filter(({ detail }) => /rebuild is held up.*is locked/.test(detail));
    for (const { name } of tooMany) await askToRecycle(cluster, name, clock.now());
    for (const { id, name } of project.servers()) {
      if (locked.some((it) => it.name === name)) project.remove(id);
    }
    return tooMany.length + locked.length > 0;
  }

  async #setUp() {
    const { project, api } = this.world;
    const lookAlike = { [POOL]: "plain", "hcloud/node-group": "plain" };
    const earlier = {
      "hetzner-autoscaler/cluster": "prod",
      "hetzner-autoscaler/cluster-uid": "old",
    };
    project.addServer({ name: "of-an-earlier-cluster", labels: { ...lookAlike, ...earlier } });
    project.addServer({
      name: "of-the-in-tree-provider",
      labels: { "hcloud/node-group": "plain" },
    });
    await create(
      api,
      deployment("web", { replicas: 2, cpu: "3", spec: TOLERANT }),
      deployment("api", { replicas: this.dice.between(0, 3), cpu: "900m", spec: TOLERANT }),
      budget("web", { maxUnavailable: 1 }),
    );
    this.spawn();
    if (this.document.savings) startModelledAutoscaler(this.world);
    else startStandInAutoscaler(this.world);
    await this.world.pass(SECOND);
  }

  /** The request is on its way by then, and its answer is never seen. */
  #wrote() {
    if (this.killAfterWrites === 0 || --this.killAfterWrites > 0) return;
    this.world.clock.after(0, () => {
      this.#note("killed");
      this.world.process.kill();
      this.spawn();
    });
  }

  #check() {
    for (const provider of this.providers()) {
      checkAnswers(this, provider);
      checkSizes(this, provider);
    }
  }

  #unreported() {
    const warnings = this.world.logs.filter(({ level }) => level === "warn");
    const isReported = ({ name }) =>
      warnings.some(({ message }) => message.includes(name) && message.includes(POOL));
    const server = this.truth
      .ourServers()
      .filter((it) => this.#unlabelled.has(it) && this.truth.nodesOf(it).length > 0)
      .find((it) => !isReported(it));
    return server && `nobody is told that ${server.name} has lost its labels`;
  }

  #checkWhatWasSaid() {
    const { logs, api, project, config } = this.world;
    const said = JSON.stringify([logs, api.objects("events"), api.objects("configmaps")]);
    for (const secret of [...WORKER_SECRETS, project.token.slice(0, 32)]) {
      this.require(!said.includes(secret), `7: ${secret} was said`);
    }
    for (const { at, message } of logs.filter((it) => it.message.includes("not joined within"))) {
      const ageMs = at - this.truth.createdAt(/(prod-[\w-]+?)(-twin)*(?![\w-])/.exec(message)?.[1]);
      // Hetzner tells its time in whole seconds.
      const isLate = ageMs >= config.joinTimeoutMs - 3 * SECOND;
      this.require(isLate, `8: after ${ageMs / SECOND} s, "${String(message)}"`);
    }
  }

  async #settle(whatIsLeft: (run: Run) => string | undefined, withinMs = SETTLE_WITHIN_MS) {
    const { world } = this;
    const deadline = world.clock.now() + withinMs;
    while (this.#broken.length === 0 && whatIsLeft(this)) {
      if (world.clock.now() > deadline) {
        return `it did not settle: ${whatIsLeft(this)}; ${JSON.stringify(world.rollout().nodes)}`;
      }
      await world.pass(20 * SECOND);
      this.#check();
    }
    return undefined;
  }

  #note(line: string) {
    this.trace.push(`${(this.world.clock.now() - this.#startedAt) / SECOND} s: ${line}`);
  }
}
