import { isOutage } from "../fleet/create-server.js";
import type { Fleet } from "../fleet/fleet.js";
import type { Member } from "../fleet/member.js";
import type { Rebuild } from "../fleet/server-labels.js";
import { HetznerError } from "../hetzner/errors.js";
import type { Action } from "../hetzner/resources.js";
import { deadline } from "../runtime/clock.js";
import { MINUTE } from "../units/duration.js";
import { rebuildTarget } from "./rebuild.js";

const REBUILD_COMMAND = "rebuild_server";
const ACTION_WITHIN_MS = 10 * MINUTE;

/**
 * Takes a drained server through Hetzner's rebuild, up to its new boot. Each step is read off its labels
 * and Hetzner's list of its actions, so it can be taken up at any point. After an error, call it again.
 */
export async function reinstall(fleet: Fleet, name: string): Promise<void> {
  const { hetzner, cluster, clock, recorder } = fleet.context;
  const now = (): Member | undefined => fleet.snapshot().member(name);
  const { instance } = now() ?? {};
  if (!instance?.server) return;
  const { id } = instance.server;
  const launchSpec = fleet.offerings.of(instance)?.launchSpec;
  const target = launchSpec && rebuildTarget(launchSpec);
  async function run(started: Action | Promise<Action>): Promise<void> {
    const action = await started;
    const message = `Hetzner has not finished ${action.command} within 10 minutes`;
    const { signal, cancel } = deadline(fleet.context, ACTION_WITHIN_MS, message);
    await hetzner.waitForActions([action], signal).finally(cancel);
  }
  const isOn = async (): Promise<boolean> => (await hetzner.getServer(id))?.status !== "off";

  const actions = await hetzner.listServerActions(id);
  const last = actions.findLast(({ command }) => command === REBUILD_COMMAND);
  const begun = instance.rebuild?.step === "installing" ? instance.rebuild : undefined;
  const after = last?.id ?? 0;
  let rebuild: Rebuild = begun ?? { step: "installing", since: clock.now(), target: "", after };
  let sent: Action | Error | undefined = last && last.id > rebuild.after ? last : undefined;
  if (!sent) {
    rebuild = { ...rebuild, target: target ?? "none" };
    await fleet.relabel(instance, { rebuild });
    const on = await isOn();
    if (on && isOpen(now())) return fleet.relabel(instance, { rebuild: undefined });
    // Retries can take minutes, which is time enough for somebody to uncordon it.
    let read: Member["node"];
    const reread = async (): Promise<void> => {
      read = await cluster.getNode(now()?.node?.name ?? name);
    };
    const beforeAttempt = (): void => {
      if (isOpen(now()) || isOpen({ node: read }))
        throw new Error("its Node has just opened to pods");
    };
    // The Node goes while no kubelet runs. The old one could register it again, and the new one would
    // take it over with its cordon and all that we stored on it.
    if (on) await run(hetzner.powerOff(id, { reread, beforeAttempt }));
    const { node, twins = [] } = now() ?? {};
    for (const old of node ? [node, ...twins] : []) await cluster.deleteNode(old);
    sent = launchSpec
      ? await hetzner
          .rebuildServer(id, launchSpec.image.id, launchSpec.userData(name))
          .catch(refusal)
      : new Error("its pool has no image for it any more");
  }
  const error = sent instanceof Error ? sent : await run(sent).catch(failure);

  // Hetzner's API of July 2026 does not say whether a rebuild starts a server that was off.
  if (!(await isOn())) await run(hetzner.powerOn(id));
  const since = clock.now();
  if (error) {
    const message = `Server ${name} could not be rebuilt, and is kept: ${error.message}`;
    recorder.record({ reason: "RebuildFailed", message, warning: true, pool: instance.pool });
    return fleet.relabel(instance, { rebuild: { ...rebuild, step: "failed", since } });
  }
  // If the config changed while no leader ran, we no longer know what was installed.
  const record =
    launchSpec && target === rebuild.target
      ? { ...launchSpec.record, network: instance.record.network }
      : { ...instance.record, config: "unknown" };
  rebuild = { ...rebuild, step: "booting", since };
  await fleet.relabel(instance, { rebuild, rebuiltAt: since, record });
}

function isOpen({ node, twins = [] }: Partial<Member> = {}): boolean {
  return node?.cordoned === false || twins.some(({ ready }) => ready);
}

/** Hetzner's refusal ends the rebuild. Anything else is thrown on, to be tried again. */
function refusal(error: unknown): Error {
  if (error instanceof HetznerError && !isOutage(error)) return error;
  throw error;
}

/** An action that is only slow is waited for again. */
function failure(error: unknown): Error {
  if (error instanceof HetznerError) return error;
  throw error;
}
