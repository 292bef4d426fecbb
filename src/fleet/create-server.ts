import { HetznerError } from "../hetzner/errors.js";
import type { Action, Server, ServerRequest } from "../hetzner/resources.js";
import { TRIAL_TAINT } from "../model/names.js";
import type { Owner } from "../model/server.js";
import type { LaunchSpec, Offering } from "../offerings/offering.js";
import { sleep } from "../runtime/clock.js";
import type { LeaderContext } from "../state/leader-context.js";
import { MINUTE, SECOND } from "../units/duration.js";
import { retryThroughOutage } from "./bring-up.js";
import type { Instance } from "./instance.js";
import { isTrial } from "./member.js";
import { isOwnedBy, serverLabels } from "./server-labels.js";

/** How long a create that got no answer may still take effect. */
export const LATE_CREATE_MS = MINUTE;
const LOOK_EVERY_MS = 10 * SECOND;

export interface Created {
  server: Server;
  actions?: readonly Action[];
}

export function requestOf(
  owner: Owner,
  instance: Instance,
  { settings }: Offering,
  launchSpec: LaunchSpec,
): ServerRequest {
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
    // Firewalls filter only the public interface, and Hetzner refuses them for a server without one.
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
): Promise<Created | undefined> {
  // A look-up by name is a list, and one list can be wrong.
  for (let waitedMs = 0; waitedMs < LATE_CREATE_MS; waitedMs += LOOK_EVERY_MS) {
    await sleep(context.clock, LOOK_EVERY_MS, context.signal);
    const server = await retryThroughOutage(context, context.signal, () =>
      context.hetzner.findServer(name),
    );
    if (server) return isOwnedBy(context.owner, server) ? { server } : undefined;
  }
  return undefined;
}
