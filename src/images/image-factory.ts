import { z } from "zod";
import { failureOfExchange } from "../hetzner/failures.js";
import { schematicIdOf, schematicOf } from "../talos/schematic.js";
import { SECOND } from "../units/duration.js";
import { parseBaseUrl } from "../units/url.js";
import { describeOrder, type SnapshotOrder } from "./orders.js";

const PUBLIC_FACTORY = "https://factory.talos.dev";
const REQUEST_TIMEOUT_MS = 30 * SECOND;
const QUOTED_LENGTH = 200;

const registration = z.object({ id: z.string() });

export function factoryFromEnv(env: Readonly<Record<string, string | undefined>>): string {
  const url = parseBaseUrl(env.TALOS_FACTORY_URL?.trim() || PUBLIC_FACTORY);
  if (url) return url;
  throw new Error(`TALOS_FACTORY_URL must be a plain http or https URL such as ${PUBLIC_FACTORY}`);
}

/** The URL of the order's disk image. A slip in the config shows here, before a server is billed. */
export async function findDiskImage(
  factory: string,
  order: SnapshotOrder,
  signal: AbortSignal,
): Promise<string> {
  const { schematicId, extensions, version, architecture } = order;
  if (schematicId === schematicIdOf(extensions)) await register(factory, order, signal);
  const path = [schematicId, version, `hcloud-${architecture}.raw.xz`].map(encodeURIComponent);
  const url = `${factory}/image/${path.join("/")}`;
  // The factory makes an image when it is first asked for, so silence is no bad sign.
  const probe = await ask(url, { method: "HEAD", redirect: "manual" }, signal).catch(() => {});
  signal.throwIfAborted();
  if (probe?.status !== 400 && probe?.status !== 404) return url;
  throw new Error(
    `the Image Factory has no ${describeOrder(order)}: ${url} answers ${probe.status}; ` +
      "check talos.version, and talos.extensions or talos.schematicId",
  );
}

async function register(factory: string, order: SnapshotOrder, signal: AbortSignal): Promise<void> {
  const request = { method: "POST", body: schematicOf(order.extensions) };
  const response = await ask(`${factory}/schematics`, request, signal).catch((error: unknown) => {
    signal.throwIfAborted();
    const { reason } = failureOfExchange(error);
    throw new Error(`the Image Factory at ${factory} cannot be reached: ${reason}`);
  });
  if (!response.ok) {
    const reason = (await response.text()).trim().slice(0, QUOTED_LENGTH);
    throw new Error(`the Image Factory refused the schematic (${response.status}): ${reason}`);
  }
  const id = registration.safeParse(await response.json().catch(() => {})).data?.id;
  if (id === order.schematicId) return;
  if (id === undefined) throw new Error(`${factory} does not answer like an Image Factory`);
  throw new Error(
    `the Image Factory calls this schematic ${id.slice(0, QUOTED_LENGTH)}, not ` +
      `${order.schematicId}; state its id as talos.schematicId`,
  );
}

function ask(url: string, request: RequestInit, signal: AbortSignal): Promise<Response> {
  const deadline = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
  return fetch(url, { ...request, signal: AbortSignal.any([signal, deadline]) });
}
