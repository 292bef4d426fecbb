import { onTestFinished } from "vitest";
import { createHetznerClient, type HetznerClientOptions } from "../../src/hetzner/client.js";
import type { HetznerError } from "../../src/hetzner/errors.js";
import type { ServerRequest } from "../../src/hetzner/resources.js";
import { systemClock, type Clock } from "../../src/runtime/clock.js";
import { silentLog } from "../../src/runtime/log.js";
import { listenProject } from "../../src/sandbox/hetzner/listen.js";
import { SandboxProject, type ProjectOptions } from "../../src/sandbox/hetzner/project.js";
import { VirtualClock } from "./virtual-clock.js";

interface Options extends Partial<ProjectOptions> {
  client?: Partial<HetznerClientOptions>;
}

/** A client that calls the project directly. A restarted process is a second one of these. */
export function clientFor(
  project: SandboxProject,
  clock: Clock,
  options: Partial<HetznerClientOptions> = {},
) {
  return createHetznerClient({
    endpoint: project.endpoint,
    exchange: project.exchange,
    token: () => project.token,
    clock,
    log: silentLog,
    random: () => 0.5,
    ...options,
  });
}

/** On a virtual clock, with no socket. A call that has to wait needs `clock.run(...)`. */
export function hetznerInProcess({ client, ...options }: Options & { clock?: VirtualClock } = {}) {
  const clock: VirtualClock = options.clock ?? new VirtualClock();
  const project = new SandboxProject({ random: () => 0.5, ...options, clock });
  return { clock, project, api: clientFor(project, clock, client) };
}

/** Over loopback HTTP until the test ends, by default in real time. `env` points a process at it. */
export async function hetznerOverHttp({ client, clock = systemClock, ...options }: Options = {}) {
  const project = new SandboxProject({ bootMs: 100, ...options, clock });
  const listening = await listenProject(project);
  const { endpoint } = listening;
  const stop = new AbortController();
  onTestFinished(async () => {
    stop.abort();
    await listening.close();
  });
  const overHttp = { endpoint, exchange: undefined, signal: stop.signal };
  const api = clientFor(project, clock, { ...overHttp, ...client });
  return {
    project,
    api,
    endpoint,
    env: { HCLOUD_ENDPOINT: endpoint, HCLOUD_TOKEN: project.token },
  };
}

/** Runs faster than real time, for retries and polls over real sockets. */
export function hurriedClock(speed = 100): Clock {
  const start = Date.now();
  return {
    now: () => Math.round(start + (Date.now() - start) * speed),
    after: (delayMs, callback) => systemClock.after(delayMs / speed, callback),
  };
}

export function serverRequest(overrides: Partial<ServerRequest> = {}): ServerRequest {
  return {
    name: "prod-pool-a1",
    serverType: "cx23",
    location: "fsn1",
    image: "ubuntu-24.04",
    labels: { owner: "us" },
    start: true,
    networkIds: [],
    firewallIds: [],
    sshKeyIds: [],
    publicIPv4: true,
    publicIPv6: true,
    ...overrides,
  };
}

/** The error that the work ends with. */
export function failureOf(work: Promise<unknown>): Promise<HetznerError> {
  return work.then(
    () => Promise.reject(new Error("the call succeeded")),
    (error) => error,
  );
}
