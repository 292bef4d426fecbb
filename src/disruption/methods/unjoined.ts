import { isStarting, type Member } from "../../fleet/member.js";
import { UNINITIALIZED_TAINT } from "../../model/names.js";
import { hasTaint } from "../../model/node.js";
import { formatDuration } from "../../units/duration.js";
import type { Method } from "../method.js";
import { whyRebuildFailed } from "../rebuild.js";
import { isOverdue } from "../replacement.js";

/** Servers that have not become a working Node in time. */
export const unjoined: Method = {
  name: "unjoined",
  // A pause must not let a server that will never work run up a bill.
  pausable: false,
  windowed: false,
  failureCode: "join_timeout",

  candidates(input) {
    const timeout = formatDuration(input.snapshot.config.joinTimeoutMs);
    return input.snapshot.members.filter(isStarting).flatMap((member) => {
      if (!isOverdue(member, input) || whyRebuildFailed(member, input)) return [];
      const why = member.instance.joined
        ? "its Node has been deleted, and has not registered again"
        : `it has not joined within ${timeout}. ${likelyCauses(member)}`;
      return { member, why };
    });
  },

  propose: () => ({ replacements: [] }),
};

export function likelyCauses({ node }: Member): string {
  if (!node) {
    return (
      "It has no Node. Likely causes: the machine config is invalid or belongs to another cluster; " +
      "the snapshot is not Talos or does not support this Kubernetes version; a firewall, or no " +
      "public address and no NAT, keeps it from the control plane or from its images"
    );
  }
  if (hasTaint(node, UNINITIALIZED_TAINT)) {
    return (
      "No cloud controller has initialised its Node. Likely causes: no CCM is running although " +
      "the machine config asks for one; the CCM's token or network is wrong"
    );
  }
  return "Its Node is not Ready. Likely causes: the network plugin does not run or start on it";
}
