import { HetznerError } from "../hetzner/errors.js";
import { hasCode } from "../hetzner/failures.js";
import type { Action, Server, ServerRequest } from "../hetzner/resources.js";
import { TRIAL_TAINT } from "../model/names.js";
import type { Owner } from "../model/server.js";
import type { Launchable, LaunchSpec } from "../offerings/offering.js";
import { sleep } from "../runtime/clock.js";
import type { Scope } from "../runtime/loop.js";
import type { LeaderContext } from "../state/leader-context.js";
import { MINUTE, SECOND } from "../units/duration.js";
import type { Instance } from "./instance.js";
import { isTrial } from "./member.js";
import { isOwnedBy, serverLabels } from "./server-labels.js";

/** How long a create that got no answer may still take effect. */
export const LATE_CREATE_MS = MINUTE;
const LOOK_EVERY_MS = 10 * SECOND;

export interface Created {
  server: Server;
  /** What its create started. Undefined if the reply was lost, or went to an earlier leader. */
  actions?: readonly Action[];
}

export function requestOf(owner: Owner, instance: Instance, offering: Launchable): ServerRequest {
  const { settings, launchSpec } = offering;
  const { name, serverType, location, placementGroup } = instance;
  const { network, subnet, firewallIds, sshKeyIds, publicIPv4, publicIPv6 } = launchSpec;
  const attachLater = subnet !== undefined && network !== undefined;
  return {
    name,
    serverType,
    location,
    image: launchSpec.image.id,
    labels: { ...settings.hetzner.serverLabels, ...serverLabels(owner, instance) },
    userData: launchSpec.userData(name, isTrial(instance) ? [TRIAL_TAINT] : []),
    start: !attachLater,
    networkIds: network && !attachLater ? [network.id] : [],
    // Hetzner refuses a firewall for a server with no public interface (API of July 2026).
    firewallIds: publicIPv4 || publicIPv6 ? firewallIds : [],
    sshKeyIds,
    placementGroupId: placementGroup?.id,
    publicIPv4,
    publicIPv6,
  };
}

export function hasUnknownOutcome(error: unknown): boolean {
  return error instanceof HetznerError && error.outcomeUnknown;
}

/** Settles whether a create that got no clear answer has made a server. */
export async function findLostCreate(
  context: LeaderContext,
  name: string,
): Promise<Server | undefined> {
  // A look-up by name is a list, and one list can be wrong.
  for (let waitedMs = 0; waitedMs < LATE_CREATE_MS; waitedMs += LOOK_EVERY_MS) {
    await sleep(context.clock, LOOK_EVERY_MS, context.signal);
    const server = await retryThroughOutage(context, () => context.hetzner.findServer(name));
    if (server) return isOwnedBy(context.owner, server) ? server : undefined;
  }
  return undefined;
}

const RETRY_MS = 10 * SECOND;
/** Each of these tries has had retries of its own. */
const FAILURES_BY_CHANCE = 2;
const REPORT_EVERY = 30;

interface BringUp extends Created {
  pool: string;
  /** Undefined if the pool's network settings are no longer those that it was made with. */
  launchSpec: LaunchSpec | undefined;
  /** Ends the wait: the server has joined or is being deleted, or we no longer lead. */
  signal: AbortSignal;
}

/**
 * Takes a server from its create to being powered on, and throws if it can never get there. Each
 * step is read off Hetzner's own record, so it can be taken up at any point. It sets no deadline:
 * a slow boot is not a failure, and the join timeout catches an endless one.
 */
export async function bringUp(context: LeaderContext, job: BringUp): Promise<void> {
  await start(context, job).catch(async (error: unknown) => {
    // Otherwise a 404 is about the network, and so is the fault of the pool's settings.
    const isGone = hasCode(error, "not_found") && !(await context.hetzner.getServer(job.server.id));
    throw isGone ? new Error("someone else has deleted it", { cause: error }) : error;
  });
}

async function start(context: LeaderContext, job: BringUp): Promise<void> {
  const { hetzner, recorder } = context;
  const { server, pool, launchSpec, signal } = job;
  function onError(error: HetznerError, failures: number): void {
    const message = `Server ${server.name} cannot be started yet: ${error.message}`;
    if (failures % REPORT_EVERY === FAILURES_BY_CHANCE + 1)
      recorder.record({ reason: "StartFailing", message, warning: true, pool });
  }
  const patiently = <T>(call: () => Promise<T>): Promise<T> =>
    retryThroughOutage({ ...context, signal }, call, onError);
  const actions = job.actions ?? (await patiently(() => hetzner.listServerActions(server.id)));
  await hetzner.waitForActions(actions, signal);
  if (server.status === "running" || actions.some(({ command }) => command === "start_server"))
    return;
  if (!launchSpec)
    throw new Error("it was left half made, and its pool's settings have changed since");

  // A create cannot name a subnet (API of July 2026), so the server is attached before it starts.
  const { network, subnet } = launchSpec;
  if (network && subnet !== undefined) {
    const attach = await patiently(() => hetzner.attachToNetwork(server.id, network.id, subnet));
    if (attach) await hetzner.waitForActions([attach], signal);
  }
  await hetzner.waitForActions([await patiently(() => hetzner.powerOn(server.id))], signal);
}

/** Such an error says nothing about the server. */
export function isOutage(error: unknown): error is HetznerError {
  return error instanceof HetznerError && ["transient", "credentials"].includes(error.errorClass);
}
async function retryThroughOutage<T>(
  { clock, signal }: Scope,
  call: () => Promise<T>,
  onError?: (error: HetznerError, failures: number) => void,
): Promise<T> {
  for (let failures = 1; ; failures++) {
    signal.throwIfAborted();
    try {
      return await call();
    } catch (error) {
      if (!isOutage(error)) throw error;
      onError?.(error, failures);
    }
    await sleep(clock, RETRY_MS, signal);
  }
}
