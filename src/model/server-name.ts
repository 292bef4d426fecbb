import { randomName, randomSuffix } from "./ids.js";

// `hetzner.serverName` is a pattern for the names of new servers, and so of their Nodes.

export const DEFAULT_SERVER_NAME = "{cluster}-{pool}-{random}";
export const IN_TREE_SERVER_NAME = "{pool}-{hex}";

interface Owners {
  cluster: string;
  pool: string;
}

const PLACEHOLDER = /\{(cluster|pool|random|hex)\}/g;

/** Whether its names are made of a DNS label's characters, and differ from each other. */
export function isServerNamePattern(pattern: string): boolean {
  const filled = pattern.replace(PLACEHOLDER, "x");
  return /\{(random|hex)\}/.test(pattern) && /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/.test(filled);
}

/** Every name of a pattern has the same length. Only the default is cut to fit a DNS label. */
export function serverNameOf(pattern: string, owners: Owners, random: () => number): string {
  if (pattern === DEFAULT_SERVER_NAME)
    return randomName(`${owners.cluster}-${owners.pool}`, random);
  return fill(pattern, owners, {
    random: () => randomSuffix(random),
    hex: () => randomHex(random),
  });
}

/** Whether a policy that is written for this name would also match those of the pattern. */
export function followsPattern(name: string, pattern: string, owners: Owners): boolean {
  const shape = fill(pattern, owners, { random: () => "[a-z0-9]{8}", hex: () => "[0-9a-f]{1,16}" });
  return new RegExp(`^${shape}$`, "i").test(name);
}

function fill(
  pattern: string,
  owners: Owners,
  draw: Record<"random" | "hex", () => string>,
): string {
  return pattern.replace(PLACEHOLDER, (_, key: keyof Owners | keyof typeof draw) =>
    key === "cluster" || key === "pool" ? owners[key] : draw[key](),
  );
}

/** The in-tree provider (CA 1.36) writes a number of 63 bits with no leading zero. */
function randomHex(random: () => number): string {
  const digit = (least: number, most: number): string =>
    (least + Math.floor(random() * (most - least + 1))).toString(16);
  return digit(1, 7) + Array.from({ length: 15 }, () => digit(0, 15)).join("");
}
