import type { HetznerApi } from "../hetzner/api.js";
import type { Image, Labelled, PlacementGroup, Server } from "../hetzner/resources.js";
import { BUILDER_LABEL, NO_CLUSTER } from "../images/leftovers.js";
import { CLUSTER_LABEL, CLUSTER_UID_LABEL } from "../model/names.js";
import { nodeOfServer } from "../model/node-match.js";
import type { Node } from "../model/node.js";

interface Holdings {
  servers: readonly Server[];
  placementGroups: readonly PlacementGroup[];
  sshKeys: readonly Labelled[];
  snapshots: readonly Image[];
}

interface TeardownScope {
  cluster: string;
  /** The cluster that the kubeconfig reaches, if it reaches one. */
  present?: { uid: string; nodes: readonly Node[] };
  /** Only what these earlier clusters of the name left. */
  earlier?: readonly string[];
}

export interface Belonging {
  kind: "server" | "builder" | "placement group" | "SSH key" | "snapshot";
  id: number;
  name: string;
  /** Of the cluster that it was made for. */
  uid: string;
  remove: boolean;
  note?: string;
}

export async function listHoldings(hetzner: HetznerApi): Promise<Holdings> {
  // Pages can shift and hide a server, and nothing would look for it again.
  const twice = [...(await hetzner.listServers()), ...(await hetzner.listServers())];
  return {
    servers: [...new Map(twice.map((server) => [server.id, server])).values()],
    placementGroups: await hetzner.listPlacementGroups(),
    sshKeys: await hetzner.listSshKeys(),
    snapshots: await hetzner.listImages(["snapshot"]),
  };
}

/** All that carries our labels with this cluster's name, in the order of removal. */
export function belongingsOf(holdings: Holdings, scope: TeardownScope): Belonging[] {
  const { present, earlier } = scope;
  if (present && earlier?.includes(present.uid)) {
    throw new Error(
      `${present.uid} is the cluster that the kubeconfig reaches, not an earlier one`,
    );
  }
  function entry(kind: Belonging["kind"], it: Labelled, keep?: string | false): Belonging[] {
    const uid = it.labels[CLUSTER_UID_LABEL];
    if (it.labels[CLUSTER_LABEL] !== scope.cluster || uid === undefined) return [];
    const note = whyOutOfScope(uid, scope) ?? (keep || undefined);
    return [{ kind, id: it.id, name: it.name, uid, remove: note === undefined, note }];
  }

  const servers = holdings.servers.flatMap((server) => {
    const kind = BUILDER_LABEL in server.labels ? "builder" : "server";
    const node = nodeOfServer(server, present?.nodes ?? []);
    if (!node) return entry(kind, server);
    const keep = earlier && "it is a Node of this cluster, which `adopt` takes over";
    return entry(kind, server, keep).map((it) => ({
      ...it,
      note: it.note ?? "its Node is not drained first",
    }));
  });
  const going = new Set(servers.filter(({ remove }) => remove).map(({ id }) => id));
  const staying = holdings.servers.filter(({ id }) => !going.has(id));
  const usedBy = (uses: (server: Server) => boolean): string | undefined => {
    const user = staying.find(uses);
    return user && `server ${user.name} uses it`;
  };
  return [
    ...servers,
    ...holdings.placementGroups.flatMap((group) => {
      const keep = usedBy(({ placementGroup }) => placementGroup?.id === group.id);
      return entry("placement group", group, keep);
    }),
    ...holdings.sshKeys.flatMap((key) => entry("SSH key", key)),
    ...holdings.snapshots.flatMap((image) => {
      const keep = earlier
        ? "this cluster's pools may boot it; see `snapshot prune`"
        : usedBy(({ imageId }) => imageId === image.id);
      return entry("snapshot", { ...image, name: image.description }, keep);
    }),
  ];
}

/** A kubeconfig may point at the wrong cluster, so another UID is never taken for an earlier one. */
function whyOutOfScope(uid: string, { present, earlier }: TeardownScope): string | undefined {
  if (earlier) return earlier.includes(uid) ? undefined : "its cluster is not named in --earlier";
  if (!present || uid === present.uid || uid === NO_CLUSTER) return undefined;
  return "made for another cluster than the kubeconfig's; see --earlier and --without-cluster";
}

export function removeBelonging(hetzner: HetznerApi, { kind, id }: Belonging): Promise<void> {
  switch (kind) {
    case "server":
    case "builder":
      return hetzner.deleteServer(id);
    case "placement group":
      return hetzner.deletePlacementGroup(id);
    case "SSH key":
      return hetzner.deleteSshKey(id);
    case "snapshot":
      return hetzner.deleteImage(id);
  }
}
