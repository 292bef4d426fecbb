import { describe, expect, it } from "vitest";
import { neededPermissions } from "../../src/doctor/access.js";
import { EXAMPLE_VALUES, hasHelm, renderChart } from "../support/chart.js";

const sorted = (permissions) =>
  permissions.map((it) => [it.namespace, it.group, it.resource, it.name, it.verb].join()).sort();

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
    { enabled: false, retry: false },
    { enabled: true, retry: false },
    { enabled: true, retry: true },
  ])("are those that the chart grants the provider, with Geass at %o", async (geass) => {
    const objects = await renderChart({ config: { ...EXAMPLE_VALUES.config, geass } });
    const roles = objects.filter((it) => it.rules && it.metadata.name.endsWith("-provider"));
    expect(sorted(neededPermissions("kube-system", geass))).toEqual(
      sorted(roles.flatMap(permissionsIn)),
    );
  });
});
