import { readFileSync } from "node:fs";
import { connectProvider, type ProviderClient } from "../autoscaler/grpc/client.js";
import { createCluster } from "../kubernetes/client.js";
import type { Cluster } from "../kubernetes/cluster.js";
import { sleep } from "../runtime/clock.js";
import { packagePath } from "../runtime/files.js";
import { silentLog as log } from "../runtime/log.js";
import { startLoop } from "../runtime/loop.js";
import { MINUTE, SECOND } from "../units/duration.js";
import { startSandbox, type Sandbox } from "./sandbox.js";
import { startService } from "./service.js";
import { SkippingClock } from "./skipping-clock.js";

const EXAMPLE = packagePath("examples/config.yaml");
const OVERLAY = "demo.yaml";
const STATIC_NODES = ["control-1", "control-2", "control-3", "worker-1", "worker-2", "worker-3"];
const PATIENCE_MS = 5 * MINUTE;

export interface Stage {
  sandbox: Sandbox;
  cluster: Cluster;
  /** The provider, as CA reaches it. */
  client: ProviderClient;
  statusUrl: string;
  /** Replaces what is laid over the example config, and reloads. */
  configure(overlay: object): void;
  /** Runs CA's loops and skips time until the condition holds. */
  until(what: string, condition: () => Promise<boolean>): Promise<void>;
  stop(): Promise<void>;
}

/** The real provider on the sandbox, with the example config and its six static nodes. */
export async function startStage(firstOverlay: object, httpListen: string): Promise<Stage> {
  let overlay = firstOverlay;
  let sandbox: Sandbox | undefined;
  const readFile = (path: string): Uint8Array =>
    path === OVERLAY ? Buffer.from(JSON.stringify(overlay)) : readFileSync(path);
  const namespace = "kube-system";
  const clock = new SkippingClock();
  const service = await startService({
    input: { files: [EXAMPLE, OVERLAY], env: {}, readFile },
    clock,
    log,
    namespace,
    leaseMs: MINUTE,
    listen: "127.0.0.1:0",
    httpListen,
    async connect(config, scope) {
      sandbox = await startSandbox(config, scope, { bootMs: 2 * SECOND });
      for (const name of STATIC_NODES) {
        const { id } = sandbox.project.addServer({ name, serverType: "cx33" });
        const controlPlane = name.startsWith("control");
        await sandbox.nodes.addStaticNode({ name, serverId: id, controlPlane });
      }
      return sandbox;
    },
  });
  if (!sandbox) throw new Error("the sandbox did not start");
  const client = connectProvider(service.addresses.provider);
  const stopped = new AbortController();
  // Or the page that is left up would soon warn that CA has gone silent.
  const loop = { name: "CA's loop", intervalMs: 10 * SECOND, pass: () => client.refresh() };
  startLoop({ clock, log, signal: stopped.signal }, loop);

  return {
    sandbox,
    client,
    cluster: createCluster(sandbox.kube, { clock, log, namespace }),
    statusUrl: `http://${service.addresses.http}/`,
    configure(next) {
      overlay = next;
      service.reloadConfig();
    },
    async until(what, condition) {
      const deadline = clock.now() + PATIENCE_MS;
      const serving = (): Promise<boolean> =>
        client.refresh().then(
          () => true,
          () => false,
        );
      while (!((await serving()) && (await condition()))) {
        if (clock.now() > deadline) throw new Error(`the demo gave up waiting for ${what}`);
        await sleep(clock, 0.1 * SECOND);
        clock.skip(0.4 * SECOND);
      }
    },
    async stop() {
      stopped.abort();
      client.close();
      await service.stop();
    },
  };
}
