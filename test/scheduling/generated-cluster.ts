// Small random clusters. Each has label keys of its own, so that many can share one control plane.
import { node } from "../support/cluster.js";
import { seededRandom } from "../support/world.js";

export const NAMESPACES = ["default", "kube-public"];
export const DRIVER = "disk.example.com";
export const VOLUME_LIMIT = 2;
const HOSTNAME = "kubernetes.io/hostname";

/**
 * `probes` are pods to try on one node each, in turn. A probe is tied to its node by a resource
 * that only this node has, because a node affinity would change the domains of its spread.
 */
export function generateCluster(seed: number) {
  const random = seededRandom(seed);
  const chance = (share) => random() < share;
  const pick = (...items) => items[Math.floor(random() * items.length)];
  const maybe = (share, make) => (chance(share) ? make() : undefined);
  const some = (least, most, make) =>
    Array.from({ length: least + Math.floor(random() * (most - least + 1)) }, (_, i) => make(i));

  const id = `c${seed}`;
  const [zone, disk, app, tier] = ["zone", "disk", "app", "tier"].map((key) => `${id}/${key}`);
  const pin = (name) => `example.com/${name}`;

  const nodes = some(2, 4, (i) => {
    const name = `${id}-${i}`;
    const taint = {
      key: "t",
      value: pick("x", "y"),
      effect: pick("NoSchedule", "NoExecute", "PreferNoSchedule"),
    };
    const made = node(name, {
      labels: {
        [id]: "",
        [zone]: maybe(0.92, () => pick("a", "b", "c")),
        [disk]: maybe(0.7, () => pick("1", "5", "1e1", "ssd")),
      },
      taints: maybe(0.15, () => [taint]),
      cordoned: chance(0.04),
    });
    const allocatable = {
      cpu: pick("2", "3950m", "8"),
      memory: pick("4Gi", "8G"),
      "ephemeral-storage": "10Gi",
      pods: pick("4", "110", "110"),
      "hugepages-2Mi": pick("0", "8Mi"),
      "example.com/dongle": pick("0", "2", "3"),
      [pin(name)]: "99",
    };
    return { ...made, status: { ...made.status, capacity: allocatable, allocatable } };
  });
  const names = nodes.map(({ metadata }) => metadata.name);
  /** The model is given this one as a template, as if it were not bought yet. */
  const newNode = maybe(0.4, () => names.findLast((_, i) => i > 0 && !nodes[i].spec.unschedulable));

  const nodeRequirement = () =>
    pick(
      { key: zone, operator: pick("In", "NotIn"), values: [pick("a", "b"), pick("b", "c")] },
      { key: disk, operator: pick("Exists", "DoesNotExist") },
      { key: disk, operator: pick("Gt", "Lt"), values: [pick("1", "4")] },
    );
  const nodeTerm = () =>
    chance(0.15)
      ? {
          matchFields: [
            { key: "metadata.name", operator: pick("In", "NotIn"), values: [names[0]] },
          ],
        }
      : { matchExpressions: some(1, 2, nodeRequirement) };
  const podSelector = () =>
    pick(
      { matchLabels: { [app]: "web" } },
      { matchLabels: { [app]: pick("web", "db") } },
      { matchExpressions: [{ key: app, operator: "In", values: ["web", "db"] }] },
      {
        matchExpressions: [
          { key: app, operator: "Exists" },
          { key: app, operator: "NotIn", values: ["db"] },
        ],
      },
    );
  const podTerm = () => ({
    topologyKey: pick(HOSTNAME, zone),
    labelSelector: podSelector(),
    ...maybe(0.15, () => ({ [pick("matchLabelKeys", "mismatchLabelKeys")]: [tier] })),
    ...maybe(0.3, () =>
      pick(
        { namespaces: [pick(...NAMESPACES)] },
        { namespaceSelector: {} },
        {
          namespaceSelector: {
            matchLabels: { "kubernetes.io/metadata.name": pick(...NAMESPACES) },
          },
        },
        {
          namespaceSelector: {
            matchExpressions: [{ key: "team", operator: pick("Exists", "DoesNotExist") }],
          },
        },
      ),
    ),
  });
  const podTerms = (adjust = (term) => term) => ({
    requiredDuringSchedulingIgnoredDuringExecution: maybe(0.85, () =>
      some(1, pick(1, 2), () => adjust(podTerm())),
    ),
    preferredDuringSchedulingIgnoredDuringExecution: maybe(0.3, () => [
      { weight: 1, podAffinityTerm: podTerm() },
    ]),
  });
  const anyOrNone = (term) =>
    chance(0.1) ? { topologyKey: term.topologyKey, labelSelector: pick({}, undefined) } : term;
  const spreadBy = (topologyKey) => {
    const hard = chance(0.85);
    return {
      maxSkew: pick(1, 1, 2),
      whenUnsatisfiable: hard ? "DoNotSchedule" : "ScheduleAnyway",
      minDomains: hard ? maybe(0.2, () => pick(2, 3)) : undefined,
      nodeAffinityPolicy: maybe(0.3, () => pick("Honor", "Ignore")),
      nodeTaintsPolicy: maybe(0.4, () => pick("Honor", "Ignore")),
      ...anyOrNone({
        topologyKey,
        labelSelector: podSelector(),
        matchLabelKeys: maybe(0.15, () => [tier]),
      }),
    };
  };
  const container = (name, more = {}) => ({
    name,
    image: "pause",
    resources: {
      [pick("requests", "requests", "limits")]: {
        cpu: pick("0", "100m", "250m", "0.5", "1", "1975m"),
        memory: pick("0", "256Mi", "512Mi", "2Gi"),
        "ephemeral-storage": maybe(0.1, () => pick("1Gi", "5Gi")),
      },
      ...maybe(0.06, () => ({
        limits: {
          cpu: "2",
          memory: "2Gi",
          ...pick({ "hugepages-2Mi": "4Mi" }, { "example.com/dongle": "1" }),
        },
      })),
    },
    ...more,
  });
  const ports = (hostPort) =>
    maybe(0.2, () => [
      {
        containerPort: hostPort,
        hostPort,
        protocol: pick("TCP", "TCP", "UDP"),
        hostIP: pick(undefined, "0.0.0.0", "10.0.0.1", "10.0.0.2"),
      },
    ]);

  const storage = [];
  /** Returns what makes a bound claim for a pod, since pods that are alike each need their own. */
  function claimMaker(namespace) {
    const where = maybe(0.6, () => ({
      key: zone,
      operator: "In",
      values: [pick("a", "b"), pick("b", "c")],
    }));
    return () => {
      const name = `${id}-${storage.length}`;
      const size = { storage: "1Gi" };
      const accessModes = ["ReadWriteOnce"];
      storage.push(
        {
          apiVersion: "v1",
          kind: "PersistentVolume",
          metadata: { name },
          spec: {
            accessModes,
            capacity: size,
            csi: { driver: DRIVER, volumeHandle: name },
            nodeAffinity: where && {
              required: { nodeSelectorTerms: [{ matchExpressions: [where] }] },
            },
          },
        },
        {
          apiVersion: "v1",
          kind: "PersistentVolumeClaim",
          metadata: { name, namespace, annotations: { "pv.kubernetes.io/bind-completed": "yes" } },
          spec: { accessModes, resources: { requests: size }, volumeName: name },
        },
      );
      return { name, persistentVolumeClaim: { claimName: name } };
    };
  }

  function replicas(stem, count, adjust) {
    const namespace = chance(0.85) ? NAMESPACES[0] : NAMESPACES[1];
    const labels = { [app]: pick("web", "web", "db"), [tier]: maybe(0.8, () => pick("1", "2")) };
    const claims = maybe(0.2, () => some(1, 2, () => claimMaker(namespace))) ?? [];
    const spec = {
      containers: some(1, pick(1, 1, 2), (i) => container(`main-${i}`, { ports: ports(80 + i) })),
      initContainers: maybe(0.2, () =>
        some(1, 3, (i) =>
          container(`init-${i}`, {
            restartPolicy: pick("Always", undefined),
            ports: i === 0 ? ports(81) : undefined,
          }),
        ),
      ),
      runtimeClassName: maybe(0.1, () => "heavy"),
      nodeSelector: { [id]: maybe(0.85, () => ""), [zone]: maybe(0.06, () => pick("a", "b")) },
      affinity: {
        nodeAffinity: maybe(0.15, () => ({
          requiredDuringSchedulingIgnoredDuringExecution: {
            nodeSelectorTerms: some(1, 2, nodeTerm),
          },
        })),
        podAffinity: maybe(0.15, podTerms),
        podAntiAffinity: maybe(0.15, () => podTerms(anyOrNone)),
      },
      topologySpreadConstraints: maybe(0.4, () =>
        pick([zone], [HOSTNAME], [zone, HOSTNAME]).map(spreadBy),
      ),
      tolerations: maybe(0.4, () => [
        pick(
          { operator: "Exists" },
          { key: "t", value: "x" },
          { key: "t", operator: "Exists", effect: "NoSchedule" },
        ),
      ]),
    };
    adjust(spec);
    return Array.from({ length: count }, (_, i) => ({
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name: `${id}-${stem}-${i}`, namespace, labels },
      spec: { ...spec, volumes: claims.map((make) => make()) },
    }));
  }

  const existing = names.filter((name) => name !== newNode);
  const running = some(0, 5, (i) =>
    replicas(`running-${i}`, 1, (spec) => (spec.nodeName = pick(...existing))),
  ).flat();
  const terminating = running.filter(() => chance(0.1));
  const daemon = maybe(0.4, () => ({
    containers: [container("main", { ports: ports(80) })],
    nodeSelector: { [id]: "" },
    tolerations: [{ operator: "Exists" }],
  }));
  const probes = some(4, 4, (i) => {
    const nodeName = pick(...names);
    const pods = replicas(`probe-${i}`, pick(1, 1, 2, 3), ({ containers: [{ resources }] }) => {
      resources.limits = { ...resources.limits, [pin(nodeName)]: "1" };
    });
    return { nodeName, pods };
  });
  return { seed, id, nodes, newNode, storage, running, terminating, daemon, probes };
}
