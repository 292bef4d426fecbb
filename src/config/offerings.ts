import type { Placement, Tag } from "../model/identity.js";
import { KNOWN_LOCATIONS, networkZoneOf } from "../model/locations.js";
import type { OfferingSpec, Pool } from "./model.js";
import type { Place } from "./place.js";
import type { StatedPlacement, StatedPool } from "./schema.js";
import { closest } from "./suggest.js";

/** The first choice and the fallbacks, each with the placement that its own location gives it. */
export function offeringSpecsOf(pool: StatedPool, place: Place): Pool["offerings"] {
  const { serverType = "", location = "" } = pool;
  const first = specOf({ serverType, location }, pool.placement, place);
  const seen = new Set([`${serverType} in ${location}`]);
  const fallbacks = (pool.fallbacks ?? []).map((fallback, index) => {
    const at = place.at("fallbacks", index);
    const choice = {
      serverType: fallback.serverType ?? serverType,
      location: fallback.location ?? location,
    };
    const name = `${choice.serverType} in ${choice.location}`;
    const faulty = (["serverType", "location"] as const).some(
      (k) => at.at(k).stated && !fallback[k],
    );
    if (seen.has(name) && !faulty)
      at.fault(`the pool already has ${name}; name another type or location`);
    seen.add(name);

    const [home, away] = [networkZoneOf(location), networkZoneOf(choice.location)];
    const abroad = home !== undefined && away !== undefined && home !== away;
    if (abroad && !at.at("placement").stated) {
      at.at("location").fault(
        `${choice.location} is in the network zone ${away}, and the pool is in ${home}; ` +
          "give this fallback a placement of its own if that is meant",
      );
    }
    const inherited = pool.placement && {
      region: abroad ? undefined : first.placement?.region,
      zone: choice.location === location ? pool.placement.zone : undefined,
      tags: pool.placement.tags,
    };
    const placement = (inherited ?? fallback.placement) && { ...inherited, ...fallback.placement };
    return specOf(choice, placement, at);
  });
  return [first, ...fallbacks];
}

/** Each of `serverTypes` in each of `locations`. */
export function everyChoiceOf(pool: StatedPool, place: Place): Pool["offerings"] {
  const { serverTypes = [pool.serverType], locations = [pool.location] } = pool;
  const [first = { serverType: "", location: "" }, ...others] = locations.flatMap(
    (location = "", index) => {
      const at = place.at("locations", index).or(place.at("location"));
      const spec = specOf({ serverType: "", location }, pool.placement, place, at);
      return serverTypes.map((serverType = "") => ({ ...spec, serverType }));
    },
  );
  return [first, ...others];
}

function specOf(
  choice: OfferingSpec,
  stated: StatedPlacement | undefined,
  place: Place,
  locationAt = place.at("location"),
): OfferingSpec {
  const { location } = choice;
  const networkZone = networkZoneOf(location);
  if (location !== "" && networkZone === undefined && locationAt.stated) {
    const guess = closest(location, KNOWN_LOCATIONS) ?? `one of ${KNOWN_LOCATIONS.join(", ")}`;
    locationAt.warn(
      `${location} is not a location that this release knows; did you mean ${guess}?`,
    );
  }
  if (!stated) return choice;
  const region = stated.region ?? networkZone?.split("-")[0];
  if (region === undefined && location !== "" && !place.at("placement", "region").stated) {
    place.at("placement").fault(`the region of ${location} is not known; set placement.region`);
  }
  const placement: Placement = {
    region: region ?? "",
    zone: stated.zone ?? `hetzner-${location}`,
    tags: tagsOf(stated, place.at("placement", "tags")),
  };
  return { ...choice, placement };
}

function tagsOf({ tags = [] }: StatedPlacement, place: Place): Tag[] {
  const seen = new Set<string>();
  return tags.map((tag, index) => {
    const {
      name,
      reserved = false,
      compliance = false,
    } = typeof tag === "string" ? { name: tag } : tag;
    if (seen.has(name) && place.stated) place.at(index).fault(`${name} is listed twice; keep one`);
    seen.add(name);
    return { name, reserved: reserved || compliance, compliance };
  });
}
