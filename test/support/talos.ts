import { stringify } from "yaml";
import { readMachineConfig } from "../../src/talos/read-machine-config.js";
import { Findings } from "../../src/yaml/findings.js";
import { workerConfig } from "./config.js";

/** One more document of a machine config. */
export function document(kind: string, fields = {}): string {
  return `---\n${stringify({ apiVersion: "v1alpha1", kind, ...fields })}`;
}

export function readWorker(text: string | Uint8Array) {
  const findings = new Findings();
  const config = readMachineConfig(Buffer.from(text), "worker.yaml", findings);
  return { config, faults: [...findings.faults], warnings: [...findings.warnings] };
}

const moved = { id: undefined, secret: undefined, clusterName: undefined, controlPlane: undefined };

/** The example in the layout of Talos 1.14. */
export const WORKER_1_14 = [
  workerConfig({ machine: { kubelet: undefined }, cluster: { ...moved, ca: undefined } }),
  document("DiscoveryServiceConfig", {
    name: "default",
    endpoint: "https://discovery.example.com/",
  }),
  document("DiscoveryIdentityConfig", { clusterID: "aWQ=", clusterSecret: "c2VjcmV0" }),
  document("HostnameConfig", { auto: "stable" }),
  document("KubeClusterConfig", { clusterName: "prod", endpoint: "https://k8s.example.com:6443" }),
  document("KubeNodeConfig", { nodeIP: {} }),
  document("KubeletConfig", { image: "ghcr.io/siderolabs/kubelet:v1.34.3", config: {} }),
  document("KubeNetworkConfig", { dnsDomain: "cluster.local" }),
  document("KubeAPIServerCAConfig", {
    acceptedCAs: ["-----BEGIN CERTIFICATE-----\nZmFrZQ==\n-----END CERTIFICATE-----\n"],
  }),
  document("KubePrismConfig", { port: 7445 }),
].join("");
