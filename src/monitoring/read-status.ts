// How a command gets at the status of a running provider.
import { hostname } from "node:os";
import { z } from "zod";
import { unless, type KubeApi } from "../kubernetes/api.js";
import { createCluster } from "../kubernetes/client.js";
import { leaseHolder } from "../kubernetes/lease.js";
import { namespacedPath } from "../kubernetes/objects.js";
import type { Clock } from "../runtime/clock.js";
import { messageOf, silentLog } from "../runtime/log.js";
import { stateKey, valueIn } from "../state/store.js";
import { SECOND } from "../units/duration.js";
import { statusSchema, type Status } from "./status.js";

const TIMEOUT_MS = 10 * SECOND;
const CHART_PORT = 8087;

/** Where the leader serves HTTP, as its `--http-listen` has it. */
export const HTTP_ADDRESS = stateKey(
  "http-address.v1",
  z.object({ holder: z.string(), address: z.string() }),
  { holder: "", address: "" },
);

export async function statusAt(url: URL): Promise<Status> {
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (!response.ok) throw new Error(`it answers with HTTP ${response.status}`);
    return statusIn(await response.json().catch(() => undefined));
  } catch (error) {
    // fetch says only that it failed, and keeps the reason in the cause.
    const reason = (error instanceof Error && messageOf(error.cause ?? "")) || messageOf(error);
    throw new Error(`cannot read ${url.href}: ${reason}`, { cause: error });
  }
}

/**
 * That of the Lease's holder, which is named after its host: this one, or a pod that the API server
 * can reach for us. Undefined if nobody holds the Lease.
 */
export async function leaderStatus(
  kube: KubeApi,
  where: { clock: Clock; namespace: string },
): Promise<Status | undefined> {
  const holder = await leaseHolder(kube, where);
  if (holder === undefined) return undefined;
  const cluster = createCluster(kube, { ...where, log: silentLog });
  const stored = valueIn((await unless([403], cluster.readState())) ?? {}, HTTP_ADDRESS);
  const address = stored.holder === holder ? stored.address : undefined;
  const host = holder.replace(/_\d+$/, "");
  if (address && host === hostname()) {
    return statusAt(new URL(`http://${address.replace(/^0\.0\.0\.0:/, "127.0.0.1:")}/status`));
  }
  const pod = namespacedPath("v1", where.namespace, "pods", host);
  try {
    const port = address?.split(":").at(-1) ?? CHART_PORT;
    return statusIn(await kube.request("GET", `${pod}:${port}/proxy/status`));
  } catch (error) {
    const problem = `${holder} holds the Lease, but its status cannot be read`;
    throw new Error(`${problem}: ${messageOf(error)}`, { cause: error });
  }
}

function statusIn(answer: unknown): Status {
  const parsed = statusSchema.safeParse(answer);
  if (parsed.success) return parsed.data;
  throw new Error("what answers is no hetzner-autoscaler, or one of another version");
}
