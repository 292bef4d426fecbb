import { hasUnknownOutcome, LATE_CREATE_MS, type Created } from "../fleet/create-server.js";
import { ownerLabels } from "../fleet/server-labels.js";
import { HetznerError } from "../hetzner/errors.js";
import type { Action, Image, Server, ServerType } from "../hetzner/resources.js";
import { randomName } from "../model/ids.js";
import type { Owner } from "../model/server.js";
import { deadline, sleep } from "../runtime/clock.js";
import { messageOf } from "../runtime/log.js";
import { MINUTE } from "../units/duration.js";
import { firewallObstacleOf } from "./firewalls.js";
import { NoLogin, type Imager } from "./imager.js";
import { builderLabels, removeBuilder, removeLeftovers, type Workplace } from "./leftovers.js";
import { buildersFor, describeOrder, type SnapshotOrder } from "./orders.js";

/** Hetzner bills by the hour, so a build that hangs ends within its first. */
const BUILD_WITHIN_MS = 50 * MINUTE;
/** It never boots, but a server cannot be made without one. */
const ANY_IMAGE = "ubuntu-24.04";

interface Build extends Workplace {
  order: SnapshotOrder;
  /** Of the builder and its key. */
  name: string;
  serverTypes: readonly ServerType[];
  imager: Imager;
  /** Ends the build. The client must outlive it, to clean up. */
  signal: AbortSignal;
  /** Runs right before the builder is bought, and throws if there is no room for it. */
  checkRoom: () => Promise<void>;
  onStep: (step: string) => void;
  /** Told when the builder or its key may still exist. */
  onLeftover: (problem: string) => void;
}

export function builderName({ cluster }: Owner, random: () => number): string {
  return randomName(`${cluster}-snapshot-builder`, random);
}

/**
 * Hetzner takes no uploads (API of July 2026), so a server writes the image over its own disk from
 * the rescue system, and that disk is snapshotted. It and its key are removed however the build ends.
 */
export async function buildImage(build: Build): Promise<Image> {
  const { signal, cancel } = deadline(
    build,
    BUILD_WITHIN_MS,
    "it did not finish within 50 minutes",
  );
  const made: Made = {};
  try {
    return await runSteps({ ...build, signal }, made);
  } catch (error) {
    if (hasUnknownOutcome(error) && !made.server) {
      await sleep(build.clock, LATE_CREATE_MS, build.signal).catch(() => undefined);
    }
    throw signal.aborted ? signal.reason : error;
  } finally {
    cancel();
    if (made.anything) await cleanUp(build, made);
  }
}

interface Made {
  anything?: boolean;
  server?: Server;
  /** Set once it is finished. */
  snapshot?: Image;
}

async function runSteps(build: Build, made: Made): Promise<Image> {
  const { hetzner, order, name, signal } = build;
  const finish = (action: Action): Promise<void> => hetzner.waitForActions([action], signal);
  function begin(step: string): void {
    signal.throwIfAborted();
    build.onStep(step);
  }

  const obstacle = firewallObstacleOf(await hetzner.listFirewalls(), build.owner);
  const blame = obstacle && `${obstacle.problem}. ${obstacle.fix}`;
  if (obstacle?.certain) throw new Error(blame);

  begin("asking the Image Factory for the image");
  const imaging = await build.imager.prepare(order, signal);

  begin(`creating the builder ${name}`);
  made.anything = true;
  const { publicKey } = imaging;
  const key = await hetzner.createSshKey({ name, publicKey, labels: builderLabels(build.owner) });
  const { server, actions } = await createBuilder(build, key.id);
  made.server = server;
  await hetzner.waitForActions(actions, signal);

  begin("booting the rescue system");
  await finish(await hetzner.enableRescue(server.id, key.id));
  await finish(await hetzner.powerOn(server.id));

  begin("writing the image to the builder's disk");
  const host = server.ipv4 ?? (await hetzner.getServer(server.id))?.ipv4;
  if (!host) throw new Error(`Hetzner gave the builder ${name} no IPv4 address`);
  await imaging.writeTo(host).catch((error: unknown) => {
    if (!(error instanceof NoLogin)) throw error;
    throw new Error(
      `${error.message}; ${blame ?? "check that this machine may connect out to that port"}`,
    );
  });

  begin("taking the snapshot");
  await finish(await hetzner.powerOff(server.id));
  const { image, action } = await hetzner.createSnapshot(server.id, {
    description: describeOrder(order),
    labels: { ...order.labels, ...ownerLabels(build.owner) },
  });
  await finish(action);
  made.snapshot = image;
  return image;
}

async function createBuilder(build: Build, keyId: number): Promise<Required<Created>> {
  const { hetzner, order, name, signal } = build;
  const builders = buildersFor(order, build.serverTypes);
  for (const builder of builders) {
    await build.checkRoom();
    signal.throwIfAborted();
    try {
      return await hetzner.createServer({
        ...builder,
        name,
        image: ANY_IMAGE,
        labels: builderLabels(build.owner),
        start: false,
        networkIds: [],
        firewallIds: [],
        sshKeyIds: [keyId],
        publicIPv4: true,
        publicIPv6: false,
      });
    } catch (error) {
      const soldOut = error instanceof HetznerError && error.errorClass === "out-of-stock";
      if (!soldOut || hasUnknownOutcome(error)) throw error;
    }
  }
  const tried = builders.map(({ serverType, location }) => `${serverType} in ${location}`);
  throw new Error(
    `Hetzner has no ${order.architecture} server with a disk of at most ${order.maxDiskGb} GB ` +
      `to build on (tried: ${tried.join(", ") || "none is sold"})`,
  );
}

async function cleanUp(build: Build, { server, snapshot }: Made): Promise<void> {
  build.onStep("removing the builder and its key");
  try {
    // Lists can lag: they may lack the builder, or show the finished snapshot as unfinished.
    const removal = server && removeBuilder(build, server.id);
    await removal?.catch(() => undefined);
    await removeLeftovers(build, { server, snapshot });
    await removal;
  } catch (error) {
    build.onLeftover(`the builder ${build.name} or its key is still there: ${messageOf(error)}`);
  }
}
