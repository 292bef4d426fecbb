import type { KubeApi } from "../../kubernetes/api.js";
import type { Cluster } from "../../kubernetes/cluster.js";
import { leaseHolder } from "../../kubernetes/lease.js";
import { sleep, type Clock } from "../../runtime/clock.js";
import { messageOf } from "../../runtime/log.js";
import { valueIn } from "../../state/store.js";
import { MINUTE, SECOND } from "../../units/duration.js";
import { TRIAL, TRIAL_REQUEST, type Trial } from "./record.js";

/** A Lease that was not released is waited out in full first. */
const ANSWER_WITHIN_MS = 3 * MINUTE;
const GIVE_UP_AFTER_EXPIRY_MS = 10 * MINUTE;

/** This process as the Lease's holder. */
interface OwnLeader {
  readonly whyNotReady: string;
  stop(): Promise<void>;
}

interface TrialOptions {
  kube: KubeApi;
  cluster: Cluster;
  clock: Clock;
  namespace: string;
  /** The server is deleted before the trial ends. */
  interrupted: AbortSignal;
  /** Called if nobody holds the Lease. */
  lead: () => OwnLeader;
  say: (message: string) => void;
}

/** Asks the Lease's holder for a trial server, or becomes the holder, and waits for the end. */
export async function requestTrial(pool: string, options: TrialOptions): Promise<Trial> {
  const { kube, cluster, clock, namespace, interrupted, say } = options;
  const read = async (): Promise<Trial | undefined> => valueIn(await cluster.readState(), TRIAL);
  const holder = await leaseHolder(kube, options);
  if (holder !== undefined && (await read())?.ended === false) {
    throw new Error(
      `${holder} is still busy with an earlier --launch; try again when it has ended`,
    );
  }
  const askedAt = clock.now();
  const ask = (cancelled: boolean): Promise<void> =>
    cluster.writeState({ [TRIAL_REQUEST.key]: JSON.stringify({ askedAt, pool, cancelled }) });
  await ask(false);
  if (holder !== undefined)
    say(`Asking ${holder}, which holds the Lease and buys by its own config`);

  let own: OwnLeader | undefined;
  let trial: Trial | undefined;
  let cancelled = false;
  async function look(): Promise<void> {
    if (interrupted.aborted && !cancelled) await ask(true).then(() => (cancelled = true));
    const latest = await read();
    if (latest?.askedAt === askedAt) {
      for (const { step } of latest.steps.slice(trial?.steps.length)) say(`${step}: done`);
      trial = latest;
    } else if (!own && !cancelled && (await leaseHolder(kube, options)) === undefined) {
      say("No provider is serving, so this command takes the Lease");
      own = options.lead();
    }
  }

  try {
    for (;;) {
      // A server may be running, so an API server that does not answer is asked again.
      const problem = await look().then(() => undefined, messageOf);
      if (trial?.ended) return trial;
      if (!trial && cancelled && !own) throw new Error("it was interrupted");
      if (trial && clock.now() > trial.expiresAt + GIVE_UP_AFTER_EXPIRY_MS) {
        throw new Error(
          `the provider has gone silent; its next start deletes ${trial.facts.server}`,
        );
      }
      if (!trial && clock.now() > askedAt + ANSWER_WITHIN_MS) {
        await ask(true);
        const why = problem ?? own?.whyNotReady ?? "is the provider of an older version?";
        throw new Error(`the request in namespace ${namespace} was not taken up: ${why}`);
      }
      await sleep(clock, SECOND);
    }
  } finally {
    await own?.stop();
  }
}
