import { isUtf8 } from "node:buffer";
import type { Identity } from "../model/identity.js";
import { taintId, type Taint } from "../model/node.js";
import { messageOf } from "../runtime/log.js";
import type { Findings, Origin } from "../yaml/findings.js";
import { parseYaml } from "../yaml/parse.js";
import { child, textOf, type Tree } from "../yaml/tree.js";
import { writeYaml } from "../yaml/write.js";
import { canonicalText, configDigestOf } from "./digest.js";
import { Documents, kindOf } from "./documents.js";
import { parseKubeletImage } from "./kubelet-image.js";
import { isStartupTaint, liftIdentity } from "./lift.js";
import type { MachineConfig } from "./machine-config.js";
import { forEveryServer } from "./one-machine.js";
import { DEFAULT_RESERVES, reservesOf } from "./reserves.js";
import { MAX_USER_DATA_BYTES, packUserData, unpackUserData } from "./user-data.js";

/** Judged by the text, so that a Talos config with a slip in it is refused and not passed on. */
const TALOS_MARK =
  /(^\s?|[{,])["']?machine["']?\s*:|^[ \t]*["']?(api)?version["']?: *["']?v1alpha1\b/im;
/** A talosconfig, a kubeconfig or Talos's secrets bundle, as YAML or JSON. */
const CREDENTIALS_MARK = /(^|\n)(contexts|trustdinfo):|^\s*\{.*"(contexts|trustdinfo)"\s*:/s;
/** How cloud-init's formats begin. The files that they write may look like anything. */
const CLOUD_INIT_MARK =
  /^\s*(#!|#cloud-(config|boothook)|## *template: *jinja|Content-Type:|MIME-Version:)/i;

const UNMANAGED = {
  isTalos: false,
  waitsForCcm: false,
  kubernetesVersion: undefined,
  reserves: DEFAULT_RESERVES,
  moved: { labels: {}, taints: [] },
  lastingTaints: [],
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
  const isCloudInit = CLOUD_INIT_MARK.test(text ?? "");
  if (text === undefined) {
    findings.fault(at, "is gzip that is damaged or unpacks to over 1 MiB; give the YAML itself");
  } else if (!isCloudInit && CREDENTIALS_MARK.test(text)) {
    findings.fault(at, "holds an administrator's credentials; give the worker's machine config");
  } else if (isCloudInit || !TALOS_MARK.test(text)) {
    // The API takes text, so bytes of any other kind travel as what they decode to.
    return foreignUserData(isUtf8(bytes) ? Buffer.from(bytes).toString() : text, at, findings);
  } else {
    const trees = parseYaml(text, file, findings);
    if (trees && isWorker(trees, at, findings)) {
      return ifItFits(talosConfig(new Documents(trees), restated, findings), at, findings);
    }
  }
  return undefined;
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
  if (text.trim() === "") {
    findings.fault(at, "is empty, so no server would join; give the worker's machine config");
  } else if (bytes > MAX_USER_DATA_BYTES) {
    findings.fault(at, `is ${bytes} bytes, and Hetzner takes ${MAX_USER_DATA_BYTES}; shorten it`);
  } else {
    findings.warn(
      at,
      "is not a Talos config and is passed on unchanged, so placement, labels and taints are " +
        "applied only after a node joins",
    );
    return { ...UNMANAGED, digest: configDigestOf(text), render: () => text };
  }
  return undefined;
}

function isWorker(trees: readonly Tree[], at: Origin, findings: Findings): boolean {
  const [classic, second] = trees.filter((tree) => kindOf(tree) === undefined);
  const type = child(classic, "machine", "type");
  const caKey = child(classic, "machine", "ca", "key");
  const whole = "give the whole worker.yaml from `talosctl gen config`";
  if (second) {
    findings.fault(
      second.at,
      "Talos takes one document without a kind; merge patches into the first",
    );
  } else if (type && /^(controlplane|init)$/i.test(textOf(type) ?? "")) {
    findings.fault(type.at, `this is a control-plane config; ${whole}`);
  } else if (caKey && textOf(caKey)) {
    findings.fault(caKey.at, `only a control-plane config holds the CA's key; ${whole}`);
  } else if (!/^(worker|join)$/.test(textOf(type) ?? "") || !child(classic, "version")) {
    findings.fault(type?.at ?? at, `needs version: v1alpha1 and machine.type: worker; ${whole}`);
  } else {
    return true;
  }
  return false;
}

function talosConfig(original: Documents, restated: Identity, findings: Findings): MachineConfig {
  const shared = forEveryServer(original, findings);
  const { documents, moved, ownTaints } = liftIdentity(shared, restated, findings);
  const { repository, version, flavour } = parseKubeletImage(textOf(documents.get("image")));
  const unversioned = withTaints(documents, ownTaints).with("image", [], repository + flavour);
  return {
    isTalos: true,
    digest: configDigestOf(canonicalText(unversioned.trees)),
    kubernetesVersion: version,
    waitsForCcm:
      documents.flag("cloud-provider").some(({ text }) => text === "external") ||
      /^(true|yes|on)$/i.test(textOf(documents.get("externalCloudProvider")) ?? ""),
    reserves: reservesOf(documents, findings),
    moved,
    lastingTaints: ownTaints.filter((taint) => !isStartupTaint(taint)),
    render({ labels, taints, kubernetesVersion = version }) {
      const pairs = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
      let edited = withTaints(documents, [...ownTaints, ...taints]);
      if (pairs.length > 0) edited = edited.with("args", ["node-labels"], pairs.sort().join(","));
      if (kubernetesVersion !== version) {
        edited = edited.with("image", [], `${repository}:${kubernetesVersion}${flavour}`);
      }
      return packUserData(writeYaml(edited.trees));
    },
  };
}

/** The API server refuses a Node with two taints of one key and effect, so the last one wins. */
function withTaints(documents: Documents, taints: readonly Taint[]): Documents {
  const unique = [...new Map(taints.map((taint) => [taintId(taint), taint])).values()];
  const list = unique.map(({ key, value, effect }) => ({ key, value: value || undefined, effect }));
  return list.length === 0 ? documents : documents.with("config", ["registerWithTaints"], list);
}
