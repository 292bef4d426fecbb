import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { leaseHolder } from "../../src/kubernetes/lease.js";
import { STARTUP_TAINT } from "../../src/model/names.js";
import { systemClock } from "../../src/runtime/clock.js";
import { create, pod } from "../support/cluster.js";
import { anyPool, expectTemplateToMatch } from "../support/pools.js";
import { eventually, hasStage, startStage } from "../support/stage.js";
import { pool } from "../support/world.js";

const states = async ({ client }, id) => (await client.instances(id)).map(({ state }) => state);

describe.skipIf(!hasStage)("on a real control plane", { timeout: 240_000 }, () => {
  it("every Node settles as its template says, and is never open while misplaced", async () => {
    const pools = fc.sample(anyPool(), 12).map((it, index) => ({ ...it, name: `pool-${index}` }));
    const stage = await startStage({ pools });
    const open = [];
    stage.watchNodes((node) => {
      if (!node.taints.some(({ key }) => key === STARTUP_TAINT)) open.push(node);
    });
    const serve = await stage.serve();
    await serve.ready();
    const templates = await Promise.all(pools.map(({ name }) => serve.client.template(name)));
    await Promise.all(pools.map(({ name }) => serve.client.increaseSize(name, 1)));

    const nodeOf = (nodes, name) =>
      nodes.find(({ labels }) => labels["hcloud/node-group"] === name);
    await eventually(async () => {
      const nodes = await stage.poolNodes();
      pools.forEach(({ name }, index) =>
        expectTemplateToMatch(templates[index], nodeOf(nodes, name)),
      );
      return nodes.length;
    }).toBe(pools.length);
    for (const [index, { name, placement }] of pools.entries()) {
      const region = "topology.kubernetes.io/region";
      if (placement)
        expect(nodeOf(open, name).labels[region]).toBe(templates[index].labels[region]);
    }

    stage.edit({
      pools: pools.map((it) => ({ ...it, labels: {}, taints: [], placement: { region: "de" } })),
    });
    await eventually(async () =>
      (await stage.poolNodes()).map(({ labels, taints }) => [
        labels["topology.kubernetes.io/region"],
        taints,
      ]),
    ).toEqual(pools.map(() => ["de", []]));
    expect(stage.project.requests("POST /servers")).toHaveLength(pools.length);
  });

  it("the scheduler strands no pod on new nodes that have no room to spare", async () => {
    const pools = [{ name: "tight", serverTypes: ["cx33"], location: "fsn1", max: 3 }];
    const stage = await startStage({ pools }, { staticNodes: 1, bootMs: 0 });
    // Each node has to take one large pod and three small ones, and the small ones are first in the queue.
    const cpus = [...Array(9).fill("300m"), "3", "3", "3"];
    await create(stage.api, ...cpus.map((cpu, at) => pod(`pod-${at}`, { cpu })));
    const serve = await stage.serve();
    await serve.ready();
    await serve.client.increaseSize("tight/cx33/fsn1", 3);

    await eventually(() => states(serve, "tight/cx33/fsn1")).toEqual(Array(3).fill("running"));
    const waiting = async () => (await stage.cluster.unscheduledPods()).map(({ name }) => name);
    await expect.poll(waiting, { timeout: 30_000 }).toEqual([]);
  });

  it("kill -9 in a burst, with a second copy waiting, leaks nothing and crosses no ceiling", async () => {
    const hetzner = { network: "net", subnet: "10.0.1.0/24" };
    const document = { hetzner, limits: { serverLimit: 23 }, pools: [pool({ max: 30 })] };
    const stage = await startStage(document);
    stage.project.configure({ latencyMs: 100 });
    const first = await stage.serve("--lease-duration=8s");
    await first.ready();
    const second = await stage.serve("--lease-duration=8s");
    await expect(second.client.refresh()).rejects.toThrow(/UNAVAILABLE/);
    await expect(second.client.increaseSize("workers", 1)).rejects.toThrow(/UNAVAILABLE/);

    stage.project.onServer(() => stage.servers().length === 5 && first.child.kill("SIGKILL"));
    await first.client.increaseSize("workers", 20);
    await first.exited;
    await second.ready();
    // Found through the cluster, it is the successor that answers.
    expect((await stage.run("status")).stdout).toMatch(/^Cluster: +prod, with/m);
    const made = stage.servers().length;
    expect(made).toBeLessThan(20);
    expect(await second.client.targetSize("workers")).toBe(made);
    await expect(second.client.increaseSize("workers", 21 - made)).rejects.toThrow(/serverLimit/);
    await second.client.increaseSize("workers", 20 - made);

    await eventually(() => states(second, "workers")).toEqual(Array(20).fill("running"));
    const namesOf = (all) => all.map(({ name }) => name).sort();
    expect(namesOf(await stage.poolNodes())).toEqual(namesOf(stage.servers()));
    expect(stage.seen.mostServers).toBe(23);

    expect((await second.kill("SIGTERM")).status).toBe(0);
    const where = { clock: systemClock, namespace: "kube-system" };
    expect(await leaseHolder(stage.api, where)).toBeUndefined();
  });
});
