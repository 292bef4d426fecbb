import { UNINITIALIZED_TAINT } from "../model/names.js";
import type { ExpanderName } from "../model/node-group.js";
import { formatDuration, MINUTE } from "../units/duration.js";
import type { Config } from "./model.js";

/** Where CA finds us. The paths are those in CA's own container. */
export interface Wiring {
  cloudConfig: string;
  expanderUrl: string;
  expanderCert: string;
}

export const DEFAULT_WIRING: Wiring = {
  cloudConfig: "/etc/hetzner-autoscaler/ca/cloud-config.yaml",
  expanderUrl: "127.0.0.1:8088",
  expanderCert: "/etc/hetzner-autoscaler/expander/tls.crt",
};

/** What CA 1.31 to 1.36 does without the flags. */
export const STOCK_SCALE_DOWN = { unneededMs: 10 * MINUTE, utilizationThreshold: 0.5 };

/** What CA 1.31 to 1.36 goes on with when our expander does not answer. It has nothing like Spread. */
const BUILT_IN: Record<ExpanderName, readonly string[]> = {
  LeastNodes: ["most-pods", "least-nodes"],
  LeastWaste: ["least-waste"],
  Price: ["price"],
  Spread: [],
  Random: ["random"],
};

/** CA must wait longer for a node than we do, so that we are the ones who say why it failed. */
const PROVISION_MARGIN_MS = 5 * MINUTE;

const KNOWN_TO_CA = /^(startup|ignore)-taint\.cluster-autoscaler\.kubernetes\.io\//;

/** There is no ceiling among them: CA learns of those through each group's maximum size. */
export function autoscalerFlags(config: Config, wiring: Partial<Wiring> = {}): string[] {
  return flagValuesOf(config, wiring).flatMap(([name, values]) =>
    values.map((it) => `--${name}=${it}`),
  );
}

/** Every flag that a config can set, with no value where this one does not. */
export function flagValuesOf(
  config: Config,
  wiring: Partial<Wiring> = {},
): [name: string, values: string[]][] {
  const { cloudConfig, expanderUrl, expanderCert } = { ...DEFAULT_WIRING, ...wiring };
  const { scaleDown, autoscaler } = config;
  const plans = config.pools.some(({ choosesType }) => choosesType);
  // Any other would take a dear type as readily as a cheap one.
  const names = plans ? new Set<ExpanderName>(["Price", ...config.expander]) : config.expander;
  const chain = [...names].flatMap((name) => BUILT_IN[name]);
  // CA refuses to start when an expander follows `random` (1.36: expander/factory).
  const reachable = chain.slice(0, chain.indexOf("random") + 1 || chain.length);
  const flags = {
    "cloud-provider": "externalgrpc",
    "cloud-config": cloudConfig,
    expander: ["grpc", ...reachable].join(","),
    "grpc-expander-url": expanderUrl,
    "grpc-expander-cert": expanderCert,
    "node-info-cache-expire-time": "1m",
    // Or CA 1.31 to 1.36 takes a Node that waits for the CCM or CNI as useless, and buys another.
    "startup-taint": [UNINITIALIZED_TAINT, ...startupTaintsOf(config)],
    "max-node-provision-time": formatDuration(config.joinTimeoutMs + PROVISION_MARGIN_MS),
    // A mix of types takes a loop for each. This is the default from 1.35.
    "frequent-loops-enabled": plans || undefined,
    "scale-down-unneeded-time":
      scaleDown.unneededMs === undefined ? undefined : formatDuration(scaleDown.unneededMs),
    "scale-down-utilization-threshold": scaleDown.utilizationThreshold,
    "ignore-daemonsets-utilization": autoscaler.ignoreDaemonSetsUtilization || undefined,
    "skip-nodes-with-local-storage": autoscaler.skipNodesWithLocalStorage,
    "skip-nodes-with-system-pods": autoscaler.skipNodesWithSystemPods,
    "capacity-buffer-controller-enabled": autoscaler.capacityBuffers || undefined,
    "capacity-buffer-pod-injection-enabled": autoscaler.capacityBuffers || undefined,
    // The buffer controller cannot write a status in protobuf, which is CA 1.36's default.
    "kube-api-content-type": autoscaler.capacityBuffers ? "application/json" : undefined,
  };
  return Object.entries(flags).map(([name, values]) => [name, [values ?? []].flat().map(String)]);
}

/** As `--name=value`, `--name value` or `--name`, also inside a shell's command line. */
const FLAG = /(?<!\S)--?([\w-]+)(?:(?:=|\s+(?!-))["']?([^\s"'\\]*))?/g;

/** Each value that a container's command and arguments give this flag. */
export function flagIn(words: readonly string[], name: string): string[] {
  const flags = [...words.join(" ").matchAll(FLAG)];
  return flags.flatMap(([, other, value]) => (other === name ? value || "true" : []));
}

/** The start-up taints of the pools' worker configs, less those that CA knows of in any case. */
export function startupTaintsOf({ pools }: Config): string[] {
  const keys = new Set(pools.flatMap(({ talos }) => talos.machineConfig.startupTaints));
  return [...keys].filter((key) => key !== UNINITIALIZED_TAINT && !KNOWN_TO_CA.test(key)).sort();
}
