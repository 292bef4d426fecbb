export const RECORD_FIELDS = [
  "talos",
  "schematic",
  "image",
  "kubernetes",
  "config",
  "network",
] as const;

/** A cluster's name can be used again; the UID of its kube-system namespace cannot. */
export interface Owner {
  cluster: string;
  uid: string;
}

/** What a server was built from. A field that is not known is never compared. */
export type BuildRecord = Partial<Record<(typeof RECORD_FIELDS)[number], string>>;
