import { budgetInTheWay } from "../evictable.js";
import type { Input, Method, Wait } from "../method.js";
import {
  CONSOLIDATION,
  describeMove,
  EMPTINESS,
  isEmptiness,
  namesOf,
  nodesOfMove,
  savingText,
  type Move,
} from "../savings/move.js";

/** Nodes that run no pod of a workload. Nothing is evicted, so no window or pause holds them. */
export const emptiness: Method = {
  name: EMPTINESS,
  optional: true,
  pausable: false,
  windowed: false,
  ...movesThat(isEmptiness),
};

/** Nodes whose pods would cost less elsewhere: on the nodes that stay, or on cheaper new ones. */
export const consolidation: Method = {
  name: CONSOLIDATION,
  optional: true,
  allowance: "planned",
  pausable: true,
  windowed: true,
  ...movesThat((move) => !isEmptiness(move)),
};

const NOT_DUE: Wait = { message: "the saving is not due", temporary: true };

function movesThat(
  test: (move: Move) => boolean,
): Pick<Method, "candidates" | "propose" | "isValid"> {
  return {
    candidates({ snapshot, savings: { steered, confirmed } }: Input) {
      return [...confirmed, ...steered].filter(test).flatMap((move) => {
        const wait = confirmed.includes(move) ? undefined : NOT_DUE;
        const why = `it saves ${savingText(move, snapshot)} to ${describeMove(move)}`;
        return nodesOfMove(move, snapshot).map((member) => ({ member, why, wait }));
      });
    },

    propose(member, { pods, budgets }, { snapshot, savings }) {
      const move = savings.confirmed.find((it) => namesOf(it).at(-1) === member.instance.name);
      const others = move ? nodesOfMove(move, snapshot).slice(0, -1) : [];
      if (!move || others.length + 1 < move.nodes.length) return NOT_DUE;
      const spent = budgetInTheWay(pods, budgets, { atOnce: false });
      return spent
        ? { message: spent }
        : { others, replacements: move.purchases.map((it) => [it]) };
    },

    isValid: ({ nodes }, { snapshot, savings }) =>
      snapshot.config.savings.enabled && !savings.unsafe.has(nodes.at(-1) ?? ""),
  };
}
