import { HetznerError } from "../hetzner/errors.js";
import type { Action, Server } from "../hetzner/resources.js";
import type { LaunchSpec } from "../offerings/offering.js";
import { sleep } from "../runtime/clock.js";
import type { LeaderContext } from "../state/leader-context.js";
import { SECOND } from "../units/duration.js";

const RETRY_MS = 10 * SECOND;

interface BringUp {
  server: Server;
  /** What its create started. Undefined for a server from an earlier term. */
  actions?: readonly Action[];
  /** Undefined if the pool's network settings are no longer those that it was made with. */
  launchSpec: LaunchSpec | undefined;
  /** Ends the wait: the server has joined or is being deleted, or the term is over. */
  signal: AbortSignal;
}

/**
 * Takes a server from its create to being powered on, and throws if it can never get there. Each
 * step is read off Hetzner's own record, so it can be taken up at any point. It sets no deadline:
 * a slow boot is not a failure, and the join timeout catches an endless one.
 */
export async function bringUp(
  context: LeaderContext,
  { server, launchSpec, signal, ...job }: BringUp,
): Promise<void> {
  const { hetzner } = context;
  const patiently = <T>(call: () => Promise<T>): Promise<T> =>
    retryThroughOutage(context, signal, call);

  const actions = job.actions ?? (await patiently(() => hetzner.listServerActions(server.id)));
  await hetzner.waitForActions(actions, signal);
  if (server.status === "running" || actions.some(({ command }) => command === "start_server"))
    return;
  if (!launchSpec)
    throw new Error("it was left half made, and its pool's settings have changed since");

  // A create cannot name a subnet, so such a server is made stopped and attached before it starts.
  const { network, subnet } = launchSpec;
  if (network && subnet !== undefined) {
    const attach = await patiently(() => hetzner.attachToNetwork(server.id, network.id, subnet));
    if (attach) await hetzner.waitForActions([attach], signal);
  }
  await hetzner.waitForActions([await patiently(() => hetzner.powerOn(server.id))], signal);
}

/** Repeats a call through an outage, which says nothing about the server. */
export async function retryThroughOutage<T>(
  { clock }: LeaderContext,
  signal: AbortSignal,
  call: () => Promise<T>,
): Promise<T> {
  for (;;) {
    signal.throwIfAborted();
    try {
      return await call();
    } catch (error) {
      const passing = ["transient", "credentials"];
      if (!(error instanceof HetznerError && passing.includes(error.errorClass))) throw error;
    }
    await sleep(clock, RETRY_MS, signal);
  }
}
