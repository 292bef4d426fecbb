import type { Snapshot } from "../../fleet/snapshot.js";
import { formatDuration } from "../../units/duration.js";
import { isRequested } from "../command.js";
import type { Method, Wait } from "../method.js";
import { joinedMembers, replaceOne } from "../replacement.js";
import { waitForControlPlane } from "./drift.js";

/** Nodes that worked once, and have been NotReady for too long. */
export const unhealthy: Method = {
  name: "unhealthy",
  // Not the rollout's, which may be waiting for the very node that died.
  allowance: "repairs",
  keepsSize: true,
  pausable: true,
  windowed: false,

  candidates(input) {
    const { snapshot } = input;
    const { notReadyTimeoutMs } = snapshot.config;
    const why = `it has been NotReady for over ${formatDuration(notReadyTimeoutMs)}`;
    const commonFault = waitForCommonFault(snapshot);
    return joinedMembers(snapshot).flatMap(({ member, pool }) => {
      const { ready, readyChangedAt } = member.node;
      if (ready || snapshot.at - readyChangedAt < notReadyTimeoutMs) return [];
      // An operator who asks for it has looked for the common cause.
      const wait = isRequested(member.node) ? undefined : commonFault;
      return { member, why, wait: wait ?? waitForControlPlane(pool, input) };
    });
  },

  propose: (member, workload, input) => replaceOne({ member, dead: true }, workload, input),
};

/** When many nodes fail together the fault is elsewhere, and new ones would fail too. */
function waitForCommonFault(snapshot: Snapshot): Wait | undefined {
  const starting = new Set(snapshot.members.map(({ node, joined }) => !joined && node?.name));
  const settled = [...snapshot.nodes.values()].filter(({ name }) => !starting.has(name));
  const notReady = settled.filter(({ ready }) => !ready).length;
  if (notReady * 5 <= settled.length) return undefined;
  return {
    message:
      `${notReady} of ${settled.length} nodes are not Ready, which is more than a fifth; ` +
      "look for a common cause, or say `recycle start` for this node",
  };
}
