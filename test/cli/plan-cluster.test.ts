import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { stringify } from "yaml";
import { KubeError } from "../../src/kubernetes/api.js";
import { create, deployment, node, pod } from "../support/cluster.js";
import { writeConfig } from "../support/config.js";
import { app, apply, database, geassObject, project, sized } from "../support/geass.js";
import { operatorOf } from "../support/operator.js";
import {
  daemonPod,
  daemonSet,
  initSteps,
  onlyWith,
  shunning,
  volumeIn,
} from "../support/pod-specs.js";
import { createWorld, pool } from "../support/world.js";

/** A cx43 has 7950m for pods. The static nodes have no label `disk`, and the pool has. */
const DOCUMENT = { pools: [pool({ max: 20, labels: { disk: "ssd" } })] };

async function clusterWith(...objects) {
  const world = await createWorld(DOCUMENT);
  await create(world.api, ...objects);
  const operator = await operatorOf(world);
  async function run(command, manifests) {
    const text = manifests.map((it) => stringify(it)).join("---\n");
    const config = writeConfig(DOCUMENT, { "pods.yaml": text });
    const files = manifests.length > 0 ? ["-f", join(dirname(config), "pods.yaml")] : [];
    const args = [...command, ...files, `--config=${config}`, "--sandbox", "--output=json"];
    const { stdout, stderr } = await operator.call(args);
    return { ...JSON.parse(stdout), stderr };
  }
  return {
    api: world.api,
    operator,
    plan: (...manifests) => run(["plan", "--pending"], manifests),
    check: (...manifests) => run(["geass", "check"], manifests),
  };
}

const running = (options) => [daemonSet("agent", options), daemonPod("agent", "static-1", options)];
const web = deployment("web", { replicas: 4, cpu: "5" });

it.each([
  [["plan", "--pending"], { purchases: [{ nodes: 4 }] }, web],
  [["geass", "check"], { workloads: [{ fits: false }] }, app("web", sized("7", "1Gi"))],
])("%s reads manifests from standard input", async (command, expected, manifest) => {
  const { operator } = await clusterWith();
  const flags = ["-f", "-", `--config=${writeConfig(DOCUMENT)}`, "--sandbox", "--output=json"];
  const { child, exited } = operator.start([...command, ...flags]);
  child.stdin.end(stringify(manifest));
  expect(JSON.parse((await exited).stdout)).toMatchObject(expected);
});

describe("plan, with a cluster's DaemonSets", () => {
  it.each([
    ["one that may run there", running({ cpu: "3" }), 0],
    ["one that has no pod yet", [daemonSet("agent", { cpu: "3", spec: onlyWith("disk") })], 0],
    ["a pod larger than its template", [daemonSet("agent", {}), running({ cpu: "3" })[1]], 0],
    ["one whose affinity keeps it away", running({ cpu: "3", spec: onlyWith("gpu") }), 4],
    ["init steps that run one by one", running({ spec: initSteps("2", "2") }), 4],
  ])("leaves the right room for %s", async (_, objects, nodes) => {
    const cluster = await clusterWith(...objects);
    expect((await cluster.plan(web)).groups).toMatchObject([{ nodes }]);
  });

  it.each([
    ["monitoring", 4],
    [undefined, 4],
    ["other", 0],
  ])("replaces one with the manifest's, whose namespace is %s", async (namespace, nodes) => {
    const cluster = await clusterWith(...running({ cpu: "2", namespace: "monitoring" }));
    const given = { ...daemonSet("agent", { cpu: "2" }), metadata: { name: "agent", namespace } };
    expect((await cluster.plan(web, given)).groups).toMatchObject([{ nodes }]);
  });

  it("goes by their pods, and says so, when it may not list them", async () => {
    const { api, plan } = await clusterWith(...running({ cpu: "3" }));
    const request = api.request.bind(api);
    api.request = async (method, path, body) => {
      if (path.includes("/daemonsets")) throw new KubeError(403, "forbidden");
      return request(method, path, body);
    };
    expect(await plan(web)).toMatchObject({
      groups: [{ nodes: 0 }],
      stderr: expect.stringContaining("may not list DaemonSets"),
    });
  });
});

describe("plan --pending", () => {
  const nodeSelector = { disk: "ssd" };
  const three = (spec) =>
    ["a", "b", "c"].map((name) =>
      pod(name, { labels: { tier: "db" }, spec: { nodeSelector, ...spec } }),
    );

  it.each([
    ["nothing between them", {}, 3, 1],
    ["one host port", { containers: [{ name: "main", ports: [{ hostPort: 80 }] }] }, 3, 3],
    ["an anti-affinity", shunning({ tier: "db" }), 3, 3],
    ["scheduling gates", { schedulingGates: [{ name: "quota" }] }, 0, 0],
  ])("counts the nodes for three pods with %s", async (_, spec, pods, nodes) => {
    const cluster = await clusterWith(...three(spec));
    expect(await cluster.plan()).toMatchObject({ pods, groups: [{ nodes }] });
  });
});

describe("plan, on the nodes and volumes that exist", () => {
  const spare = node("spare", { cpu: "11", labels: { disk: "ssd" } });
  const spec = { nodeSelector: { disk: "ssd" } };
  const claiming = (claimName) => ({
    spec: { volumes: [{ name: "v", persistentVolumeClaim: { claimName } }] },
  });

  it("buys only for the pods that the free room does not hold", async () => {
    const { plan } = await clusterWith(
      spare,
      pod("old", { cpu: "2", spec: { nodeName: "spare" } }),
    );
    expect(await plan(deployment("web", { replicas: 4, cpu: "5", spec }))).toMatchObject({
      onExistingNodes: 1,
      purchases: [{ nodes: 3, pods: 3 }],
    });
  });

  it.each([
    ["fsn1", { purchases: [{ nodes: 1 }], unplaced: [] }],
    [
      "hel1",
      {
        purchases: [],
        groups: [
          {
            barred: [
              {
                reason: expect.stringContaining(
                  "claim data needs csi.hetzner.cloud/location In (hel1)",
                ),
              },
            ],
          },
        ],
      },
    ],
  ])("knows that a volume is in %s", async (location, expected) => {
    const { plan } = await clusterWith(...volumeIn(location, "data"), pod("db", claiming("data")));
    expect(await plan()).toMatchObject(expected);
  });

  it("ties a StatefulSet's replica to its volume, and puts 16 volumes on a server", async () => {
    const { plan } = await clusterWith(...volumeIn("hel1", "data-db-1"));
    const db = { ...deployment("db", { replicas: 18, spec }), kind: "StatefulSet" };
    db.spec.volumeClaimTemplates = [{ metadata: { name: "data" } }];
    expect(await plan(db)).toMatchObject({
      purchases: [{ nodes: 2, pods: 17 }],
      unplaced: [{ workload: "StatefulSet db, replica 1" }],
    });
  });

  it("says which pods it cannot plan for", async () => {
    const sharing = ["a", "b"].map((name) => pod(name, claiming("data")));
    const { plan } = await clusterWith(
      ...volumeIn("fsn1", "data"),
      ...sharing,
      pod("c", claiming("lost")),
    );
    expect((await plan()).unplaced).toMatchObject([
      { pods: 2, unmodelled: "another pod uses its claim data" },
      { pods: 1, unmodelled: "its claim lost does not exist" },
    ]);
  });
});

describe("geass check", () => {
  const recordedIn = (region) => ({
    annotations: { "geass.dev/node-placement": JSON.stringify({ region }) },
  });
  const regionsOf = ({ workloads }) => workloads.map(({ placement }) => placement.region);

  it("judges a database that exists in the region that Geass recorded, as plan does", async () => {
    const { api, check, plan } = await clusterWith();
    await apply(api, project("shop", { region: "eu" }));
    await apply(api, database("orders", {}, recordedIn("us")));
    await apply(api, database("moved", {}, recordedIn("us")));
    await apply(api, database("faulty", {}, recordedIn("US")));
    const given = [
      app("orders"),
      database("orders"),
      database("moved", {}, recordedIn("ap")),
      database("new"),
      database("faulty"),
    ];
    const [checked, planned] = await Promise.all([check(...given), plan(database("orders"))]);
    expect(regionsOf(checked)).toEqual(["eu", "us", "ap", "eu", "eu"]);
    expect(checked.stderr).toContain("GeassDatabase faulty: the cluster's cannot be read");
    expect(planned.groups[0].barred[0].reason).toContain("topology.kubernetes.io/region=us");
  });

  it("keeps the default cluster when the files repeat another", async () => {
    const { api, check } = await clusterWith();
    await apply(api, project("shop"));
    await apply(api, geassObject("GeassCluster", "default", { defaultRegion: "eu" }));
    const staging = await apply(
      api,
      geassObject("GeassCluster", "staging", { defaultRegion: "us" }),
    );
    expect(regionsOf(await check(database("orders"), staging))).toEqual(["eu"]);
  });

  it("does not charge a new node for a DaemonSet that will not run there", async () => {
    const cluster = await clusterWith(...running({ cpu: "3", spec: onlyWith("gpu") }));
    const { workloads } = await cluster.check(app("web", sized("7", "1Gi")));
    expect(workloads).toMatchObject([{ fits: false, growth: { purchase: { nodes: 1 } } }]);
  });
});
