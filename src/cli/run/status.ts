import { openCluster, type ClusterOptions } from "../../app/clients.js";
import { leaderStatus, statusAt } from "../../monitoring/read-status.js";
import type { Status } from "../../monitoring/status.js";
import { systemClock as clock } from "../../runtime/clock.js";
import { messageOf } from "../../runtime/log.js";
import { report, type OutputOptions } from "../output.js";
import { describeStatus } from "./status-text.js";

export type StatusOptions = OutputOptions & ClusterOptions & { url: URL };

const HOW_TO_REACH =
  "Name the cluster with --kubeconfig, or the provider's HTTP port with --url. To reach that\n" +
  "port, run this beside the command:\n" +
  "  kubectl -n kube-system port-forward deploy/hetzner-autoscaler 8087\n" +
  "or run the command inside its pod:\n" +
  "  kubectl -n kube-system exec deploy/hetzner-autoscaler -- hetzner-autoscaler status";

export async function status(options: StatusOptions): Promise<void> {
  const result = await readStatus(options).catch((error: unknown) => {
    throw new Error(`${messageOf(error)}\n${HOW_TO_REACH}`, { cause: error });
  });
  report(options, result, describeStatus);
  if (!result.leading || result.autoscaler?.silentSince) process.exitCode = 1;
}

async function readStatus(options: StatusOptions): Promise<Status> {
  const { kubeconfig, namespace, url } = options;
  if (kubeconfig === undefined) return statusAt(url);
  const found = await leaderStatus((await openCluster(options)).kube, { clock, namespace });
  if (found) return found;
  throw new Error(`no provider holds the Lease in the namespace ${namespace}`);
}
