import { HOUR, MINUTE, SECOND } from "../../src/units/duration.js";
import { budget, create, deployment } from "../support/cluster.js";
import { startStandInAutoscaler } from "../support/stand-in-autoscaler.js";
import { createWorld, type World } from "../support/world.js";
import { diceOf, type Dice } from "./dice.js";
import { firstDocument, roomyVersionOf } from "./documents.js";
import { Promises } from "./promises.js";
import { unfinished, unrest } from "./settling.js";
import { STEPS } from "./steps.js";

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

/** Plays one seed. `problem` is undefined if every promise held and the fleet settled. */
export async function runSchedule(seed: number) {
  const dice = diceOf(seed);
  const document = firstDocument(dice);
  const ccm = dice.pick(["hetzner", "talos", "none"] as const);
  const project = { bootMs: dice.pick([10, 30]) * SECOND, locksDeletes: dice.chance(0.3) };
  const run = new Run(await createWorld(document, { seed, ccm, project }), dice, document);
  run.locksDeletes = project.locksDeletes;
  const problem = await run.play().catch((error) => error.stack);
  return { problem, trace: run.trace, logs: run.world.logs };
}

export class Run {
  readonly trace: string[] = [];
  readonly promises: Promises;
  killAfterWrites = 0;
  locksDeletes = false;
  readonly #startedAt: number;
  readonly #lifts = new Set<() => void>();

  constructor(
    readonly world: World,
    readonly dice: Dice,
    private document,
  ) {
    this.promises = new Promises(world);
    this.#startedAt = world.clock.now();
  }

  /** Ends a fault after a time, or when the schedule does. */
  readonly until = (durationMs: number, lift: () => unknown) => {
    const once = () => this.#lifts.delete(once) && lift();
    this.#lifts.add(once);
    this.world.clock.after(durationMs, once);
  };

  edit(change: object) {
    this.document = { ...this.document, ...change };
    this.world.edit(this.document);
    this.promises.noteConfig();
    return change;
  }

  spawn() {
    this.world.spawn({
      hetzner: (request) => {
        this.promises.onHetznerRequest(request);
        if (request.method !== "GET") this.#wrote();
      },
      kube: (method, path) => {
        this.promises.onKubeRequest(method, path);
        if (method !== "GET" && !/leases|events/.test(path)) this.#wrote();
      },
    });
  }

  async play(): Promise<string | undefined> {
    const { world, dice, promises } = this;
    await this.#setUp();
    for (let count = 0; count < STEPS_PER_SCHEDULE && promises.broken.length === 0; count++) {
      const [name, step] = dice.pick(STEPS);
      this.#note(`${name} ${JSON.stringify(await step(this)) ?? ""}`);
      // Now and then, long enough for a removed pool's ten minutes.
      await world.pass(dice.chance(0.005) ? 11 * MINUTE : dice.pick(PAUSES_MS));
      promises.checkAnswers();
    }

    this.#note("the faults stop");
    this.killAfterWrites = 0;
    for (const lift of this.#lifts) lift();
    world.project.setRateLimit({ remaining: 3600 });
    // Creates that are already on their way still land.
    await world.pass(45 * SECOND);
    let problem = await this.#settle(unrest);
    if (!problem && unfinished(this)) {
      this.#note("the ceilings are lifted");
      this.edit(roomyVersionOf(this.document));
      problem = await this.#settle(unfinished);
    }
    promises.checkSecrets();
    return promises.broken[0] ?? problem;
  }

  async #setUp() {
    const { project, api } = this.world;
    const lookAlike = { "hetzner-autoscaler/pool": "plain", "hcloud/node-group": "plain" };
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
      deployment("web", { replicas: 2, cpu: "3" }),
      budget("web", { maxUnavailable: 1 }),
    );
    this.spawn();
    startStandInAutoscaler(this.world);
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

  async #settle(whatIsLeft: (run: Run) => string | undefined) {
    const { world, promises } = this;
    const deadline = world.clock.now() + SETTLE_WITHIN_MS;
    while (promises.broken.length === 0 && whatIsLeft(this)) {
      if (world.clock.now() > deadline) {
        return `it did not settle: ${whatIsLeft(this)}; ${JSON.stringify(world.rollout().nodes)}`;
      }
      await world.pass(20 * SECOND);
      promises.checkAnswers();
    }
    return undefined;
  }

  #note(line: string) {
    this.trace.push(`${(this.world.clock.now() - this.#startedAt) / SECOND} s: ${line}`);
  }
}
