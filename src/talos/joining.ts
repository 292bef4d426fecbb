import type { Findings, Origin } from "../yaml/findings.js";
import { decodeBase64 } from "../yaml/text.js";
import { child, entriesOf, isNull, itemsOf, textOf, type Tree } from "../yaml/tree.js";
import { isTrue, kindOf, type Documents } from "./documents.js";

// A config that cannot join gives a running server and no Node. A rollout at a pool's max would
// first give up a working node for it.

export const GIVE_THE_WHOLE = "give the whole worker.yaml from `talosctl gen config`";

/** The keys of the classic document, which Talos 1.8 to 1.14 decode strictly. New ones go elsewhere. */
const CLASSIC_KEYS = {
  "": "version debug persist machine cluster",
  machine:
    "acceptedCAs baseRuntimeSpecOverrides ca certSANs controlPlane disks env features files install " +
    "kernel kubelet logging network nodeAnnotations nodeLabels nodeTaints pods registries " +
    "seccompProfiles sysctls sysfs systemDiskEncryption time token type udev",
  "machine.kubelet":
    "clusterDNS credentialProviderConfig defaultRuntimeSeccompProfileEnabled " +
    "disableManifestsDirectory extraArgs extraConfig extraMounts image nodeIP registerWithFQDN " +
    "skipNodeRegistration",
  cluster:
    "acceptedCAs adminKubeconfig aescbcEncryptionSecret aggregatorCA allowSchedulingOnControlPlanes " +
    "allowSchedulingOnMasters apiServer ca clusterName controlPlane controllerManager coreDNS " +
    "discovery etcd externalCloudProvider extraManifestHeaders extraManifests id inlineManifests " +
    "network proxy scheduler secret secretboxEncryptionSecret serviceAccount token",
};

/** Talos 1.14 refuses each of these documents beside the classic keys that it replaces. */
const REPLACED_BY = {
  KubeletConfig: ["machine.kubelet"],
  KubeClusterConfig: ["cluster.clusterName", "cluster.controlPlane.endpoint"],
  KubeAPIServerCAConfig: ["cluster.ca"],
  KubeNetworkConfig: ["cluster.network"],
  DiscoveryIdentityConfig: ["cluster.id", "cluster.secret"],
  DiscoveryServiceConfig: ["cluster.discovery"],
};

/** The only form in which the API server takes a bootstrap token. */
const BOOTSTRAP_TOKEN = /^[a-z0-9]{6}\.[a-z0-9]{16}$/;

/** Whether the documents are a worker's at all. If not, one fault says what they are. */
export function isWorker(trees: readonly Tree[], at: Origin, findings: Findings): boolean {
  const [classic, second] = trees.filter((tree) => kindOf(tree) === undefined);
  const type = child(classic, "machine", "type");
  const caKey = ["machine", "cluster"]
    .map((part) => child(classic, part, "ca", "key"))
    .find(textOf);
  const isVersioned = textOf(child(classic, "version")) === "v1alpha1";
  if (second) {
    findings.fault(
      second.at,
      "Talos takes one document without a kind; merge patches into the first",
    );
  } else if (type && /^(controlplane|init)$/i.test(textOf(type) ?? "")) {
    findings.fault(type.at, `this is a control-plane config; ${GIVE_THE_WHOLE}`);
  } else if (caKey) {
    findings.fault(caKey.at, `only a control-plane config holds the CA's key; ${GIVE_THE_WHOLE}`);
  } else if (!/^(worker|join)$/.test(textOf(type) ?? "") || !isVersioned) {
    const message = `needs version: v1alpha1 and machine.type: worker; ${GIVE_THE_WHOLE}`;
    findings.fault(type?.at ?? at, message);
  } else {
    return true;
  }
  return false;
}

/** Reports what Talos would refuse in a worker's config, or a node could not join without. */
export function checkJoins(documents: Documents, at: Origin, findings: Findings): void {
  const lacking = Object.entries(partsOf(documents)).filter(([, isWhole]) => !isWhole);
  if (lacking.length > 0) {
    const names = lacking.map(([name]) => name).join("; ");
    findings.fault(at, `cannot join without ${names}. Is it cut off? If so, ${GIVE_THE_WHOLE}`);
  }
  checkClassic(documents, findings);
  checkOtherDocuments(documents, findings);
}

/** YAML reads what is left of a last key, or of a last `true`, as a value. Talos 1.12 refuses it. */
export function checkLastWord(text: string, trees: readonly Tree[], findings: Findings): void {
  let last = trees.at(-1);
  while (last && last.kind !== "scalar") last = itemsOf(last).at(-1) ?? entriesOf(last).at(-1)?.[1];
  if (!last?.plain || !/^[a-z]+$/i.test(last.text)) return;
  const standsAlone = text.trimEnd().split("\n").at(-1)?.trim() === last.text;
  if (standsAlone || /^(t|tr|tru|f|fa|fal|fals)$/.test(last.text)) {
    findings.fault(last.at, `ends in the middle of a word, as if cut off; ${GIVE_THE_WHOLE}`);
  }
}

/** What a node needs, and whether it is there in full. */
function partsOf(documents: Documents): Record<string, boolean> {
  const certificates = (part: string): (Tree | undefined)[] => [
    documents.classic(`${part}.ca.crt`),
    ...itemsOf(documents.classic(`${part}.acceptedCAs`)).map((ca) => child(ca, "crt")),
  ];
  const newCa = documents.find("KubeAPIServerCAConfig");
  const usesDiscovery =
    documents.find("DiscoveryServiceConfig") !== undefined ||
    (isTrue(documents.classic("cluster.discovery.enabled")) &&
      !isTrue(documents.classic("cluster.discovery.registries.service.disabled")));
  return {
    "a token in machine.token": Boolean(textOf(documents.classic("machine.token"))),
    "a certificate in machine.ca.crt": areCertificates(certificates("machine")),
    "a URL in cluster.controlPlane.endpoint or KubeClusterConfig":
      endpointOf(documents) !== undefined,
    "a token of 6 and 16 characters in cluster.token": BOOTSTRAP_TOKEN.test(
      textOf(documents.classic("cluster.token")) ?? "",
    ),
    "a certificate in cluster.ca.crt or KubeAPIServerCAConfig": areCertificates([
      ...certificates("cluster"),
      child(newCa, "issuingCA", "cert"),
      ...itemsOf(child(newCa, "acceptedCAs")),
    ]),
    "cluster.id and cluster.secret, or DiscoveryIdentityConfig, for discovery":
      !usesDiscovery || Boolean(textOf(documents.get("id")) && textOf(documents.get("secret"))),
  };
}

export function endpointOf(documents: Documents): URL | undefined {
  const text = textOf(documents.get("endpoint")) ?? "";
  return /^https?:\/\//i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
}

/** At least one, as PEM or base64. What begins as PEM must end as PEM. */
function areCertificates(trees: readonly (Tree | undefined)[]): boolean {
  const begin = "-----BEGIN";
  const texts = trees.flatMap((tree) => textOf(tree) || []);
  return (
    texts.length > 0 &&
    texts.every((text) => {
      const pem = text.startsWith("-") ? text : decodeBase64(text)?.toString();
      if (pem === undefined) return false;
      return (
        !begin.startsWith(pem.trim().slice(0, begin.length)) ||
        /-----END [A-Z ]+-----\s*$/.test(pem)
      );
    })
  );
}

function checkClassic(documents: Documents, findings: Findings): void {
  for (const [path, known] of Object.entries(CLASSIC_KEYS)) {
    for (const [key, { at }] of entriesOf(documents.classic(path))) {
      if (known.split(" ").includes(key)) continue;
      findings.fault(
        at,
        "Talos refuses a key that it does not know; check its spelling and indent",
      );
    }
  }
  const links = itemsOf(documents.get("interfaces"));
  const apiAccess = documents.classic("machine.features.kubernetesTalosAPIAccess.enabled");
  const controlPlaneOnly = [
    documents.classic("cluster.etcd"),
    isTrue(apiAccess) ? apiAccess : undefined,
    ...[...links, ...links.flatMap((link) => itemsOf(child(link, "vlans")))].map((link) =>
      child(link, "vip"),
    ),
  ];
  for (const { at } of controlPlaneOnly.filter(isStated)) {
    findings.fault(at, "Talos allows this only on a control plane; remove it");
  }
  const persist = documents.classic("persist");
  if (isStated(persist) && !isTrue(persist))
    findings.fault(persist.at, "Talos needs this to be true");
}

function checkOtherDocuments(documents: Documents, findings: Findings): void {
  const seen = new Set<string>();
  for (const tree of documents.trees) {
    const kind = child(tree, "kind");
    if (!kind) continue;
    const id = `${textOf(kind)} ${textOf(child(tree, "name"))}`;
    const objection = seen.has(id)
      ? `Talos refuses a second ${textOf(kind)}; merge it into the first`
      : objectionTo(tree, documents);
    if (objection) findings.fault(kind.at, objection);
    seen.add(id);
  }
  const kubelet = documents.find("KubeletConfig");
  if (kubelet && !documents.find("KubeNetworkConfig") && !documents.classic("cluster.network")) {
    findings.warn(
      kubelet.at,
      "Talos 1.14 starts no kubelet without KubeNetworkConfig or cluster.network",
    );
  }
}

function objectionTo(tree: Tree, documents: Documents): string | undefined {
  const kind = kindOf(tree) ?? "";
  const has = (key: string): boolean => Boolean(textOf(child(tree, key)));
  if (!kind.endsWith("Config"))
    return `Talos has no document of the kind ${kind}; is the file cut off?`;
  if (
    kind === "HostnameConfig" &&
    !has("hostname") &&
    !/^(stable|off)$/.test(textOf(child(tree, "auto")) ?? "")
  ) {
    return "HostnameConfig needs auto: stable";
  }
  const [, replaced = []] = Object.entries(REPLACED_BY).find(([name]) => name === kind) ?? [];
  const conflict = replaced.find((path) => isStated(documents.classic(path)));
  if (conflict) return `Talos refuses ${kind} beside ${conflict}; keep one`;
  return kind === "KubeletConfig" && !has("image") ? "KubeletConfig needs an image" : undefined;
}

function isStated(tree: Tree | undefined): tree is Tree {
  return tree !== undefined && !isNull(tree) && textOf(tree) !== "";
}
