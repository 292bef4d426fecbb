import { drainOnce } from "../../disruption/drain.js";
import { unjoined } from "../../disruption/methods/unjoined.js";
import type { Fleet } from "../../fleet/fleet.js";
import { isStaying, type Member } from "../../fleet/member.js";
import { find } from "../../kubernetes/api.js";
import { nodePath, readyCondition, type NodeObject } from "../../kubernetes/objects.js";
import { messageOf } from "../../runtime/log.js";
import { startLoop } from "../../runtime/loop.js";
import { valueIn } from "../../state/store.js";
import { SECOND } from "../../units/duration.js";
import { advanceTrial, beginTrial, trialMemberOf } from "./progress.js";
import { TRIAL, TRIAL_REQUEST, type Trial, type TrialRequest } from "./record.js";

const LOOK_EVERY_MS = 10 * SECOND;

/** Carries out what `doctor --launch` asks for, and deletes each trial server whose time is over. */
export function startTrials(fleet: Fleet): void {
  const { context } = fleet;
  const { store, cluster, recorder } = context;
  /** What the last drain of a trial server was waiting for. */
  let obstacle: string | undefined;

  async function pass(): Promise<void> {
    const request = valueIn(await cluster.readState(), TRIAL_REQUEST);
    const trial = store.get(TRIAL);
    if (trial && !trial.ended) {
      const cancelled = request?.askedAt !== trial.askedAt || request.cancelled;
      const complaints = await complaintsAbout(trial);
      const next = advanceTrial(trial, { snapshot: fleet.snapshot(), cancelled, complaints });
      store.set(TRIAL, next);
      if (next.decidedAt !== trial.decidedAt) loop.wake();
    } else if (request && request.askedAt !== trial?.askedAt) await begin(request);

    const open = store.get(TRIAL);
    for (const member of fleet.snapshot().members.filter(isStaying)) {
      const { expiresAt } = member.instance;
      const inUse = expiresAt === open?.expiresAt && open?.decidedAt === undefined;
      if (expiresAt !== undefined && !inUse) await remove(member);
    }
  }

  async function begin(request: TrialRequest): Promise<void> {
    const { trial, group } = beginTrial(request, fleet.snapshot());
    store.set(TRIAL, trial);
    if (!group) return;
    try {
      // Saved first, so that a restart never buys twice for one request.
      await store.save();
      const [server] = await fleet.autoscalerLoop.betweenLoops(() =>
        fleet.order(group.id, 1, { expiresAt: trial.expiresAt }),
      );
      store.set(TRIAL, { ...trial, facts: { ...trial.facts, server: server?.name ?? "" } });
      const message = `doctor --launch buys ${server?.name} as a trial`;
      recorder.record({ reason: "ScaleUp", message, pool: group.pool });
    } catch (error) {
      const failures = [{ step: "create" as const, message: messageOf(error) }];
      store.set(TRIAL, { ...trial, failures, decidedAt: trial.startedAt, ended: true });
    }
  }

  async function complaintsAbout(trial: Trial): Promise<string[]> {
    const { instance, node } = trialMemberOf(fleet.snapshot(), trial) ?? {};
    const event = recorder.decisions.find(
      ({ reason, message }) =>
        /^(StartFailing|DeleteFailed)$/.test(reason) && message.includes(`${instance?.name} `),
    );
    const unready =
      node && !node.ready ? await find<NodeObject>(context.kube, nodePath(node.name)) : undefined;
    const kubelet = readyCondition(unready?.status)?.message;
    return [event?.message, kubelet && `The kubelet says: ${kubelet}`, obstacle].flatMap(
      (it) => it || [],
    );
  }

  /** A pod that tolerates every taint may have landed there, so the node is drained like any other. */
  async function remove({ instance, node }: Member): Promise<void> {
    if (node && !node.cordoned) {
      await cluster.changeNode(node, { cordoned: true });
      return;
    }
    const round = { cordonedAt: node?.createdAt ?? 0, last: true, method: unjoined };
    obstacle = node && (await drainOnce(context, node, round))?.message;
    if (obstacle === undefined) fleet.remove(instance, { drained: node !== undefined });
  }

  const loop = startLoop(context, { name: "trying a server", intervalMs: LOOK_EVERY_MS, pass });
  fleet.onChange(() => store.get(TRIAL)?.ended === false && loop.wake());
}
