// `serverTypes` and `locations`: a pool that may buy any of several types, in any of several locations.
import type { OfferingKey } from "../model/ids.js";
import { networkZoneOf } from "../model/locations.js";
import type { Pool } from "./model.js";
import type { Place } from "./place.js";
import type { StatedPool } from "./schema.js";

/** Hetzner's Arm types in 2026. The catalog says so too, but `validate` does not read it. */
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

/** A later file may put a list in the place of an earlier file's single value, as over KSail's. */
export function checkChoices(pool: StatedPool, place: Place): void {
  const { serverTypes, locations, placement } = pool;
  const replaced = {
    serverTypes: ["serverType", "fallbacks"],
    locations: ["location", "fallbacks"],
  };
  for (const [list, keys] of Object.entries(replaced)) {
    const at = place.at(list);
    for (const key of at.stated ? keys : []) {
      if (place.at(key).stated && place.at(key).origin.file === at.origin.file) {
        place.at(key).fault(`${list} takes the place of ${key}; keep one`);
      }
    }
  }
  for (const [key, names] of Object.entries({ serverTypes, locations })) {
    if (names && !place.at(key, 0).stated) place.at(key).fault("needs at least one valid entry");
    place.at(key).refuseRepeats(names ?? []);
  }
  for (const key of ["cpu", "memory"].map((it) => place.at("allocatable", it))) {
    if (key.stated)
      key.fault("cannot hold for every type of a pool with serverTypes or locations; remove it");
  }
  if (!locations || locations.length < 2) return;
  if (placement?.zone !== undefined) {
    place
      .at("placement", "zone")
      .fault(
        "cannot be the zone of several locations; remove it, and each gets hetzner-<location>",
      );
  }
  const [home, ...abroad] = new Set(locations.flatMap((it) => networkZoneOf(it) ?? []));
  for (const zone of abroad) {
    const index = locations.findIndex((it) => networkZoneOf(it) === zone);
    place
      .at("locations", index)
      .fault(
        `${locations[index]} is in the network zone ${zone}, and the pool is in ${home}; give it a pool of its own`,
      );
  }
}
