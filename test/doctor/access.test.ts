import { describe, expect, it } from "vitest";
import { neededPermissions } from "../../src/doctor/access.js";
import { checkRbac } from "../../src/doctor/cluster-checks.js";
import { EXAMPLE_VALUES, hasHelm, renderChart } from "../support/chart.js";
import { configOf } from "../support/config.js";
import { pool } from "../support/world.js";

const SPARE = { pods: 1, cpu: 1, memory: "1Gi" };
const MORNING = { schedule: "0 8 * * *", duration: "2h" };

const setOf = (permissions) =>
  new Set(permissions.map((it) => [it.namespace, it.group, it.resource, it.name, it.verb].join()));

function permissionsIn({ kind, metadata, rules }) {
  const namespace = kind === "Role" ? metadata.namespace : undefined;
  return rules.flatMap(({ apiGroups, resources, verbs, resourceNames = [undefined] }) =>
    apiGroups.flatMap((group) =>
      resources.flatMap((resource) =>
        verbs.flatMap((verb) =>
          resourceNames.map((name) => ({ namespace, group, resource, name, verb })),
        ),
      ),
    ),
  );
}

describe.skipIf(!hasHelm)("the permissions that the doctor asks about", () => {
  it.each([
    ["kube-system", {}],
    ["kube-system", { geass: { enabled: true }, savings: { enabled: false } }],
    ["scaling", { geass: { enabled: true, retry: true }, savings: { enabled: true } }],
    ["kube-system", { savings: { enabled: true, pod_deletion_cost: "no" } }],
    ["kube-system", { Savings: { Enabled: "yes" } }],
    ["kube-system", { pools: [pool({ spare: SPARE })] }],
    ["kube-system", { pools: [pool({ schedules: [{ ...MORNING, min: 1 }] })] }],
    [
      "kube-system",
      { pools: [pool(), pool({ name: "b", schedules: [{ ...MORNING, spare: SPARE }] })] },
    ],
    ["kube-system", { pools: [{ name: "any", serverTypes: ["cx*"], location: "fsn1", max: 2 }] }],
  ])("are those that the chart grants in %s, with %j", async (namespace, settings) => {
    const config = { ...EXAMPLE_VALUES.config, ...settings };
    const objects = await renderChart({ config }, undefined, `--namespace=${namespace}`);
    const roles = objects.filter((it) => it.rules && it.metadata.name.endsWith("-provider"));
    expect(setOf(neededPermissions(namespace, configOf(config)))).toEqual(
      setOf(roles.flatMap(permissionsIn)),
    );
  });
});

it("only warns when the Lease in kube-system is all that a release elsewhere lacks", () => {
  const needed = neededPermissions("scaling", configOf({}));
  const denied = needed.filter(({ namespace }) => namespace === "kube-system");
  expect(checkRbac({ access: { serviceAccount: "scaling/ours", denied } })).toMatchObject([
    { level: "warning", message: expect.stringContaining("a provider in another namespace") },
  ]);
});

it("only warns when the provider may not nominate pods", () => {
  const pools = [{ name: "any", serverTypes: ["cx*"], location: "fsn1", max: 2 }];
  const needed = neededPermissions("kube-system", configOf({ pools }));
  const denied = needed.filter(({ resource }) => resource === "pods/status");
  expect(checkRbac({ access: { serviceAccount: "kube-system/ours", denied } })).toMatchObject([
    { level: "warning", message: expect.stringContaining("may not: patch pods/status") },
  ]);
});
