import * as schemas from "../../../src/geass/api/schemas.js";
import { nodeOf } from "../../../src/kubernetes/nodes.js";
import { podOf } from "../../../src/kubernetes/pods.js";
import { node, pod } from "../../support/cluster.js";

export function host(name, { region, tags = [], reserved = [], ...options } = {}) {
  const key = (tag) => `tag.geass.dev/${tag}`;
  const labels = {
    ...(region && { "topology.kubernetes.io/region": region }),
    ...Object.fromEntries([...tags, ...reserved].map((tag) => [key(tag), "true"])),
  };
  const taints = reserved.map((tag) => ({
    key: key(tag),
    value: "reserved",
    effect: "NoSchedule",
  }));
  return nodeOf(node(name, { labels, taints, ...options }));
}

export function podOn(nodeName, cpu, memory, { spec = {}, ...options } = {}) {
  return podOf(pod("p", { cpu, memory, ...options, spec: { nodeName, ...spec } }));
}

export function workloadOf(object) {
  return (object.kind === "GeassApp" ? schemas.appSchema : schemas.databaseSchema).parse(object);
}

export function platformOf(...objects) {
  const all = (kind, schema) =>
    objects.filter((it) => it.kind === kind).map((o) => schema.parse(o));
  return {
    projects: all("GeassProject", schemas.projectSchema),
    organizations: all("GeassOrganization", schemas.organizationSchema),
    clusters: all("GeassCluster", schemas.clusterSchema),
  };
}
