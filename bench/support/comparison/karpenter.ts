// Karpenter v1.14 with its KWOK provider, whose nodes are billed and run like the sandbox's servers.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { NODES } from "../../../src/kubernetes/objects.js";
import { follow } from "../../../src/kubernetes/watch.js";
import { createRetrier } from "../../../src/sandbox/cluster/retrier.js";
import { formatDuration } from "../../../src/units/duration.js";
import { runWith } from "../../../test/support/chart.js";
import { freePorts } from "../../../test/support/control-plane.js";
import { startIsolated } from "../../../test/support/processes.js";
import { eventually, type Stage } from "../../../test/support/stage.js";
import { BOOT_MS, LOCATION, TYPES, type Contender } from "./contest.js";

const { KARPENTER_BIN, KARPENTER_CRDS } = process.env;
export const hasKarpenter = Boolean(KARPENTER_BIN && KARPENTER_CRDS);

const API = "/apis/karpenter.sh/v1";
const TYPE_LABEL = "node.kubernetes.io/instance-type";
/** Without this in its NodePools, it panics at the first replacement. */
const ON_DEMAND = oneOf("karpenter.sh/capacity-type", ["on-demand"]);
/** What KWOK takes off each type's resources, in millicores and MiB. */
const OVERHEAD = { cpu: 100, memory: 10 };

/** Each tier of types is a NodePool, and an earlier one has more weight. */
export function karpenter(name: string, tiers: RegExp[], disruption: object): Contender {
  return {
    name,
    jobAnnotations: { "karpenter.sh/do-not-disrupt": "true" },
    async start(stage, track) {
      await install(stage, tiers, disruption);
      billNodeClaims(stage);
      runKubelets(stage);
      let program;
      // It reads its types once and has no stock, so it is restarted with those that are on sale.
      async function setSoldOut(soldOut: string[]) {
        program?.child.kill("SIGKILL");
        await program?.exited;
        program = await run(stage, soldOut);
        track("karpenter", program);
        await eventually(() => program.output.stderr).toContain("Starting workers");
      }
      await setSoldOut([]);
      // It passes over a NodePool that is not Ready yet, and buys from a dearer one.
      await kubectl(stage, "wait", "--for=condition=Ready", "--timeout=2m", "nodepool", "--all");
      return { setSoldOut };
    },
  };
}

function kubectl({ adminKubeconfig }: Stage, ...args: string[]) {
  return runWith("kubectl", args, {}, adminKubeconfig);
}

async function install(stage: Stage, tiers: RegExp[], disruption: object) {
  const { api } = stage;
  await kubectl(stage, "create", `--filename=${KARPENTER_CRDS}`);
  await kubectl(stage, "wait", "--for=condition=Established", "--timeout=2m", "crd", "--all");
  const nodeClassRef = { group: "karpenter.kwok.sh", kind: "KWOKNodeClass", name: "default" };
  await api.request("POST", "/apis/karpenter.kwok.sh/v1alpha1/kwoknodeclasses", {
    apiVersion: "karpenter.kwok.sh/v1alpha1",
    kind: nodeClassRef.kind,
    metadata: { name: nodeClassRef.name },
    spec: { nodeRegistrationDelay: formatDuration(BOOT_MS) },
  });
  for (const [at, tier] of tiers.entries()) {
    const types = TYPES.map(({ name }) => name).filter((name) => tier.test(name));
    await api.request("POST", `${API}/nodepools`, {
      apiVersion: "karpenter.sh/v1",
      kind: "NodePool",
      metadata: { name: `tier-${at}` },
      spec: {
        weight: tiers.length - at,
        // The default of 10% would let a small pool move only one node at a time.
        disruption: { ...disruption, budgets: [{ nodes: "100%" }] },
        template: { spec: { nodeClassRef, requirements: [ON_DEMAND, oneOf(TYPE_LABEL, types)] } },
      },
    });
  }
}

async function run({ folder, adminKubeconfig }: Stage, soldOut: string[]) {
  const zone = oneOf("topology.kubernetes.io/zone", [LOCATION]);
  const types = TYPES.filter(({ name }) => !soldOut.includes(name)).map((type) => ({
    name: type.name,
    architecture: "amd64",
    operatingSystems: ["linux"],
    resources: {
      cpu: `${type.cpu + OVERHEAD.cpu}m`,
      memory: `${type.memory + OVERHEAD.memory}Mi`,
      pods: String(type.pods),
    },
    offerings: [{ Price: type.hourly, Requirements: [ON_DEMAND, zone] }],
  }));
  const typesFile = join(folder, "instance-types.json");
  writeFileSync(typesFile, JSON.stringify(types));
  // Both listen on every interface, and no setting changes that.
  const [metrics, health] = await freePorts(2);
  const flags = [
    `--instance-types-file-path=${typesFile}`,
    `--metrics-port=${metrics}`,
    `--health-probe-port=${health}`,
    "--disable-leader-election=true",
    "--log-output-paths=stderr",
  ];
  return startIsolated(KARPENTER_BIN, flags, { KUBECONFIG: adminKubeconfig });
}

/** A server stands in the project from a NodeClaim's launch to its removal, under its Node's name. */
function billNodeClaims({ api, scope, project }: Stage) {
  const serverIds = new Map();
  function see({ metadata, status }) {
    if (!status?.providerID || serverIds.has(metadata.name)) return;
    const name = status.providerID.replace("kwok://", "");
    const { id } = project.addServer({ name, serverType: metadata.labels[TYPE_LABEL] });
    serverIds.set(metadata.name, id);
  }
  function forget(name) {
    project.remove(serverIds.get(name));
    serverIds.delete(name);
  }
  void follow(api, scope, {
    path: `${API}/nodeclaims`,
    keep: (claim) => claim,
    onList(claims) {
      const names = new Set(claims.map(({ metadata }) => metadata.name));
      for (const name of serverIds.keys()) if (!names.has(name)) forget(name);
      claims.forEach(see);
    },
    onEvent: (type, claim) => (type === "DELETED" ? forget(claim.metadata.name) : see(claim)),
  });
}

/** KWOK creates a Node and leaves it at that. The sandbox's kubelet makes it Ready and runs its pods. */
function runKubelets({ api, scope, nodes }: Stage) {
  const later = createRetrier(scope);
  const known = new Set();
  function see({ metadata: { name, labels }, spec }) {
    if (!spec.providerID?.startsWith("kwok://") || known.has(name)) return;
    known.add(name);
    const { serverType, cores, memoryGb, diskGb } = TYPES.find(
      (type) => type.name === labels[TYPE_LABEL],
    ).size;
    later(0, () => nodes.addStaticNode({ name, serverType, cores, memoryGb, diskGb }));
  }
  void follow(api, scope, {
    path: NODES,
    keep: (node) => node,
    onList: (all) => all.forEach(see),
    onEvent: (_, node) => see(node),
  });
}

function oneOf(key: string, values: string[]) {
  return { key, operator: "In", values };
}
