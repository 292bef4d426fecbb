import { examine } from "../../src/doctor/examine.js";
import { gather } from "../../src/doctor/facts.js";
import { statusIn } from "../monitoring/scene.js";
import { create, pod } from "../support/cluster.js";
import { clientFor } from "../support/hetzner.js";
import { createWorld, pool, type World, type WorldOptions } from "../support/world.js";

export const HETZNER = { network: "net", firewalls: ["wall"], sshKeys: ["key"] };

export async function runPod(
  api,
  name,
  container,
  { namespace = "kube-system", ready = true } = {},
) {
  const spec = { containers: [{ name: "main", ...container }] };
  await create(api, pod(name, { namespace, spec }));
  const status = {
    phase: "Running",
    conditions: [{ type: "Ready", status: ready ? "True" : "False" }],
  };
  await api.request("PATCH", `/api/v1/namespaces/${namespace}/pods/${name}/status`, { status });
}

export const CCM = { image: "hetznercloud/hcloud-cloud-controller-manager:v1.29.0" };

/** A set-up with nothing wrong, but for what the arguments change. */
export async function healthyWorld(document = {}, options: WorldOptions = {}) {
  const world = await createWorld({ hetzner: HETZNER, pools: [pool()], ...document }, options);
  if (!options.ccm) await runPod(world.api, "ccm", CCM);
  return world;
}

/**
 * The cluster in memory has no authoriser, discovery or proxy, so those are answered here. The
 * tests on a real control plane cover them.
 */
export async function diagnose(world: World, { longhorn = false, ...sources } = {}) {
  const { clock, project, api, config } = world;
  const sent = [];
  async function request(method, path, body) {
    sent.push(`${method} ${path}`);
    if (path.endsWith("accessreviews")) return { status: { allowed: true } };
    if (path.endsWith("/kube-system/pods/provider:8087/proxy/status")) return statusIn(world);
    if (longhorn && path === "/apis/longhorn.io/v1beta2") return {};
    return api.request(method, path, body);
  }
  const gathered = gather({
    clock,
    loadConfig: () => ({ config, warnings: [], files: [] }),
    hetzner: () => clientFor(project, clock),
    kube: async () => ({ request }),
    namespace: "kube-system",
    serviceAccount: "hetzner-autoscaler",
    ...sources,
  });
  const diagnosis = await clock.run(examine(gathered));
  const problems = diagnosis.findings.filter(({ level }) => level !== "ok");
  return { ...diagnosis, problems, sent };
}
