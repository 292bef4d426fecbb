import type { OfferingSpec, Pool } from "../config/model.js";
import { matchesType } from "../config/server-types.js";
import { closest } from "../config/suggest.js";
import { offeringId } from "../model/ids.js";
import { isSold, type Catalog } from "./catalog.js";

/**
 * What the pool lists, with each pattern replaced by the types that are sold where it says, the
 * cheapest first. A pattern that matches none in any location stays, so that it is reported.
 */
export function offeringSpecsIn(
  pool: Pool,
  catalog: Catalog,
  now: number,
): readonly OfferingSpec[] {
  if (!pool.choosesType) return pool.offerings;
  const matches = pool.offerings.flatMap((spec) =>
    catalog.serverTypes
      .filter((type) => matchesType(spec.serverType, type.name) && isSold(type, spec.location, now))
      .map(({ name, prices }) => ({
        pattern: spec.serverType,
        spec: { ...spec, serverType: name },
        monthly: Number(
          prices.find(({ location }) => location === spec.location)?.monthly ?? Infinity,
        ),
      })),
  );
  const unmatched = pool.offerings.filter(
    ({ serverType, location }) =>
      location === pool.offerings[0].location &&
      !matches.some(({ pattern }) => pattern === serverType),
  );
  const specs = [
    ...matches.toSorted((a, b) => a.monthly - b.monthly).map(({ spec }) => spec),
    ...unmatched,
  ];
  return [...new Map(specs.map((spec) => [offeringId(spec), spec])).values()];
}

/** For a name or a pattern that the catalog has no type for. */
export function whyNoType(
  { serverType, location }: OfferingSpec,
  catalog: Catalog,
  now: number,
): string {
  const names = catalog.serverTypes
    .filter((type) => isSold(type, location, now))
    .map(({ name }) => name);
  const [stem = "", ...rest] = serverType.split("*");
  const cut = (name: string): string => (rest.length > 0 ? name.slice(0, stem.length) : name);
  const guess = closest(stem, names.map(cut));
  const nearest = names.find((name) => cut(name) === guess);
  const problem =
    rest.length > 0
      ? `${serverType} matches no server type that Hetzner sells in ${location}`
      : `Hetzner has no server type ${serverType} (any more)`;
  return nearest ? `${problem}, and the nearest is ${nearest}` : problem;
}
