import { statusSchema, type Status } from "../../monitoring/status.js";
import { messageOf } from "../../runtime/log.js";
import { SECOND } from "../../units/duration.js";
import { report, type OutputOptions } from "../output.js";
import { describeStatus } from "./status-text.js";

export type StatusOptions = OutputOptions & { url: URL };

const TIMEOUT_MS = 10 * SECOND;
const HOW_TO_REACH =
  "Give the provider's HTTP port with --url. To reach its pod, run this beside the command:\n" +
  "  kubectl -n kube-system port-forward deploy/hetzner-autoscaler 8087\n" +
  "or run the command inside it:\n" +
  "  kubectl -n kube-system exec deploy/hetzner-autoscaler -- hetzner-autoscaler status";

export async function status(options: StatusOptions): Promise<void> {
  const result = await readStatus(options.url);
  report(options, result, describeStatus);
  if (!result.leading) process.exitCode = 1;
}

async function readStatus(url: URL): Promise<Status> {
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (!response.ok) throw new Error(`it answers with HTTP ${response.status}`);
    const parsed = statusSchema.safeParse(await response.json().catch(() => undefined));
    if (parsed.success) return parsed.data;
    throw new Error("what answers is no hetzner-autoscaler, or one of another version");
  } catch (error) {
    // fetch says only that it failed, and keeps the reason in the cause.
    const reason = (error instanceof Error && messageOf(error.cause ?? "")) || messageOf(error);
    throw new Error(`cannot read ${url.href}: ${reason}\n${HOW_TO_REACH}`, { cause: error });
  }
}
