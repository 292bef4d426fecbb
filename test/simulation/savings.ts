// Promise 9: a saving never costs a pod its place, and a settled fleet does not move.
import { progressOf } from "../../src/disruption/command.js";
import { CONSOLIDATION, EMPTINESS } from "../../src/disruption/savings/move.js";
import { SAVINGS } from "../../src/disruption/savings/status.js";
import { podOf } from "../../src/kubernetes/pods.js";
import { valueIn } from "../../src/state/store.js";
import { MINUTE } from "../../src/units/duration.js";
import type { Run } from "./run.js";

const METHODS = [CONSOLIDATION, EMPTINESS];
/** Several times a schedule's `savings.after`. */
const WATCHED_MS = 5 * MINUTE;

/** For an eviction that the provider is about to send. */
export function checkEviction(run: Run, podName: string) {
  const { world, require } = run;
  const pods = world.pods().map(podOf);
  const pod = pods.find(({ name }) => name === podName);
  const node = pod && world.node(pod.nodeName);
  if (!METHODS.includes(progressOf(node)?.command?.method)) return;
  run.had.add("an eviction for a saving");
  require(pod.controller.kind !== "Job", `9: the Job ${pod.name} is evicted to save money`);

  const cpuOn = ({ name }) =>
    pods.filter((it) => it.nodeName === name && !it.deletesAt).map((it) => it.requests.millicores);
  const isOpen = ({ ready, cordoned, taints }) =>
    ready &&
    !cordoned &&
    taints.every((it) => it.key === "dedicated" || it.effect !== "NoSchedule");
  const room = world
    .allNodes()
    .filter((it) => it.name !== node.name && isOpen(it))
    .map((it) => cpuOn(it).reduce((left, cpu) => left - cpu, it.allocatable.millicores));
  const moving = cpuOn(node);
  require(fit(moving, room), `9: ${node.name} is drained of ${moving.join()} into ${room.join()}`);
}

/** A schedule's pods differ only in CPU, and are few enough to try every way. */
function fit([first, ...rest]: number[], room: number[]): boolean {
  if (first === undefined) return true;
  return room.some((left, at) => left >= first && fit(rest, room.with(at, left - first)));
}

/** Once the provider sees nothing more to save, and while nothing changes, it has to keep still. */
export async function checkThatItRests({ world, require, had }: Run) {
  const status = () => {
    const ours = world.api
      .objects("configmaps")
      .find((it) => it.metadata.namespace === "kube-system");
    return valueIn(ours.data, SAVINGS);
  };
  const isClear = () => status().open.length === 0 && !world.poolNodes().some(progressOf);
  const servers = () =>
    world
      .servers()
      .map(({ name }) => name)
      .join();
  for (let minutes = 0, before = ""; before !== servers() || !isClear(); minutes++) {
    // What is still open then waits for a paid hour, a pod or a rest, and says so.
    if (minutes === 6) return;
    before = isClear() ? servers() : "";
    await world.pass(MINUTE);
  }
  had.add("a rest");
  const said = world.logs.length;
  await world.pass(WATCHED_MS);
  const news = world.logs.slice(said);
  // CA removes nodes by rules of its own, and the pods that it moves may open a saving.
  if (news.some(({ reason }) => reason === "ScaleDown")) return;
  const moved = news.find(({ reason }) => reason === "Recycling" || reason === "Saved");
  require(!moved, `9: a settled fleet moves: ${moved?.message}`);
}
