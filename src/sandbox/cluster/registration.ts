import type { TaintObject } from "../../kubernetes/objects.js";
import * as names from "../../model/names.js";
import type { Labels } from "../../model/node.js";
import type { Machine } from "../machine.js";
import { resourcesOf, type Size } from "./capacity.js";
import { cloudLabels, type Ccm } from "./node-agents.js";
import type { Boot } from "./user-data.js";

/** A Node as its kubelet first sends it. */
export interface Registration {
  metadata: { name: string; labels: Labels };
  spec: { providerID?: string; taints: TaintObject[] };
  status: { capacity: Labels; allocatable: Labels; nodeInfo: Labels };
}

/** A node that was there before the autoscaler. By default a cx33 in fsn1. */
export interface StaticNode extends Partial<Size> {
  name: string;
  /** Gives it the providerID of that server. */
  serverId?: number;
  /** For a Robot server or another cloud's. */
  providerID?: string;
  location?: string;
  controlPlane?: boolean;
  labels?: Labels;
  taints?: TaintObject[];
  kubeletVersion?: string;
}

export function registrationOf(machine: Machine, boot: Boot, providerID?: string): Registration {
  const name = nodeNameOf(boot.hostname ?? machine.name);
  const waitForCcm = {
    key: names.UNINITIALIZED_TAINT,
    value: "true",
    effect: "NoSchedule",
  } as const;
  return {
    metadata: { name, labels: { ...kubeletLabels(name, machine.architecture), ...boot.labels } },
    spec: {
      providerID: providerID ?? boot.flags["provider-id"] ?? boot.config.providerID ?? undefined,
      taints: [...boot.taints, ...(boot.externalCloudProvider ? [waitForCcm] : [])],
    },
    status: {
      ...resourcesOf(machine, boot),
      nodeInfo: {
        architecture: machine.architecture,
        operatingSystem: "linux",
        kubeletVersion: boot.kubeletVersion,
        osImage: `Talos (${machine.talosVersion})`,
      },
    },
  };
}

export function staticRegistrationOf(node: StaticNode, ccm: Ccm): Registration {
  const { name, serverId, controlPlane, kubeletVersion = "v1.34.3", location = "fsn1" } = node;
  const { serverType = "cx33", cores = 4, memoryGb = 8, diskGb = 80 } = node;
  const inCloud = serverId !== undefined;
  const role = { key: names.CONTROL_PLANE_LABEL, effect: "NoSchedule" } as const;
  // The measured memory of the default type does not hold for another size.
  const measuredAs = node.serverType ?? (node.memoryGb === undefined ? serverType : "");
  const size = { serverType: measuredAs, cores, memoryGb, diskGb };
  // A site given by hand must survive the CCM, which would copy beta labels over it.
  const placed =
    names.REGION_LABEL in (node.labels ?? {}) || names.ZONE_LABEL in (node.labels ?? {});
  const labels = {
    ...kubeletLabels(name, "amd64"),
    ...(inCloud && ccm !== "none" && !placed && cloudLabels(ccm, { location, serverType })),
    ...(controlPlane && { [names.CONTROL_PLANE_LABEL]: "" }),
    ...node.labels,
  };
  return {
    metadata: { name, labels },
    spec: {
      providerID: node.providerID ?? (inCloud ? `hcloud://${serverId}` : undefined),
      taints: node.taints ?? (controlPlane ? [role] : []),
    },
    status: {
      ...resourcesOf(size, { flags: {}, config: {}, hugePages: 0 }),
      nodeInfo: { kubeletVersion },
    },
  };
}

function kubeletLabels(name: string, architecture: string): Labels {
  return {
    [names.HOSTNAME_LABEL]: name,
    "kubernetes.io/os": "linux",
    "kubernetes.io/arch": architecture,
    "beta.kubernetes.io/os": "linux",
    "beta.kubernetes.io/arch": architecture,
  };
}

function nodeNameOf(hostname: string): string {
  const [label = ""] = hostname.toLowerCase().split(".");
  return label
    .replaceAll("_", "-")
    .replace(/[^a-z0-9-]/g, "")
    .replace(/^-+|-+$/g, "");
}
