import { HetznerError } from "../hetzner/errors.js";
import type { Action, Server, ServerRequest } from "../hetzner/resources.js";
import { MINUTE, SECOND, sleep } from "../runtime/clock.js";
import type { Blueprint, Recipe } from "./blueprint.js";
import { outlasting } from "./bring-up.js";
import type { Instance } from "./instance.js";
import { isOwnedBy, serverLabels, type Owner } from "./server-labels.js";
import type { Term } from "./term.js";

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
  { settings }: Blueprint,
  recipe: Recipe,
): ServerRequest {
  const { name, serverType, location, placementGroup } = instance;
  const { network, subnet, firewallIds, sshKeyIds, publicIPv4, publicIPv6 } = recipe;
  const attachLater = subnet !== undefined && network !== undefined;
  return {
    name,
    serverType,
    location,
    image: recipe.image.id,
    labels: { ...settings.hetzner.serverLabels, ...serverLabels(owner, instance) },
    userData: recipe.userData(),
    start: !attachLater,
    networkIds: network && !attachLater ? [network.id] : [],
    firewallIds,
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
export async function findLostCreate(term: Term, name: string): Promise<Created | undefined> {
  // A look-up by name is a list, and one list can be wrong.
  for (let waitedMs = 0; waitedMs < LATE_CREATE_MS; waitedMs += LOOK_EVERY_MS) {
    await sleep(term.clock, LOOK_EVERY_MS, term.signal);
    const server = await outlasting(term, term.signal, () => term.hetzner.findServer(name));
    if (server) return isOwnedBy(term.owner, server) ? { server } : undefined;
  }
  return undefined;
}
