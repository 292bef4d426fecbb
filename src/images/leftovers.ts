import { isOwnedBy, ownerLabels } from "../fleet/server-labels.js";
import type { HetznerApi } from "../hetzner/api.js";
import { hasCode } from "../hetzner/failures.js";
import type { Image, Labelled } from "../hetzner/resources.js";
import { OUR_DOMAIN } from "../model/names.js";
import type { Owner } from "../model/server.js";
import { sleep, type Clock } from "../runtime/clock.js";
import { MINUTE, SECOND } from "../units/duration.js";

/** Marks the server that a snapshot is built on, and its key. */
export const BUILDER_LABEL = `${OUR_DOMAIN}/builder`;
/** Stands in for the cluster's UID in a build that ran without a cluster. */
export const NO_CLUSTER = "none";

const LOCKED_FOR_MS = 2 * MINUTE;

interface Holdings {
  servers: readonly Labelled[];
  sshKeys: readonly Labelled[];
  images: readonly Image[];
}

export interface Workplace {
  hetzner: HetznerApi;
  clock: Clock;
  owner: Owner;
}

/** Made for this cluster, or under its name before it existed. */
function isMadeFor(owner: Owner, resource: Labelled): boolean {
  return isOwnedBy(owner, resource) || isOwnedBy({ ...owner, uid: NO_CLUSTER }, resource);
}

/** What builds have left behind, given that none is running. */
export function leftoversIn({ servers, sshKeys, images }: Holdings, owner: Owner): Holdings {
  const isBuilder = (it: Labelled): boolean => BUILDER_LABEL in it.labels && isMadeFor(owner, it);
  return {
    servers: servers.filter(isBuilder),
    sshKeys: sshKeys.filter(isBuilder),
    images: images.filter((image) => image.status === "creating" && isMadeFor(owner, image)),
  };
}

/** Returns what it removed, in words. One failure does not spare the rest. */
export async function removeLeftovers(
  place: Workplace,
  except: { server?: Labelled; snapshot?: Labelled } = {},
): Promise<string[]> {
  const { hetzner, owner } = place;
  const [servers, sshKeys, images] = await Promise.all([
    hetzner.listServers(),
    hetzner.listSshKeys(),
    hetzner.listImages(["snapshot"]),
  ]);
  const listed = {
    servers: servers.filter(({ id, status }) => id !== except.server?.id && status !== "deleting"),
    sshKeys,
    images: images.filter(({ id }) => id !== except.snapshot?.id),
  };
  const left = leftoversIn(listed, owner);
  const removals = [
    ...left.servers.map(({ id, name }) => removeBuilder(place, id).then(() => `server ${name}`)),
    ...left.sshKeys.map(({ id, name }) => hetzner.deleteSshKey(id).then(() => `SSH key ${name}`)),
    ...left.images.map(({ id }) => hetzner.deleteImage(id).then(() => `unfinished snapshot ${id}`)),
  ];
  await Promise.allSettled(removals);
  return Promise.all(removals);
}

/** A build that is cut short leaves its server locked until the running action ends. */
export async function removeBuilder({ hetzner, clock }: Workplace, id: number): Promise<void> {
  const deadline = clock.now() + LOCKED_FOR_MS;
  for (;;) {
    try {
      return await hetzner.deleteServer(id);
    } catch (error) {
      if (!hasCode(error, "locked") || clock.now() >= deadline) throw error;
    }
    await sleep(clock, 5 * SECOND);
  }
}

export function builderLabels(owner: Owner): Record<string, string> {
  return { ...ownerLabels(owner), [BUILDER_LABEL]: "true" };
}
