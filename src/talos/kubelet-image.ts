import { parseVersion } from "../units/version.js";

const DEFAULT_REPOSITORY = "ghcr.io/siderolabs/kubelet";

interface KubeletImage {
  repository: string;
  version: string | undefined;
  /** `-fat`, `-slim` or nothing. It follows the version in the tag. */
  flavour: string;
}

export function parseKubeletImage(reference = DEFAULT_REPOSITORY): KubeletImage {
  const [named = ""] = reference.split("@");
  const colon = named.lastIndexOf(":");
  const tagged = colon > named.lastIndexOf("/");
  const tag = tagged ? named.slice(colon + 1) : "";
  const flavour = /-(fat|slim)$/.exec(tag)?.[0] ?? "";
  return {
    repository: tagged ? named.slice(0, colon) : named,
    version: parseVersion(tag.slice(0, tag.length - flavour.length)),
    flavour,
  };
}
