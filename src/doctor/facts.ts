import type { LoadedConfig } from "../config/load.js";
import type { Config } from "../config/model.js";
import { snapshotOf } from "../fleet/readings.js";
import type { HetznerApi } from "../hetzner/api.js";
import type { Server } from "../hetzner/resources.js";
import { find, listAll, type KubeApi } from "../kubernetes/api.js";
import { createCluster } from "../kubernetes/client.js";
import type { Node } from "../model/node.js";
import type { Owner } from "../model/server.js";
import { leaderStatus } from "../monitoring/read-status.js";
import type { Status } from "../monitoring/status.js";
import { loadCatalog, type Catalog } from "../offerings/catalog.js";
import type { Offering } from "../offerings/offering.js";
import type { Clock } from "../runtime/clock.js";
import { silentLog } from "../runtime/log.js";
import { reviewAccess, type AccessReview } from "./access.js";
import { listControllers, type Controller } from "./controllers.js";

const LONGHORN = "/apis/longhorn.io/v1beta2";

/** All that the checks know. */
export interface Facts {
  now: number;
  config: Config;
  configWarnings: readonly string[];
  servers: readonly Server[];
  catalog: Catalog;
  offerings: readonly Offering[];
  apiServerVersion: string;
  owner: Owner;
  nodes: readonly Node[];
  controllers: readonly Controller[];
  /** Of the provider that holds the Lease, if one does. */
  status: Status | undefined;
  pendingPods: number;
  access: AccessReview;
  /** Undefined without Longhorn. */
  replicas: readonly { node: string; volume: string }[] | undefined;
}

/** A fact that cannot be had is a rejected promise, and so is each that builds on it. */
export type Gathered = { [Name in keyof Facts]: Promise<Facts[Name]> };

/** Each is a function, so that one that cannot be set up fails only its own facts. */
interface Sources {
  clock: Clock;
  loadConfig: () => LoadedConfig;
  hetzner: () => HetznerApi;
  kube: () => Promise<KubeApi>;
  namespace: string;
  /** Undefined for the caller's own account. */
  serviceAccount: string | undefined;
}

/** Reads each fact once. Apart from access reviews, which store nothing, it sends only reads. */
export function gather(sources: Sources): Gathered {
  const { clock, namespace, serviceAccount } = sources;
  const now = clock.now();
  const loaded = Promise.resolve().then(sources.loadConfig);
  const config = loaded.then((it) => it.config);

  const hetzner = Promise.resolve().then(sources.hetzner);
  const servers = hetzner.then((api) => api.listServers());
  // After the servers, so that a refused token is tried once and not seven times.
  const catalog = Promise.all([hetzner, config, servers]).then(([api, it]) => loadCatalog(api, it));

  const connecting = Promise.resolve().then(sources.kube);
  const cluster = connecting.then((api) =>
    createCluster(api, { clock, log: silentLog, namespace }),
  );
  const apiServerVersion = cluster.then((it) => it.version());
  const kube = apiServerVersion.then(() => connecting);
  const uid = kube.then(async () => (await cluster).identity());
  const nodes = kube.then(async () => (await cluster).listNodes());
  const stored = kube.then(async () => (await cluster).readState());

  // The checks of the pools run without a cluster too.
  const snapshot = catalog.then(async (it) =>
    snapshotOf({
      at: now,
      config: await config,
      catalog: it,
      servers: await servers,
      uid: await uid.catch(() => undefined),
      nodes: await nodes.catch(() => []),
      stored: await stored.catch(() => ({})),
    }),
  );
  void stored.catch(() => undefined);

  return {
    now: Promise.resolve(now),
    config,
    configWarnings: loaded.then((it) => it.warnings),
    servers,
    catalog,
    offerings: snapshot.then((it) => it.offerings),
    apiServerVersion,
    owner: Promise.all([config, uid]).then(([it, id]) => ({ cluster: it.cluster, uid: id })),
    nodes,
    controllers: kube.then(listControllers),
    status: kube.then((api) => leaderStatus(api, { clock, namespace })),
    pendingPods: kube.then(async () => (await (await cluster).unscheduledPods()).length),
    access: Promise.all([kube, config]).then(([api, loaded]) =>
      reviewAccess(api, { namespace, serviceAccount, config: loaded }),
    ),
    replicas: kube.then(listReplicas),
  };
}

async function listReplicas(api: KubeApi): Promise<Facts["replicas"]> {
  // Anyone may ask whether the group exists. A list is forbidden before it is found missing.
  if (!(await find(api, LONGHORN))) return undefined;
  type Replica = { spec?: { nodeID?: string; volumeName?: string } };
  return listAll(api, `${LONGHORN}/replicas`, ({ spec }: Replica) => ({
    node: spec?.nodeID ?? "",
    volume: spec?.volumeName ?? "",
  }));
}
