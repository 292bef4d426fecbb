import { Option, type Command } from "commander";

export function addClusterOptions(command: Command): Command {
  return command.addOption(kubeconfigOption()).addOption(namespaceOption());
}

export function namespaceOption(): Option {
  return new Option(
    "-n, --namespace <name>",
    "where the provider keeps its Lease and notes",
  ).default(process.env.POD_NAMESPACE || "kube-system");
}

export function kubeconfigOption(): Option {
  return new Option(
    "--kubeconfig <file>",
    "default: KUBECONFIG, the pod's own account, or ~/.kube/config",
  );
}
