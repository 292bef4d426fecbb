import { podOf } from "../../src/kubernetes/pods.js";
import { whyNotOn } from "../../src/scheduling/fit.js";
import { SECOND } from "../../src/units/duration.js";
import type { World } from "./world.js";

/**
 * The part of CA that a rollout relies on: every 10 s it clears failed instances away and buys a
 * node for a Pending pod. The real one is in test/interop.
 */
export function startStandInAutoscaler(world: World) {
  function loop() {
    world.clock.after(10 * SECOND, loop);
    const { provider } = world;
    if (!provider) return;
    provider.refresh();
    for (const { id: groupId } of provider.groups()) {
      const failed = provider.instances(groupId).filter(({ failure }) => failure);
      provider.deleteNodes(
        groupId,
        failed.map(({ id }) => madeUpNode(id, "create-error")),
      );
    }
    const pending = world.pods().find(({ spec }) => !spec.nodeName);
    if (!pending || provider.groups().some(({ starting }) => starting)) return;
    const needs = podOf(pending);
    const group = provider
      .groups()
      .find((it) => it.maxSize > it.targetSize && it.template && !whyNotOn(needs, it.template));
    if (group) provider.increaseSize(group.id, 1);
  }
  loop();
}

/** How CA names an instance that has no Node. */
export function madeUpNode(id: string, reason = "unregistered") {
  const annotations = { "k8s.io/cluster-autoscaler/fake-node-reason": reason };
  return { name: id, providerID: id, labels: {}, annotations };
}
