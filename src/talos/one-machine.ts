import type { Findings } from "../yaml/findings.js";
import { child, itemsOf, textOf, withoutChild, type Tree } from "../yaml/tree.js";
import { Documents, isTrue, kindOf } from "./documents.js";

const DATA_VOLUMES = new Set(["UserVolumeConfig", "RawVolumeConfig", "SwapVolumeConfig"]);
const LINKS = new Set([
  "LinkConfig",
  "VLANConfig",
  "BondConfig",
  "BridgeConfig",
  "VRFConfig",
  "WireguardConfig",
]);
const NOT_SYSTEM_DISK = /![\s(]*system_disk|system_disk\s*(==\s*false|!=\s*true)/;
const SYSTEM_DISK = /\bsystem_disk\b|==\s*["']\/dev\/sda["']/;
/** As a node-ip, these only choose the address family. */
const ANY_ADDRESS = new Set(["0.0.0.0", "::"]);

/** A config copied from one machine can hold its name, addresses and disks. A pool shares none. */
export function forEveryServer(original: Documents, findings: Findings): Documents {
  for (const { at } of staticAddresses(original)) {
    findings.warn(
      at,
      "is a fixed address, and every server would share it; unless that is meant, remove it and " +
        "use DHCP, with a whole subnet in nodeIP.validSubnets",
    );
  }
  const { trees } = withoutIdentity(original.without("disks"), findings);
  return new Documents(trees.flatMap((tree) => onSystemDisk(tree, findings) ?? []));
}

/**
 * Gives a server its name in the layout of the `original`. Left to Hetzner's metadata, the name can
 * come after the kubelet has started under another, or never: siderolabs/talos#11755.
 */
export function withHostname(
  documents: Documents,
  hostname: string,
  original: Documents,
): Documents {
  // Talos before 1.12 does not know the document, and later ones refuse it beside stableHostname.
  const takesDocument =
    original.find("HostnameConfig") && !isTrue(original.classic("machine.features.stableHostname"));
  return takesDocument
    ? documents.withDocument("HostnameConfig", { auto: "off", hostname })
    : documents.withoutKind("HostnameConfig").with("hostname", [], hostname);
}

/** Without these, a Node takes its name and address from its server. */
function withoutIdentity(original: Documents, findings: Findings): Documents {
  const hostname = original.get("hostname");
  let documents = textOf(hostname) ? original.withoutKind("HostnameConfig") : original;
  const pinsAddress = original.flag("node-ip").some(({ text }) => !ANY_ADDRESS.has(text));
  for (const [setting, ...keys] of [
    ["hostname"],
    ["args", "hostname-override"],
    ["args", "provider-id"],
    ["config", "providerID"],
    ...(pinsAddress ? [["args", "node-ip"] as const] : []),
  ] as const) {
    const stated = original.get(setting, ...keys);
    if (stated && (textOf(stated) || itemsOf(stated).length > 0)) {
      findings.warn(stated.at, "is left out of the user data, since every server would share it");
    }
    documents = documents.without(setting, ...keys);
  }
  return documents;
}

/** They stay, since a floating IP is rightly on every node. Loopback and dummy links are local. */
function staticAddresses(documents: Documents): Tree[] {
  const links = [
    ...itemsOf(documents.get("interfaces")).flatMap((link) => [
      link,
      ...itemsOf(child(link, "vlans")),
    ]),
    ...documents.trees.filter((tree) => LINKS.has(kindOf(tree) ?? "")),
  ].filter(
    (link) =>
      textOf(child(link, "interface") ?? child(link, "name")) !== "lo" &&
      textOf(child(link, "dummy")) !== "true",
  );
  return [
    ...links.flatMap((link) => itemsOf(child(link, "addresses"))),
    ...links.flatMap((link) => child(link, "cidr") ?? []).filter(textOf),
    ...itemsOf(documents.get("nodeIP", "validSubnets")).filter((subnet) =>
      /^([\d.]+(\/32)?|[\da-f:]+(\/128)?)$/i.test(textOf(subnet) ?? ""),
    ),
  ];
}

/** What is left of a document on a server that has only its system disk. */
function onSystemDisk(document: Tree, findings: Findings): Tree | undefined {
  const kind = kindOf(document) ?? "";
  if (kind === "ExistingVolumeConfig") {
    const { at } = child(document, "kind") ?? document;
    findings.warn(at, "this volume is left out of the user data, since a new server has no data");
    return undefined;
  }
  const selector = child(document, "provisioning", "diskSelector", "match");
  const match = textOf(selector) ?? "";
  if (!selector || (SYSTEM_DISK.test(match) && !NOT_SYSTEM_DISK.test(match))) return document;
  if (kind === "VolumeConfig") {
    // We assume that Talos needs the volume itself, and the document may also encrypt it.
    findings.warn(selector.at, "is left out of the user data, so the volume is on the system disk");
    return withoutChild(document, ["provisioning", "diskSelector"]);
  }
  if (!DATA_VOLUMES.has(kind)) return document;
  findings.warn(
    selector.at,
    "this volume is left out of the user data, since nodes have no data disks; match system_disk to keep it",
  );
  return undefined;
}
