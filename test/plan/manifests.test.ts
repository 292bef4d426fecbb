import { describe, expect, it } from "vitest";
import { stringify } from "yaml";
import { readManifests } from "../../src/plan/manifests.js";
import { Findings } from "../../src/yaml/findings.js";
import { deployment, pod } from "../support/cluster.js";
import { app, database, geassObject, project, sized } from "../support/geass.js";

function read(...contents) {
  const findings = new Findings();
  const files = contents.map((it, i) => ({ name: `${i}.yaml`, bytes: Buffer.from(it) }));
  return { ...readManifests(files, findings), faults: [...findings.faults] };
}
const yamlOf = (...objects) => objects.map((object) => stringify(object)).join("---\n");
const streamOf = (objects) => objects.map((it) => `${JSON.stringify(it, null, "\t")}\n`).join("");
const { template } = deployment("x").spec;
const owner = (apiVersion, kind, spec) => ({ apiVersion, kind, metadata: { name: "x" }, spec });

describe("manifests", () => {
  const objects = [
    deployment("web", { replicas: 3, cpu: "250m" }),
    app("api", sized(0.5, "1Gi", 2)),
    database("orders", { highAvailability: true }),
    project("shop", { region: "eu" }),
  ];
  const clean = yamlOf(...objects);
  const list = { apiVersion: "v1", kind: "List", items: objects };

  it("give what bears on capacity", () => {
    expect(read(clean, yamlOf(owner("v1", "Service", {})))).toMatchObject({
      podSets: [{ name: "Deployment web", count: 3, pod: { requests: { millicores: 250 } } }],
      workloads: [
        { name: "api", replicas: 2, draft: false, requests: { millicores: 500 } },
        { name: "orders", highAvailability: true },
      ],
      projects: [{ name: "shop", region: "eu" }],
      skipped: new Set(["Service"]),
      faults: [],
    });
  });

  it.each([
    ["a BOM and CRLF", `\ufeff${clean.replaceAll("\n", "\r\n")}`],
    ["UTF-16", Buffer.from(`\ufeff${clean}`, "utf16le")],
    ["empty documents and comments", `---\n# Source: chart\n---\n${clean}---\n`],
    ["a List", yamlOf(list)],
    ["JSON with tabs", JSON.stringify(list, null, "\t")],
    ["JSON objects, a line each", objects.map((it) => JSON.stringify(it)).join("\n")],
    ["JSON objects with tabs", streamOf(objects)],
    [
      "braces in the strings of JSON objects",
      streamOf(objects.map((it) => ({ note: '"}\\', ...it }))),
    ],
    ["YAML in braces", objects.map((it) => `${JSON.stringify(it)} # }\n`).join("---\n")],
    ["a JSON array", JSON.stringify(objects)],
    ["YAML 1.1's yes", clean.replaceAll(": true", ": Yes")],
    ["keys left empty", clean.replace("  replicas: 2", "  autoscaling:\n  runOn:\n  replicas: 2")],
    ["every object twice", yamlOf(deployment("web", { replicas: 9 }), ...objects, ...objects)],
  ])("read the same with %s", (_, content) => {
    expect(read(content)).toEqual(read(clean));
  });

  it.each([
    [owner("apps/v1", "StatefulSet", { template }), 1],
    [owner("apps/v1", "Deployment", { template, replicas: 0 }), 0],
    [owner("batch/v1", "Job", { template, completions: 9 }), 1],
    [owner("batch/v1", "Job", { template, parallelism: 5, completions: 2 }), 2],
    [owner("batch/v1", "CronJob", { jobTemplate: { spec: { template, parallelism: 4 } } }), 4],
    [pod("one"), 1],
    [{ apiVersion: "v1", kind: "PodList", items: [template] }, 1],
  ])("count the pods of case %#", (object, count) => {
    expect(read(yamlOf(object)).podSets).toMatchObject([{ count }]);
  });

  const hpa = (more = {}) =>
    owner("autoscaling/v2", "HorizontalPodAutoscaler", {
      scaleTargetRef: { kind: "Deployment", name: "x" },
      minReplicas: 6,
      maxReplicas: 12,
      ...more,
    });
  it.each([
    [undefined, hpa(), 6, 12],
    [8, hpa(), 8, 12],
    [20, hpa(), 12, 12],
    [0, hpa(), 0, 0],
    [undefined, hpa({ minReplicas: undefined }), 1, 12],
    [2, { ...hpa(), metadata: { name: "x", namespace: "other" } }, 2, 2],
    [0, owner("keda.sh/v1alpha1", "ScaledObject", { scaleTargetRef: { name: "x" } }), 0, 100],
  ])("follow the autoscaler of case %#", (replicas, scaler, count, maxCount) => {
    const text = yamlOf(scaler, owner("apps/v1", "Deployment", { template, replicas }));
    expect(read(text).podSets).toMatchObject([{ count, maxCount }]);
  });

  it("name what may make pods that cannot be counted, and nothing else", () => {
    const text = yamlOf(
      owner("postgresql.cnpg.io/v1", "Cluster", { instances: 3 }),
      owner("monitoring.coreos.com/v1", "Prometheus", {}),
      owner("monitoring.coreos.com/v1", "ServiceMonitor", {}),
      owner("networking.k8s.io/v1", "Ingress", {}),
      owner("cert-manager.io/v1", "Certificate", {}),
      owner("v1", "Service", {}),
      hpa(),
    );
    expect(read(text).uncounted).toEqual([
      "Cluster x (postgresql.cnpg.io)",
      "Prometheus x (monitoring.coreos.com)",
      "HorizontalPodAutoscaler x (autoscaling)",
    ]);
  });

  it("may hold thousands of documents, and keep their lines behind a CRD", () => {
    const crd = owner("apiextensions.k8s.io/v1", "CustomResourceDefinition", { group: "a.io" });
    const text = yamlOf(...Array(600).fill(crd), deployment("a", { replicas: "three" }));
    const line = text.split("\n").findIndex((it) => it.includes("three")) + 1;
    expect(read(text).faults).toEqual([expect.stringMatching(`^0.yaml:${line}:`)]);
  });

  const made = (object, kind, name, more = {}) => ({
    ...object,
    metadata: { ...object.metadata, ownerReferences: [{ kind, name, controller: true }], ...more },
  });
  const replicaSet = made({ ...deployment("web-5f"), kind: "ReplicaSet" }, "Deployment", "web");
  const replica = made(pod("p", { labels: { "pod-template-hash": "5f" } }), "ReplicaSet", "web-5f");
  const job = (spec = {}) => owner("batch/v1", "Job", { template, ...spec });
  const cronJob = (spec = {}) => owner("batch/v1", "CronJob", { jobTemplate: job(), ...spec });
  const namesIn = (all) => read(yamlOf(...all)).podSets.map(({ name }) => name);

  it.each([
    [[replica, replicaSet, deployment("web")], ["Deployment web"]],
    [[replica, deployment("web")], ["Deployment web"]],
    [[replica, replicaSet], ["ReplicaSet web-5f"]],
    [
      [replica, deployment("web", { namespace: "other" })],
      ["Pod p", "Deployment web"],
    ],
    [[cronJob(), made(job(), "CronJob", "x"), made(pod("p"), "Job", "x")], ["CronJob x"]],
    [[cronJob({ suspend: true }), made(job(), "CronJob", "x")], ["Job x"]],
    [
      [pod("driver"), made(pod("p"), "Pod", "driver")],
      ["Pod driver", "Pod p"],
    ],
  ])("count a pod once when its owner is there too, case %#", (all, names) => {
    expect(namesIn(all)).toEqual(names);
  });

  it.each([
    ["finished Pod", { ...pod("p"), status: { phase: "Succeeded" } }],
    ["finished Pod", { ...pod("p"), status: { phase: "Failed" } }],
    ["finished Job", { ...job(), status: { conditions: [{ type: "Complete", status: "True" }] } }],
    ["suspended Job", job({ suspend: true })],
    ["suspended CronJob", cronJob({ suspend: true })],
    ["gated Pod", pod("p", { spec: { schedulingGates: [{ name: "quota" }] } })],
    ["terminating Pod", made(pod("p"), "Job", "x", { deletionTimestamp: "2026-01-01T00:00:00Z" })],
    ["DaemonSet or static Pod", made(pod("p"), "DaemonSet", "agent")],
  ])("pass over a %s", (what, object) => {
    expect(read(yamlOf(object))).toMatchObject({ podSets: [], idle: new Set([what]), faults: [] });
  });

  it("keep DaemonSets apart, and do not take another group's Deployment for one", () => {
    const others = [
      owner("apps/v1", "DaemonSet", { template }),
      owner("x.io/v1", "Deployment", {}),
    ];
    expect(read(yamlOf(...others))).toMatchObject({ podSets: [], daemons: [{}], faults: [] });
  });

  it("take a service without deploy.enabled for a draft", () => {
    expect(read(yamlOf(geassObject("GeassApp", "web"))).workloads[0].draft).toBe(true);
  });

  it.each([
    ['"replicas": 2', '"replicas": -2', "must be a whole number"],
    ['"replicas": 2,', '"replicas": 2,,', "quotes and brackets"],
  ])(
    "name the line of a fault in JSON objects, and do not blame tabs: %s",
    (right, wrong, message) => {
      const text = streamOf(objects).replace(right, wrong);
      const line = text.split("\n").findIndex((it) => it.includes(wrong)) + 1;
      expect(read(text).faults).toEqual([expect.stringMatching(`^0.yaml:${line}:.*${message}`)]);
    },
  );

  const annotations = { "geass.dev/node-placement": "{eu" };
  const nodeSelectorTerms = [{ matchExpressions: [{ key: "disk", operator: "in" }] }];
  const nodeAffinity = { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } };
  it.each([
    [
      pod("a", { spec: { affinity: { nodeAffinity } } }),
      "operator",
      '"in" is not one of In, NotIn, Exists, DoesNotExist, Gt, Lt',
    ],
    [
      pod("a", { spec: { tolerations: [{ operator: "exists" }] } }),
      "operator",
      '"exists" is not one of Equal, Exists',
    ],
    [deployment("a", { replicas: "three" }), "three", "spec.replicas: must be a whole number"],
    [deployment("a", { replicas: 1e9 }), "replicas", "spec.replicas: must be a whole number"],
    [app("a", { replicas: -1 }), "-1", "spec.replicas: must be a whole number"],
    [deployment("a", { memory: "2GB" }), "2GB", 'requests.memory: "2GB" is not a quantity'],
    [app("a", sized("one", "1Gi")), "one", 'requests.cpu: "one" is not a quantity'],
    [owner("apps/v1", "Deployment", { replicas: 1 }), "spec:", "spec.template: is required"],
    [owner("v1", "Pod", { restartPolicy: "Never" }), "spec:", "spec.containers: is required"],
    [app("a", { runOn: { tags: "gpu" } }), "gpu", "spec.runOn.tags: must be a list"],
    [app("a", { runOn: { tags: ["GPU"] } }), "GPU", "tags[0]: must be up to 40 lowercase"],
    [app("a", { runOn: { tags: "abcdefghi".split("") } }), "tags", "can have at most 8 tags"],
    [database("a", { highAvailability: "maybe" }), "maybe", "must be true or false"],
    [database("a", {}, { annotations }), "{eu", "node-placement: must be JSON such as"],
    [{ cluster: "prod" }, "cluster", "it needs an apiVersion and a kind"],
  ])("name the file and the line of fault %#", (object, onLine, message) => {
    const text = `# a comment\n---\n${yamlOf(object)}`;
    const line = text.split("\n").findIndex((it) => it.includes(onLine)) + 1;
    const { faults } = read(clean, text);
    expect(faults).toEqual([expect.stringContaining(message)]);
    expect(faults[0]).toMatch(new RegExp(`^1\\.yaml:${line}:`));
  });
});
