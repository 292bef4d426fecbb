// A real cluster-autoscaler with its own waits, on the in-tree provider or on ours.
import { workerConfig } from "../../test/support/config.js";
import { startProcess } from "../../test/support/processes.js";
import { startUnhurried } from "../../test/support/real-autoscaler.js";
import type { Stage } from "../../test/support/stage.js";

/** The releases whose in-tree provider reads HCLOUD_ENDPOINT. Older ones call the real Hetzner. */
const HONOURS_ENDPOINT = /^1\.3[2-6]\.\d+$/;
const LOCAL = ["--address=127.0.0.1:0", "--v=1"];

/** CA has no flag for it, but logs it before it gives up on a kubeconfig that is not there. */
export async function releaseOf(binary: string) {
  const flags = ["--cloud-provider=externalgrpc", "--kubeconfig=/dev/null/missing", ...LOCAL];
  const { stderr } = await startProcess(binary, flags).exited;
  return /Cluster Autoscaler v?(\S+)/.exec(stderr)?.[1] ?? "of an unknown release";
}

export function canUseSandbox(release: string) {
  return HONOURS_ENDPOINT.test(release);
}

export async function startInTree(
  binary: string,
  stage: Stage,
  { pools, hetzner },
  ...more: string[]
) {
  const release = await releaseOf(binary);
  if (!canUseSandbox(release)) throw new Error(`CA ${release} might call the real Hetzner`);
  const nodeConfigs = pools.map(({ name }) => {
    const extraArgs = { "node-labels": `hcloud/node-group=${name}` };
    return [name, { cloudInit: workerConfig({ machine: { kubelet: { extraArgs } } }) }];
  });
  const config = {
    // An id spares it a search for the image at every create.
    imagesForArch: { amd64: String(stage.project.snapshots().find(isAmd64).id) },
    nodeConfigs: Object.fromEntries(nodeConfigs),
  };
  const flags = [
    "--cloud-provider=hetzner",
    "--expander=least-waste",
    `--kubeconfig=${stage.adminKubeconfig}`,
    ...pools.map((it) => `--nodes=${it.min}:${it.max}:${it.serverType}:${it.location}:${it.name}`),
  ];
  return startProcess(binary, [...flags, ...LOCAL, ...more], {
    ...stage.env,
    HCLOUD_CLUSTER_CONFIG: Buffer.from(JSON.stringify(config)).toString("base64"),
    HCLOUD_NETWORK: hetzner.network,
    // Go uses a proxy for every host but loopback, so a call to any other finds a closed port.
    HTTPS_PROXY: "http://127.0.0.1:1",
    NO_PROXY: "",
    no_proxy: "",
  });
}

export async function startOurs(binary: string, stage: Stage) {
  const serve = await stage.serve();
  await serve.ready();
  return startUnhurried(binary, stage, serve.addresses);
}

function isAmd64({ architecture }) {
  return architecture === "amd64";
}
