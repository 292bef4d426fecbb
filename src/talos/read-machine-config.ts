import { isUtf8 } from "node:buffer";
import type { Identity } from "../model/identity.js";
import { distinctTaints, type Taint } from "../model/node.js";
import { messageOf } from "../runtime/log.js";
import type { Findings, Origin } from "../yaml/findings.js";
import { parseYaml } from "../yaml/parse.js";
import { child, textOf, type Tree } from "../yaml/tree.js";
import { writeYaml } from "../yaml/write.js";
import { canonicalText, configDigestOf } from "./digest.js";
import { Documents, isTrue, kindOf } from "./documents.js";
import { checkJoins, checkLastWord, endpointOf, GIVE_THE_WHOLE, isWorker } from "./joining.js";
import { checkKubeletSettings, parseKubeletImage } from "./kubelet-settings.js";
import { isStartupTaint, liftIdentity } from "./lift.js";
import type { MachineConfig } from "./machine-config.js";
import { forEveryServer, withHostname } from "./one-machine.js";
import { DEFAULT_RESERVES, reservesOf } from "./reserves.js";
import { formatOf, MAX_USER_DATA_BYTES, packUserData, unpackUserData } from "./user-data.js";

const PRIVATE_IPV4 = /^(10\.\d+|172\.(1[6-9]|2\d|3[01])|192\.168)\.\d+\.\d+$/;

const UNUSABLE = {
  empty: "is empty, so no server would join; give the worker's machine config",
  cutOff: `is cut off before its first setting, or inside its base64; ${GIVE_THE_WHOLE}`,
  credentials: "holds an administrator's credentials; give the worker's machine config",
};

const UNMANAGED = {
  isTalos: false,
  waitsForCcm: false,
  kubernetesVersion: undefined,
  reserves: DEFAULT_RESERVES,
  moved: { labels: {}, taints: [] },
  lastingTaints: [],
  startupTaints: [],
  privateEndpoint: undefined,
};

/** Stands in where a config is only being checked, and its worker config is not at hand. */
export const ABSENT_MACHINE_CONFIG: MachineConfig = {
  ...UNMANAGED,
  isTalos: true,
  digest: "",
  render() {
    throw new Error("there is no worker config; set talos.machineConfig");
  },
};

/**
 * Takes YAML, or base64 or gzip of it. Undefined, with a fault, for what cannot be used. Labels and
 * taints that another source has `restated` are left to that source.
 */
export function readMachineConfig(
  bytes: Uint8Array,
  file: string,
  findings: Findings,
  restated: Identity = { labels: {}, taints: [] },
): MachineConfig | undefined {
  const at = { file, key: "" };
  const text = unpackUserData(bytes);
  if (text === undefined) {
    findings.fault(at, "is gzip that is damaged or unpacks to over 1 MiB; give the YAML itself");
    return undefined;
  }
  // The API takes text, so bytes of any other kind travel as what they decode to.
  const unchanged = isUtf8(bytes) ? Buffer.from(bytes).toString() : text;
  const format = formatOf(text);
  if (format === "other") return foreignUserData(unchanged, at, findings);
  if (format !== "talos") {
    findings.fault(at, UNUSABLE[format]);
    return undefined;
  }
  const trees = parseYaml(text, file, findings);
  if (trees && joinsOmni(trees)) return foreignUserData(unchanged, at, findings);
  if (!trees || !isWorker(trees, at, findings)) return undefined;
  const documents = new Documents(trees);
  const config = talosConfig(documents, restated, findings);
  checkJoins(documents, at, findings);
  checkLastWord(text, trees, findings);
  checkKubeletSettings(documents, findings);
  return ifItFits(config, at, findings);
}

/** Such a config only links the machine to Omni, which then sends the rest. */
function joinsOmni(trees: readonly Tree[]): boolean {
  return (
    trees.every((tree) => kindOf(tree)?.endsWith("Config")) &&
    trees.some((tree) => kindOf(tree) === "SideroLinkConfig" && textOf(child(tree, "apiUrl")))
  );
}

function ifItFits(
  config: MachineConfig,
  at: Origin,
  findings: Findings,
): MachineConfig | undefined {
  try {
    config.render({ labels: {}, taints: [] });
    return config;
  } catch (error) {
    findings.fault(at, messageOf(error));
    return undefined;
  }
}

function foreignUserData(text: string, at: Origin, findings: Findings): MachineConfig | undefined {
  const bytes = Buffer.byteLength(text);
  if (bytes > MAX_USER_DATA_BYTES) {
    findings.fault(at, `is ${bytes} bytes, and Hetzner takes ${MAX_USER_DATA_BYTES}; shorten it`);
    return undefined;
  }
  findings.warn(
    at,
    "is not a Talos config and is passed on unchanged, so placement, labels and taints are " +
      "applied only after a node joins",
  );
  return { ...UNMANAGED, digest: configDigestOf(text), render: () => text };
}

function talosConfig(original: Documents, restated: Identity, findings: Findings): MachineConfig {
  const shared = forEveryServer(original, findings);
  const { documents, moved, ownTaints } = liftIdentity(shared, restated, findings);
  const { repository, version, flavour } = parseKubeletImage(textOf(documents.get("image")));
  const unversioned = withTaints(documents, ownTaints).with("image", [], repository + flavour);
  const host = endpointOf(documents)?.hostname ?? "";
  return {
    isTalos: true,
    digest: configDigestOf(canonicalText(unversioned.trees)),
    kubernetesVersion: version,
    waitsForCcm:
      documents.flag("cloud-provider").some(({ text }) => text === "external") ||
      isTrue(documents.get("externalCloudProvider")),
    reserves: reservesOf(documents, findings),
    moved,
    lastingTaints: ownTaints.filter((taint) => !isStartupTaint(taint)),
    startupTaints: ownTaints.filter(isStartupTaint).map(({ key }) => key),
    // KubeSpan carries private addresses over the public network.
    privateEndpoint:
      PRIVATE_IPV4.test(host) && !isTrue(documents.get("kubeSpan")) ? host : undefined,
    render({ name, labels, taints, kubernetesVersion = version }) {
      const pairs = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
      let edited = withTaints(documents, [...ownTaints, ...taints]);
      if (pairs.length > 0) edited = edited.with("args", ["node-labels"], pairs.sort().join(","));
      if (kubernetesVersion !== version) {
        edited = edited.with("image", [], `${repository}:${kubernetesVersion}${flavour}`);
      }
      if (name !== undefined) edited = withHostname(edited, name, original);
      return packUserData(writeYaml(edited.trees));
    },
  };
}

function withTaints(documents: Documents, taints: readonly Taint[]): Documents {
  const unique = distinctTaints(taints);
  const list = unique.map(({ key, value, effect }) => ({ key, value: value || undefined, effect }));
  return list.length === 0 ? documents : documents.with("config", ["registerWithTaints"], list);
}
