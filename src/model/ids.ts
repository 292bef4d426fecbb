import { OUR_DOMAIN } from "./names.js";

export const MAX_NAME_LENGTH = 63;
const SUFFIX_LENGTH = 8;
/** No vowels, so that no word forms by chance. */
const ALPHABET = "bcdfghjklmnpqrstvwxz0123456789";
const PLACEHOLDER_PREFIX = `${OUR_DOMAIN}://`;

/** Long enough that a name does not come up twice. */
export function randomSuffix(random: () => number): string {
  const letter = (): string => ALPHABET.charAt(Math.floor(random() * ALPHABET.length));
  return Array.from({ length: SUFFIX_LENGTH }, letter).join("");
}

/** A DNS label. */
export function randomName(stem: string, random: () => number): string {
  const label = stem.toLowerCase().replaceAll(/[^a-z0-9]+/g, "-");
  const fitting = label.slice(0, MAX_NAME_LENGTH - SUFFIX_LENGTH - 1).replace(/-$/, "");
  return `${fitting}-${randomSuffix(random)}`;
}

export interface OfferingKey {
  serverType: string;
  location: string;
}

export function offeringId({ serverType, location }: OfferingKey): string {
  return `${serverType}/${location}`;
}

export function sameOffering(a: OfferingKey, b: OfferingKey): boolean {
  return a.serverType === b.serverType && a.location === b.location;
}

export function poolOfGroup(groupId: string): string {
  return groupId.split("/", 1)[0] ?? groupId;
}

export function providerIdOf(serverId: number): string {
  return `hcloud://${serverId}`;
}

/** Undefined for Robot servers and other clouds. */
export function serverIdOf(providerID: string): number | undefined {
  return /^hcloud:\/\/\d{1,16}$/.test(providerID) ? Number(providerID.slice(9)) : undefined;
}

/** The id of an instance whose server does not exist yet. */
export function placeholderOf(name: string): string {
  return PLACEHOLDER_PREFIX + name;
}

export function nameInPlaceholder(id: string): string | undefined {
  return id.startsWith(PLACEHOLDER_PREFIX) ? id.slice(PLACEHOLDER_PREFIX.length) : undefined;
}
