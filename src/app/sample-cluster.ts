import { createCluster } from "../kubernetes/client.js";
import { survey, type Survey } from "../operations/init/survey.js";
import { systemClock as clock } from "../runtime/clock.js";
import { silentLog as log } from "../runtime/log.js";
import { joinMachines } from "../sandbox/cluster/join.js";
import { MemoryApi } from "../sandbox/cluster/memory-api.js";
import { SandboxProject } from "../sandbox/hetzner/project.js";
import { openProjectReadOnly } from "./clients.js";

/** What `init --sandbox` finds: three control planes in three locations of a simulated project. */
export async function surveySample(): Promise<Survey> {
  const project = new SandboxProject({ clock });
  const kube = new MemoryApi({ clock });
  const ended = new AbortController();
  const nodes = joinMachines(project, kube, { clock, log, signal: ended.signal, ccm: "hetzner" });
  try {
    const networkIds = [project.addNetwork("prod").id];
    project.addFirewall("prod");
    project.addSshKey("admin");
    project.addSnapshot({ labels: { os: "talos", version: "v1.12.6" } });
    for (const location of ["fsn1", "nbg1", "hel1"]) {
      const name = `control-plane-${location}`;
      const { id } = project.addServer({ name, location, networkIds, labels: { cluster: "prod" } });
      await nodes.addStaticNode({ name, location, serverId: id, controlPlane: true });
    }
    const { endpoint, exchange, token } = project;
    const hetzner = openProjectReadOnly({ endpoint, exchange, token: () => token });
    const cluster = createCluster(kube, { clock, log, namespace: "" });
    return await survey(hetzner, { kube, cluster }, clock.now());
  } finally {
    ended.abort();
    project.stop();
  }
}
