import { extendedResources, isExtendedResource, type Resources } from "../model/node.js";
import { parseBytes, parseMillicores } from "../units/quantity.js";

/** Reads a list of quantities, given its names and the text for each. What is no quantity is zero. */
export function resourcesOf(names: readonly string[], text: (name: string) => string): Resources {
  const amount = (name: string): number => parseBytes(text(name)) ?? 0;
  return {
    millicores: parseMillicores(text("cpu")) ?? 0,
    memoryBytes: amount("memory"),
    storageBytes: amount("ephemeral-storage"),
    ...extendedResources(names.filter(isExtendedResource).map((name) => [name, amount(name)])),
  };
}
