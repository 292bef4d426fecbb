import { seededRandom } from "../support/world.js";

export type Dice = ReturnType<typeof diceOf>;

export function diceOf(seed: number) {
  const random = seededRandom(Math.imul(seed, 0x9e3779b1));
  const between = (least: number, most: number) =>
    least + Math.floor(random() * (most - least + 1));
  return {
    between,
    chance: (probability: number) => random() < probability,
    /** Undefined for an empty list. */
    pick: <T>(options: readonly T[]) => options[between(0, options.length - 1)],
  };
}
