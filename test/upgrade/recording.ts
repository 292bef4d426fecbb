// Puts a world into a state that an earlier release left behind when it was killed.
import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { mergePatch } from "../../src/sandbox/cluster/json.js";
import { budget, create, deployment, pathOf } from "../support/cluster.js";
import { createWorld } from "../support/world.js";

const read = (name: string) => readFileSync(new URL(`0.1.0/${name}`, import.meta.url), "utf8");

const FILES = { "worker.yaml": read("worker.yaml"), "tuned.yaml": read("tuned.yaml") };
const ROLLOUT = parse(read("rollout.yaml"));
const OURS = { name: "hetzner-autoscaler", namespace: "kube-system" };

export const AT_REST = parse(read("at-rest.yaml"));

export function rolloutScene(name: string) {
  const { after, ...scene } = ROLLOUT[name];
  return after ? mergePatch(rolloutScene(after), scene) : scene;
}

/** With no provider yet. */
export async function worldOf(scene) {
  // With the recording's own seed, a new server could draw the name of a recorded one.
  const world = await createWorld(scene.config, { files: FILES, seedProject: false, seed: 2 });
  const { project, api, clock } = world;
  await world.pass(Date.parse(scene.at) - clock.now());
  // Stored labels and digests hold these ids.
  project.addSnapshot({ id: 101, labels: { os: "talos", "hetzner-autoscaler/talos": "v1.12.6" } });
  project.addSnapshot({ id: 102, labels: { os: "talos", "hetzner-autoscaler/talos": "v1.12.7" } });
  project.addNetwork("net", { id: 201 });
  project.addFirewall("wall").id = 301;
  for (const [name, labels] of Object.entries(scene.placementGroups ?? {})) {
    project.addPlacementGroup(name, labels);
  }
  for (const [name, server] of Object.entries(scene.servers)) addServer(project, name, server);
  for (const [name, { labels, annotations, ...spec }] of Object.entries(scene.nodes)) {
    const id = project.servers().find((server) => server.name === name)?.id ?? 1;
    api.seed("nodes", {
      metadata: { name, labels, annotations },
      spec: { ...spec, providerID: `hcloud://${id}` },
    });
  }
  if (scene.web) await addWorkload(world, scene.web);
  api.seed("leases", { metadata: OURS, spec: scene.lease });
  api.seed("configmaps", { metadata: OURS, data: scene.configMap });
  await world.until(() => world.servers().every(({ name }) => world.node(name)?.ready));
  return world;
}

function addServer(project, name, { created, image, network, placementGroup, ...server }) {
  project.addServer({
    name,
    createdAt: Date.parse(created),
    imageId: image,
    networkIds: network ? [network] : [],
    placementGroupId: project.placementGroups().find((it) => it.name === placementGroup)?.id,
    // Only a server that has yet to register needs the very user data that it was given.
    userData: FILES["worker.yaml"],
    ...server,
  });
}

/** Each pod fills a node. */
async function addWorkload(world, { uid, maxUnavailable, on }) {
  const web = deployment("web", { replicas: on.length, cpu: "5" });
  world.api.seed("deployments", mergePatch(web, { metadata: { uid } }));
  await create(world.api, budget("web", { maxUnavailable }));
  for (const [index, pod] of world.pods().entries()) {
    const path = pathOf({ apiVersion: "v1", kind: "Pod", ...pod });
    if (on[index]) await world.api.request("PATCH", path, { spec: { nodeName: on[index] } });
  }
}
