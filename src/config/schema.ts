import { z } from "zod";
import { EXPANDER_NAMES } from "../model/node-group.js";
import { isServerNamePattern } from "../model/server-name.js";
import { parseTaint, TAINT_EFFECTS } from "../talos/labels.js";
import { DAY, MINUTE, SECOND } from "../units/duration.js";
import * as v from "./values.js";

// One file may state only a part of the config, so what the whole needs is checked after merging.

export const MAX_POOLS = 200;
const YEAR = 365 * DAY;

function section<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.strictObject(shape).partial();
}

export function list<Item extends z.ZodType>(item: Item, maxItems = 100): z.ZodArray<Item> {
  return z.array(item).meta({ maxItems });
}

const expanderName = v.oneOf(EXPANDER_NAMES, {
  Priority: "to prefer one type or location to another, list them in order in a pool's fallbacks",
  MostPods: "LeastNodes already prefers the choice that places the most pods",
  Grpc: "leave it out, since these are what the gRPC expander runs",
});

const placementName = v.dnsLabel(40);
const labels = z.record(v.labelKey, v.labelValue);
const serverType = v.lowerCase("a server type such as cx43", /^[a-z]{1,10}\d[a-z0-9-]{0,20}$/);
const typePattern = v.lowerCase(
  "a server type such as cx43, or a pattern such as cx*",
  /^(?=.*[\d*])[a-z*][a-z0-9*-]{0,30}$/,
);
const location = v.lowerCase("a location such as fsn1", /^[a-z]{1,20}\d{0,3}$/);

const taint = z.union([
  section({ key: v.labelKey, value: v.labelValue, effect: v.oneOf(TAINT_EFFECTS) }).required({
    key: true,
    effect: true,
  }),
  v.value("a taint such as dedicated=ml:NoSchedule", parseTaint),
]);

const tag = z.union([
  section({
    name: placementName,
    reserved: v.toggle.describe("Keeps off the work that does not ask for the tag."),
    compliance: v.toggle.describe("Marks the tag as a compliance tag, which is always reserved."),
  }).required({ name: true }),
  placementName,
]);

const placement = section({
  region: placementName.describe("Default: eu, us or ap, after the location's network zone."),
  zone: placementName.describe("Default: hetzner-<location>."),
  site: placementName.describe("Another spelling of zone."),
  tags: list(tag, 16),
});

/** The keys of `talos` that name a snapshot. */
export const SNAPSHOT_KEYS: readonly string[] = ["image", "schematicId", "extensions"];

const talos = section({
  machineConfig: v
    .matching("the path of a file", /^.{1,500}$/)
    .describe("The path of the worker config, relative to this file."),
  image: z
    .union([section({ amd64: v.imageReference, arm64: v.imageReference }), v.imageReference])
    .describe("A snapshot id, an image name or a label selector. The newest match wins."),
  version: v.version.describe("The Talos version that the snapshot must be labelled with."),
  kubernetesVersion: v.version.describe("Sets the tag of the kubelet's image."),
  schematicId: v
    .lowerCase("a schematic id of 64 hex digits", /^[0-9a-f]{64}$/)
    .describe("With version, finds the snapshot by its labels."),
  extensions: list(
    v.lowerCase("an extension such as siderolabs/iscsi-tools", /^[a-z][\w.-]*\/[\w./-]+$/),
  ).describe("Image Factory extensions, from which the schematic id is computed."),
  buildSnapshots: v.toggle.describe("Builds a missing snapshot from the Image Factory."),
});

const hetzner = section({
  network: v.nameOrId,
  subnet: v.ipRange.describe("The subnet of the network in which servers get their address."),
  firewalls: list(v.nameOrId),
  sshKeys: list(v.nameOrId),
  publicIPv4: v.toggle,
  publicIPv6: v.toggle,
  serverName: v
    .value(
      "a pattern such as {pool}-{hex}: lower-case letters, digits, inner hyphens, {cluster} and {pool}, with {random} or {hex}",
      (text) => (isServerNamePattern(text) ? text : undefined),
    )
    .describe("The names of new servers. Default: {cluster}-{pool}-{random}."),
  serverLabels: labels.describe("Labels for the Hetzner server, not the Node."),
  spread: v.toggle.describe("Puts servers on separate hosts, in placement groups."),
});

const scaleDown = {
  scaleDownUnneededTime: v.duration(0, YEAR).describe("How long a node is idle before it goes."),
  scaleDownUtilizationThreshold: v.share.describe("Below this share of requests a node is idle."),
};

const spare = section({ pods: v.count, cpu: v.millicores, memory: v.podMemory })
  .required({ pods: true })
  .describe("Keeps room for so many more pods with these requests.");

const scheduledSizes = section({
  schedule: v.hourlySchedule.describe("When the window opens."),
  duration: v.duration(MINUTE),
  timeZone: v.timeZone,
  min: v.count,
  max: v.count,
  spare,
}).required({ schedule: true, duration: true });

const window = section({
  schedule: v.schedule,
  duration: v.duration(MINUTE),
  timeZone: v.timeZone,
}).required({ schedule: true, duration: true });

const recycle = section({
  enabled: v.toggle,
  maxUnavailable: v.countOrPercent,
  drainTimeout: v.duration(SECOND),
  maxAge: v.duration(MINUTE, 10 * YEAR).describe("Older servers are replaced."),
  windows: list(window).describe("When a replacement may start. Default: any time."),
  strategy: v
    .oneOf(["replace", "rebuild"])
    .describe("With rebuild, a new image or machine config is installed on the same server."),
  surge: v.count.describe("How many servers replacements may add above their pool's max."),
});

export const poolSchema = section({
  name: v.dnsLabel(63),
  serverType,
  serverTypes: list(typePattern, 20).describe(
    "The types that the pool may buy, in place of serverType. * is a wildcard.",
  ),
  location,
  locations: list(location, 10).describe("Locations in one network zone, in place of location."),
  min: v.count,
  max: v.count,
  spare,
  schedules: list(scheduledSizes, 10).describe(
    "The first window that is open replaces the pool's sizes, as far as it states them.",
  ),
  fallbacks: list(section({ serverType, location, placement }), 20).describe(
    "Other types or locations, in order, for when the first choice is sold out.",
  ),
  placement: placement.describe("The region, site and tags of the pool's nodes."),
  labels,
  taints: list(taint, 10),
  allocatable: section({
    cpu: v.millicores,
    memory: v.nodeMemory,
    ephemeralStorage: v.nodeStorage,
    pods: v.positiveCount,
  })
    .catchall(v.resourceAmount)
    .meta({
      description: "What a node has room for, in place of the estimate.",
      propertyNames: {
        pattern: "^(cpu|memory|ephemeralStorage|ephemeral-storage|pods|hugepages-.+|.+/.+)$",
      },
    }),
  ...scaleDown,
  recycle,
  talos,
  hetzner,
}).required({ name: true });

export const configSchema = section({
  cluster: v.dnsLabel(63).describe("The cluster's name. It marks our servers."),
  enabled: v.toggle.describe("False: nothing is created, deleted or recycled."),
  expander: list(expanderName).describe("How to choose a pool: one or a chain."),
  ...scaleDown,
  capacityBuffers: v.toggle,
  ignoreDaemonsetsUtilization: v.toggle,
  skipNodesWithLocalStorage: v.toggle,
  skipNodesWithSystemPods: v.toggle,
  joinTimeout: v.duration(SECOND).describe("A server that has not joined by then is deleted."),
  notReadyTimeout: v.duration(SECOND).describe("A node that is NotReady for so long is replaced."),
  limits: section({
    maxNodesTotal: v.count.describe("Every Node, static ones too. 0 is no limit."),
    serverLimit: v.count.describe("Every server of the Hetzner project. 0 is no limit."),
    maxMonthlyCost: v.money.describe("Our servers at their net monthly price, IPv4 included."),
    maxCores: v.positiveCount,
    maxMemory: v.fleetSize,
    maxDisk: v.fleetSize,
  }),
  budget: section({
    monthly: v.money.describe(
      "For a calendar month in UTC, net. It stops growth, and removes nothing.",
    ),
    reserve: v
      .duration(0, YEAR)
      .describe(
        "How long the fleet is taken to stay when a purchase is judged. Default: to the month's end.",
      ),
  }),
  talos,
  hetzner,
  recycle,
  savings: section({
    enabled: v.toggle.describe("Deletes and replaces nodes when fewer or cheaper ones would do."),
    paidHours: v.toggle.describe("Keeps a node until the hour that is paid for nearly ends."),
    after: v.duration(SECOND, YEAR).describe("How long a saving must have stood."),
    minSaving: v.share.describe("The least share of what the nodes concerned cost."),
    keepReplicasApart: v.toggle.describe(
      "Never gathers on one node a workload that was on several.",
    ),
    evictSingleReplicas: v.toggle.describe("Lets a workload's only pod be evicted."),
    podDeletionCost: v.toggle.describe("Makes a scale-in take the pods of a move's nodes first."),
  }),
  geass: section({
    enabled: v.toggle.describe("Buys nodes for workloads that Geass refused for capacity."),
    retry: v.toggle.describe("Writes a workload's status to make Geass try again."),
    namespace: v.dnsLabel(63),
  }),
  pools: list(poolSchema, MAX_POOLS),
});

export type StatedConfig = z.output<typeof configSchema>;
export type StatedPool = z.output<typeof poolSchema>;
export type StatedPlacement = z.output<typeof placement>;

/** For editors. It is what config.schema.json holds. */
export function jsonSchema(): object {
  const generated = z.toJSONSchema(configSchema, {
    io: "input",
    target: "draft-7",
    override({ jsonSchema: node }) {
      // A list of one may be written without its brackets.
      const { items } = node;
      const ofMappings = typeof items === "object" && "properties" in items;
      if (node.type === "array" && !ofMappings) Object.assign(node, { type: ["array", "string"] });
    },
  });
  return {
    title: "hetzner-autoscaler configuration",
    ...generated,
    patternProperties: { "^(x-|\\$schema$)": {} },
  };
}
