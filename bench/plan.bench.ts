import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { stringify } from "yaml";
import { deployment } from "../test/support/cluster.js";
import { writeConfig } from "../test/support/config.js";
import { shunning } from "../test/support/pod-specs.js";
import { runCommand } from "../test/support/processes.js";
import { pool, seededRandom } from "../test/support/world.js";
import { median, report, seconds, timed } from "./support/figures.js";

const TYPES = ["cx33", "cx43", "cx53", "cpx42", "cpx62"];

it("plan", async () => {
  const pools = Array.from({ length: 50 }, (_, i) =>
    pool({ name: `pool-${i}`, serverType: TYPES[i % 5], max: 20, labels: { team: `t${i % 7}` } }),
  );
  const config = writeConfig({ pools });
  const manifests = join(dirname(config), "manifests");
  mkdirSync(manifests);
  const texts = deployments(1000).map((it) => stringify(it));
  while (texts.length > 0) {
    writeFileSync(join(manifests, `${texts.length}.yaml`), texts.splice(0, 100).join("---\n"));
  }

  const args = ["plan", `--config=${config}`, "-f", manifests, "--sandbox", "--output=json"];
  const times = [];
  let plan;
  for (let round = 0; round < 3; round++) {
    times.push(await timed(async () => (plan = JSON.parse((await runCommand(args)).stdout))));
    expect(plan.unplaced).toEqual([]);
  }
  report({
    measure: "`plan` for 50 pools and 1,000 Deployments",
    target: "≤ 3 s",
    result: `${seconds(median(times))} (${plan.pods} pods, ${plan.purchases.length} purchases)`,
    held: median(times) <= 3000,
  });
});

/** A tenth each select a team's pools, keep their replicas apart, or spread them over nodes. */
function deployments(length) {
  const random = seededRandom(1);
  const upTo = (most) => 1 + Math.floor(random() * most);
  return Array.from({ length }, (_, i) => {
    const matchLabels = { app: `app-${i}` };
    const spread = {
      topologyKey: "kubernetes.io/hostname",
      maxSkew: 1,
      whenUnsatisfiable: "DoNotSchedule",
      labelSelector: { matchLabels },
    };
    const rules = [
      { nodeSelector: { team: `t${i % 7}` } },
      shunning(matchLabels),
      { topologySpreadConstraints: [spread] },
    ];
    const size = { cpu: `${50 * upTo(40)}m`, memory: `${64 * upTo(48)}Mi` };
    return deployment(matchLabels.app, { replicas: upTo(8), ...size, spec: rules[i % 10] });
  });
}
