import type { Command } from "commander";

export interface ClusterOptions {
  kubeconfig?: string;
  namespace: string;
}

export function addClusterOptions(command: Command): Command {
  return command
    .option("--kubeconfig <file>", "default: KUBECONFIG, the pod's own account, or ~/.kube/config")
    .option(
      "-n, --namespace <name>",
      "where the provider keeps its Lease and notes",
      process.env.POD_NAMESPACE || "kube-system",
    );
}
