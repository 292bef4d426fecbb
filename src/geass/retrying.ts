import type { Fleet } from "../fleet/fleet.js";
import { isStarting } from "../fleet/member.js";
import { messageOf } from "../runtime/log.js";
import type { Event } from "../state/event-recorder.js";
import type { GeassClient } from "./api/client.js";
import type { WorkloadDemand } from "./demands.js";
import type { Receipts } from "./receipts.js";
import type { Load } from "./rules/load.js";
import { Supply } from "./rules/supply.js";
import { titleOf } from "./rules/workload.js";

interface Parts {
  fleet: Fleet;
  geass: GeassClient;
  load: Load;
  receipts: Receipts;
}

/**
 * Geass does not notice new nodes once it has given up. This asks it to try again for the workloads
 * that would pass now, and returns a notice for each that a person has to retry.
 */
export async function retryFor(demands: readonly WorkloadDemand[], parts: Parts): Promise<Event[]> {
  const { fleet, load } = parts;
  const supply = new Supply([...fleet.context.nodes.nodes.values()], load);
  const starting = fleet.snapshot().members.filter(isStarting);
  const notices: Event[] = [];
  for (const demand of demands) {
    const { id, workload } = demand;
    if (!supply.covers(demand)) continue;
    supply.take(demand);
    if (!workload.object || starting.some(({ instance }) => instance.demand === id)) continue;
    const why = await retry(demand, parts);
    if (why === undefined) continue;
    const message = `${titleOf(workload)} fits now. Choose Retry on it in Geass's dashboard: ${why}`;
    notices.push({ reason: "GeassNeedsRetry", message, warning: true, subject: workload.ref });
  }
  return notices;
}

/** Says why, if the retry is left to a person. */
async function retry(demand: WorkloadDemand, parts: Parts): Promise<string | undefined> {
  const { id, workload } = demand;
  const { fleet, geass, receipts } = parts;
  const { config, clock, recorder, store } = fleet.context;
  if (!config.current.geass.retry) return "geass.retry is off";
  if (receipts.wasRetried(id)) return `generation ${workload.generation} has had its one retry`;
  try {
    if (!(await geass.retry(workload, clock.now()))) return undefined;
  } catch (error) {
    return `its status cannot be written (${messageOf(error)})`;
  }
  receipts.retried(id);
  const message = `${titleOf(workload)} fits now, and Geass is asked to try again`;
  recorder.record({ reason: "GeassRetry", message, subject: workload.ref });
  await store.save();
  return undefined;
}
