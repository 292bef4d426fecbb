/** Hetzner's locations, for offline checks. Its CCM 1.35 still uses the old datacenter names as zones. */
const LOCATIONS = new Map([
  ["fsn1", { networkZone: "eu-central", datacenter: "fsn1-dc14" }],
  ["nbg1", { networkZone: "eu-central", datacenter: "nbg1-dc3" }],
  ["hel1", { networkZone: "eu-central", datacenter: "hel1-dc2" }],
  ["ash", { networkZone: "us-east", datacenter: "ash-dc1" }],
  ["hil", { networkZone: "us-west", datacenter: "hil-dc1" }],
  ["sin", { networkZone: "ap-southeast", datacenter: "sin-dc1" }],
]);

export const KNOWN_LOCATIONS: readonly string[] = [...LOCATIONS.keys()];

/** Undefined for a location that opened after this release. */
export function networkZoneOf(location: string): string | undefined {
  return LOCATIONS.get(location)?.networkZone;
}

/** The zone label that Hetzner's CCM 1.35 gives a server in this location. */
export function ccmZoneOf(location: string): string {
  return LOCATIONS.get(location)?.datacenter ?? location;
}
