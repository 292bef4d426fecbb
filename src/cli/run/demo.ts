import { startStage, type Stage } from "../../app/demo-stage.js";
import { readRollout } from "../../disruption/requests.js";
import { listAll } from "../../kubernetes/api.js";
import { POOL_LABEL, REGION_LABEL, TAG_PREFIX, ZONE_LABEL } from "../../model/names.js";
import type { Labels, Node } from "../../model/node.js";
import { messageOf } from "../../runtime/log.js";
import { table } from "../../units/printable.js";
import { untilInterrupted } from "../signals.js";

export interface DemoOptions {
  keep?: boolean;
  httpListen?: string;
}

const [SMALL, LARGE] = ["autoscale-cx43", "autoscale-cx53"];
const FALLBACK = `${SMALL}/cx43/nbg1`;
const [OLD_TALOS, NEW_TALOS] = ["v1.12.6", "v1.12.7"];
const PLACEMENT = { region: "eu", tags: ["compute"] };

/** What the demo adds to examples/config.yaml. */
function overlayFor(version: string): object {
  return {
    talos: { version },
    limits: { maxMonthlyCost: 150 },
    recycle: { maxUnavailable: 2 },
    pools: [
      { name: SMALL, placement: PLACEMENT, fallbacks: [{ location: "nbg1" }] },
      { name: LARGE, placement: PLACEMENT },
    ],
  };
}

export async function demo({ keep, httpListen = "127.0.0.1:0" }: DemoOptions): Promise<void> {
  const stage = await startStage(overlayFor(OLD_TALOS), httpListen);
  try {
    for (const act of [introduce, scaleUp, fallBack, hitCeiling, scaleDown, changeVersion, save]) {
      await act(stage);
    }
    if (!keep) return say("\nDone. With --keep, the demo stays up and shows its status page.");
    const interrupted = untilInterrupted();
    say(`\nThe status page is at ${stage.statusUrl} until you press Ctrl-C.`);
    await interrupted;
  } finally {
    await stage.stop();
  }
}

async function introduce(stage: Stage): Promise<void> {
  say("The real provider, on a simulated Hetzner project and cluster. Nothing is billed.");
  say("This demo plays the cluster-autoscaler (CA), over gRPC, and skips most of the waiting.");
  heading("Six static nodes, two empty pools, and ceilings of ten nodes and ten servers");
  await stage.until("the provider", async () => true);
  await showGroups(stage);
}

async function scaleUp(stage: Stage): Promise<void> {
  heading("Scale-up: CA asks for two cx43 and one cx53. They join with region, site and tags");
  await stage.client.increaseSize(SMALL, 2);
  await stage.client.increaseSize(LARGE, 1);
  await untilRunning(stage, SMALL, LARGE);
  await showNodes(stage);
}

async function fallBack(stage: Stage): Promise<void> {
  const { client, sandbox } = stage;
  heading("Sold out: fsn1 has no more cx43, so CA is led to the pool's fallback");
  sandbox.project.setStock("cx43", "fsn1", 0);
  await client.increaseSize(SMALL, 1);
  const failures = async (): Promise<{ id: string; failure?: { message: string } }[]> =>
    (await client.instances(SMALL)).filter(({ failure }) => failure);
  await stage.until("the refusal", async () => (await failures()).length > 0);
  for (const { id, failure } of await failures()) {
    detail(`Failed instance: ${failure?.message}`);
    await client.deleteNodes(SMALL, [{ name: id, providerID: id }]);
  }
  await client.increaseSize(FALLBACK, 1);
  await untilRunning(stage, FALLBACK);
  await showGroups(stage);
}

async function hitCeiling({ client }: Stage): Promise<void> {
  heading("The ceiling: CA asks for an eleventh node");
  const refusal = await client.increaseSize(LARGE, 1).then(() => undefined, messageOf);
  if (refusal === undefined) throw new Error("the provider went past its ceiling");
  detail(`Refused: ${refusal}`);
}

async function scaleDown(stage: Stage): Promise<void> {
  heading("Scale-down: CA removes the two cx43 in fsn1");
  const ids = (await stage.client.instances(SMALL)).map(({ id }) => id);
  const idle = (await poolNodes(stage)).filter(({ providerID }) => ids.includes(providerID));
  await stage.client.deleteNodes(SMALL, idle);
  await stage.until("the deletes", async () => (await stage.client.instances(SMALL)).length === 0);
  await showNodes(stage);
}

async function changeVersion(stage: Stage): Promise<void> {
  heading(`A version change: talos.version becomes ${NEW_TALOS} while both nodes run pods`);
  // Only the large node has room for two of them, so both nodes get some.
  const nodeSelector = { [`${TAG_PREFIX}compute`]: "true" };
  await deploy(stage, "web", { replicas: 3, cpu: "6", nodeSelector });
  stage.configure(overlayFor(NEW_TALOS));
  const told = new Set<string>();
  await stage.until("the rollout", async () => {
    for (const { name, step } of (await readRollout(stage.cluster)).nodes) {
      const line = `${name}: ${step}`;
      if (step !== "waiting" && !told.has(line)) detail(line);
      told.add(line);
    }
    return (await poolNodes(stage)).every(({ osImage }) => osImage.includes(NEW_TALOS));
  });
  await showNodes(stage);
}

async function save(stage: Stage): Promise<void> {
  const { client, sandbox } = stage;
  heading("Savings: two small servers are merged, and a dear fallback returns home");
  const overlay = {
    ...overlayFor(NEW_TALOS),
    limits: { maxNodesTotal: 15, serverLimit: 15 },
    pools: [
      {
        name: SMALL,
        placement: PLACEMENT,
        fallbacks: [{ location: "nbg1" }, { serverType: "cpx32" }],
      },
      { name: LARGE, placement: PLACEMENT, fallbacks: [{ serverType: "cpx62" }] },
    ],
  };
  stage.configure(overlay);
  const [small, large] = [`${SMALL}/cpx32/fsn1`, `${LARGE}/cpx62/fsn1`];
  await stage.until("the fallbacks", async () =>
    (await client.nodeGroups()).some(({ id }) => id === large),
  );
  await client.increaseSize(small, 2);
  await client.increaseSize(large, 1);
  await untilRunning(stage, small, large);
  await deploy(stage, "api", { cpu: "3", nodeSelector: { [POOL_LABEL]: SMALL } });
  await deploy(stage, "queue", { cpu: "3", nodeSelector: { [POOL_LABEL]: SMALL } });
  await deploy(stage, "search", { cpu: "14", nodeSelector: { [POOL_LABEL]: LARGE } });

  const savings = { enabled: true, after: "1s", paidHours: false, evictSingleReplicas: true };
  stage.configure({ ...overlay, savings });
  const saved = async (): Promise<string[]> =>
    listAll(sandbox.kube, "/api/v1/events", (it: { reason: string; message: string }) =>
      it.reason === "Saved" ? [it.message] : [],
    ).then((all) => all.flat());
  await stage.until("the savings", async () => (await saved()).length >= 2);
  for (const message of await saved()) detail(message);
}

async function deploy(
  stage: Stage,
  name: string,
  { cpu, nodeSelector, replicas = 1 }: { cpu: string; nodeSelector: Labels; replicas?: number },
): Promise<void> {
  const spec = { nodeSelector, containers: [{ name, resources: { requests: { cpu } } }] };
  await stage.sandbox.kube.request("POST", "/apis/apps/v1/namespaces/default/deployments", {
    metadata: { name, namespace: "default" },
    spec: { replicas, template: { spec } },
  });
  await stage.until("the pods", async () => (await stage.cluster.unscheduledPods()).length === 0);
}

function untilRunning(stage: Stage, ...groupIds: string[]): Promise<void> {
  return stage.until("the new nodes", async () => {
    const instances = await Promise.all(groupIds.map((id) => stage.client.instances(id)));
    return instances.flat().every(({ state }) => state === "running");
  });
}

async function poolNodes({ cluster }: Stage): Promise<Node[]> {
  return (await cluster.listNodes()).filter(({ labels }) => POOL_LABEL in labels);
}

async function showGroups({ client }: Stage): Promise<void> {
  const rows = [];
  for (const { id, maxSize } of await client.nodeGroups()) {
    const size = await client.targetSize(id);
    const price = await client.nodePrice({ labels: (await client.template(id)).labels });
    rows.push([id, size, maxSize - size, price]);
  }
  detail(table([["NODE GROUP", "SIZE", "ROOM", "PRICE AN HOUR"], ...rows]));
}

async function showNodes(stage: Stage): Promise<void> {
  const rows = (await poolNodes(stage)).map(({ name, labels, osImage }) => {
    const tags = Object.keys(labels).filter((key) => key.startsWith(TAG_PREFIX));
    const tagNames = tags.map((key) => key.slice(TAG_PREFIX.length)).join(",");
    return [name, labels[REGION_LABEL] ?? "-", labels[ZONE_LABEL] ?? "-", tagNames, osImage];
  });
  detail(table([["NODE", "REGION", "SITE", "TAGS", "SYSTEM"], ...rows]));
}

function say(text: string): void {
  process.stdout.write(`${text}\n`);
}

function heading(text: string): void {
  say(`\n${text}`);
}

function detail(text: string): void {
  say(text.replaceAll(/^/gm, "  "));
}
