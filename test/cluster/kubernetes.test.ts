import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { connect } from "../../src/kubernetes/connect.js";
import { apiServerContract } from "../kubernetes/contract.js";
import { hasControlPlane, startControlPlane } from "../support/control-plane.js";

describe.skipIf(!hasControlPlane)("a real API server", () => {
  let plane;
  beforeAll(async () => {
    plane = await startControlPlane();
  });
  afterAll(() => plane?.stop());

  describe("keeps the contract", () => apiServerContract(() => plane));

  async function userOf(api) {
    const path = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
    return (await api.request("POST", path, {})).status.userInfo.username;
  }

  it("is reached through a kubeconfig, and names the permission that is lacking", async () => {
    const api = await connect(await plane.kubeconfigFor("default", "nobody"), {});
    expect(await userOf(api)).toBe("system:serviceaccount:default:nobody");
    await expect(api.request("GET", "/api/v1/nodes")).rejects.toMatchObject({
      status: 403,
      message: expect.stringContaining('cannot list resource "nodes"'),
    });
  });

  it("is reached from a pod, whose token may rotate", async () => {
    const directory = mkdtempSync(join(tmpdir(), "service-account-"));
    onTestFinished(() => rmSync(directory, { recursive: true }));
    const mountTokenOf = async (account) => {
      const { users } = JSON.parse(
        readFileSync(await plane.kubeconfigFor("default", account), "utf8"),
      );
      writeFileSync(join(directory, "token"), `${users[0].user.token}\n`);
    };
    copyFileSync(plane.caFile, join(directory, "ca.crt"));
    await mountTokenOf("before");
    const { hostname, port } = new URL(plane.server);
    const env = { KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port };
    const api = await connect(undefined, env, directory);
    expect(await userOf(api)).toMatch(/:before$/);
    await mountTokenOf("after");
    expect(await userOf(api)).toMatch(/:after$/);
  });

  it("holds a node's credential to NodeRestriction", async () => {
    const kubelet = plane.apiFor("bound");
    await kubelet.request("POST", "/api/v1/nodes", { metadata: { name: "bound" } });
    for (const patch of [
      { spec: { taints: [{ key: "a", effect: "NoSchedule" }] } },
      { metadata: { labels: { "node-role.kubernetes.io/worker": "" } } },
    ]) {
      const write = kubelet.request("PATCH", "/api/v1/nodes/bound", patch);
      await expect(write).rejects.toMatchObject({ status: 403 });
    }
  });

  it("gets heartbeats from the sandbox's nodes", async () => {
    const path = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/worker";
    await expect
      .poll(() => plane.api.request("GET", path))
      .toMatchObject({ spec: { holderIdentity: "worker" } });
  });
});
