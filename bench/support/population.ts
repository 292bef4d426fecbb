// Thousands of servers, Nodes and pods, each as heavy as a real one.
import type { SandboxProject } from "../../src/sandbox/hetzner/project.js";
import * as geass from "../../test/support/geass.js";
import { startWorld } from "../../test/support/world.js";

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** Most of a real object is this record of who wrote which field. */
function managedFields(count) {
  const fieldsV1 = Object.fromEntries(times(count, (n) => [`f:field-${n}`, { ".": {} }]));
  return [{ manager: "kubelet", operation: "Update", fieldsType: "FieldsV1", fieldsV1 }];
}

const NODE_FIELDS = managedFields(120);
const IMAGES = times(30, (n) => ({
  names: [`registry.example/image-${n}@sha256:${"0".repeat(64)}`, `registry.example/image-${n}:v1`],
  sizeBytes: 50_000_000,
}));

/** Boots one server of each pool in a simulation, and copies them. Returns the Nodes. */
export async function copiesOfNodes(document, count: number, project: SandboxProject) {
  const world = await startWorld(document, { staticNodes: 0 });
  for (const { name } of document.pools) await world.grow(name, 1);
  world.process.kill();
  const models = document.pools.map(({ name }) => world.servers(name)[0]);
  return times(count, (index) => {
    const { name: original, serverType, location, labels, image } = models[index % models.length];
    const name = `${original}-${index}`;
    const { id } = project.addServer({ name, serverType, location, labels, imageId: image.id });
    const model = world.api.objects("nodes").find(({ metadata }) => metadata.name === original);
    const { metadata, spec, status } = JSON.parse(JSON.stringify(model).replaceAll(original, name));
    return {
      metadata: { ...metadata, uid: undefined, managedFields: NODE_FIELDS },
      spec: { ...spec, providerID: `hcloud://${id}` },
      status: { ...status, images: IMAGES },
    };
  });
}

export function podsOn(nodes, count: number) {
  const requests = { cpu: "100m", memory: "256Mi" };
  const env = times(20, (n) => ({ name: `SETTING_${n}`, value: `value-of-setting-${n}` }));
  const containers = [{ name: "main", image: "pause", env, resources: { requests } }];
  const status = { phase: "Running", conditions: [{ type: "Ready", status: "True" }] };
  const fields = managedFields(160);
  return times(count, (index) => ({
    metadata: {
      name: `web-${index}`,
      namespace: "default",
      labels: { app: `web-${index % 500}` },
      ownerReferences: [{ kind: "ReplicaSet", uid: `web-${index % 500}`, controller: true }],
      managedFields: fields,
    },
    spec: { nodeName: nodes[index % nodes.length].metadata.name, containers },
    status,
  }));
}

/** No pool can hold it, so the provider reads every pod whenever the cluster changes. */
export const OVERSIZED_APP = geass.app("huge", geass.sized("64", "1Gi"));
