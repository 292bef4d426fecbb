import { expect, it, onTestFinished } from "vitest";
import { connectProvider } from "../src/autoscaler/grpc/client.js";
import { seededRandom } from "../test/support/world.js";
import { ms, report, seconds, timed } from "./support/figures.js";
import { POOLS, startLargeStage } from "./support/large-stage.js";
import { podsOn } from "./support/population.js";
import { cpuMs, peakResidentMiB } from "./support/usage.js";

const [NODES, PODS] = [1000, 30_000];

// A cx43 has 7950m for its 30 pods. In a full fleet nearly every try fails, which costs the most.
it.for([
  { fleet: "half-empty", meanMillicores: 130 },
  { fleet: "full", meanMillicores: 235 },
])("a search of a $fleet fleet", async ({ fleet, meanMillicores }) => {
  const fallbacks = ["cx23", "cx33", "cx53"].map((serverType) => ({ serverType }));
  const pools = POOLS.map((pool) => ({ ...pool, fallbacks }));
  const stage = await startLargeStage(NODES, { pools, savings: { enabled: true, after: "1d" } });
  const { store } = stage;
  const random = seededRandom(1);
  const sizes = Array.from({ length: 500 }, () => Math.round(meanMillicores * (0.5 + random())));
  const nodes = store.all("nodes");
  for (const [index, pod] of podsOn(nodes, PODS).entries()) {
    const app = Math.floor(index / 60);
    const labels = { app: `web-${app}` };
    const ownerReferences = [{ kind: "ReplicaSet", uid: labels.app, controller: true }];
    const resources = { requests: { cpu: `${sizes[app]}m`, memory: "256Mi" } };
    const spread = {
      topologyKey: "kubernetes.io/hostname",
      maxSkew: 1,
      whenUnsatisfiable: "ScheduleAnyway",
      labelSelector: { matchLabels: labels },
    };
    store.create("pods", {
      ...pod,
      metadata: { ...pod.metadata, labels, ownerReferences },
      spec: {
        ...pod.spec,
        containers: [{ ...pod.spec.containers[0], resources }],
        topologySpreadConstraints: app % 5 === 0 ? [spread] : undefined,
      },
    });
  }
  const { child, addresses, logs } = await stage.serve();
  const client = connectProvider(addresses.provider);
  onTestFinished(() => client.close());
  await expect.poll(() => stage.seen.pods, { timeout: 600_000 }).toBeGreaterThanOrEqual(PODS);

  const searched = () => logs().find(({ msg }) => msg === "looked for savings");
  const [calls, cpuBeforeMs] = [[], cpuMs(child)];
  await expect
    .poll(async () => calls.push(await timed(() => client.targetSize("pool-0"))) && searched())
    .toBeTruthy();
  const cpu = seconds(cpuMs(child) - cpuBeforeMs);
  const { tookMs, moves } = searched();
  const peak = peakResidentMiB(child);
  report({
    measure: `a search for savings among 1,000 nodes and 30,000 pods, ${fleet}`,
    target: "≤ 5 s and ≤ 300 MiB",
    result: `${seconds(tookMs)} (${cpu} of CPU) for ${moves} moves; ${Math.round(peak)} MiB at the peak; slowest call ${ms(Math.max(...calls))}`,
    held: tookMs <= 5000 && peak <= 300,
  });
});
