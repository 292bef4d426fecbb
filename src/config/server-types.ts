// `serverTypes` and `locations`: a pool that may buy any of several types, in any of several locations.
import type { OfferingKey } from "../model/ids.js";
import type { Pool } from "./model.js";

/** Hetzner's Arm types. The catalogue says so too, but `validate` does not read it. */
const ARM_TYPES = ["cax11", "cax21", "cax31", "cax41"];

/** `*` stands for any letters and digits. */
export function matchesType(pattern: string, serverType: string): boolean {
  return new RegExp(`^${pattern.replaceAll(/\*+/g, ".*")}$`).test(serverType);
}

export function listsOffering({ offerings }: Pool, { serverType, location }: OfferingKey): boolean {
  return offerings.some((it) => it.location === location && matchesType(it.serverType, serverType));
}

export function listsOf({ offerings }: Pick<Pool, "offerings">): {
  serverTypes: string[];
  locations: string[];
} {
  const distinct = (key: keyof OfferingKey): string[] => [
    ...new Set(offerings.map((it) => it[key])),
  ];
  return { serverTypes: distinct("serverType"), locations: distinct("location") };
}

export function architecturesOf({ offerings }: Pool): Set<string> {
  return new Set(
    offerings.flatMap(({ serverType: pattern }) => {
      if (pattern.startsWith("ca")) return "arm64";
      return ARM_TYPES.some((name) => matchesType(pattern, name)) ? ["amd64", "arm64"] : "amd64";
    }),
  );
}

declare module "./model.js" {
  interface Pool {
    choosesType?: boolean;
  }
}
