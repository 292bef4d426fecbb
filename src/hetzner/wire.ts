import { z } from "zod";
import { parseMoney } from "../units/money.js";
import type { Page } from "./paging.js";
import type * as resources from "./resources.js";

// Hetzner's JSON, by its OpenAPI document of July 2026. It adds and removes fields often
// (https://docs.hetzner.cloud/changelog), so only what we cannot do without is required.

const id = z.number();
const time = z.string().transform(Date.parse).pipe(z.number());
const text = z.string().catch("");
const architecture = z.string().transform((name) => (name === "arm" ? "arm64" : "amd64"));
const deprecation = z.object({ unavailable_after: time }).nullish().catch(undefined);
const amount = z.object({ net: z.string() }).transform(({ net }) => parseMoney(net));

function list<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
}

/** A price that cannot be read is left out, which makes it unknown rather than free. */
const prices = list(
  z
    .object({ location: z.string(), price_hourly: amount, price_monthly: amount })
    .nullable()
    .catch(null),
).transform((entries) =>
  entries.flatMap((entry): resources.LocationPrice[] => {
    if (entry?.price_hourly === undefined || entry.price_monthly === undefined) return [];
    return [{ location: entry.location, hourly: entry.price_hourly, monthly: entry.price_monthly }];
  }),
);

/** Labels are required: without them our own servers would look like a stranger's. */
const labelled = z.object({ id, name: z.string(), labels: z.record(z.string(), z.string()) });

const serverType = z
  .object({
    id,
    name: z.string(),
    cores: z.number(),
    memory: z.number(),
    disk: z.number(),
    architecture,
    prices,
    deprecation,
    locations: list(
      z.object({ name: z.string(), available: z.boolean().catch(true), deprecation }),
    ),
  })
  .transform((type): resources.ServerType & { id: number } => ({
    id: type.id,
    name: type.name,
    cores: type.cores,
    memoryGb: type.memory,
    diskGb: type.disk,
    architecture: type.architecture,
    prices: type.prices,
    locations: type.locations.map(({ name, available, deprecation = type.deprecation }) => ({
      name,
      available,
      ...(deprecation && { unavailableAfter: deprecation.unavailable_after }),
    })),
  }));

const server = labelled
  .extend({
    status: z.string(),
    created: time,
    server_type: serverType,
    location: z.object({ name: z.string() }),
    image: z.object({ id }).nullish(),
    public_net: z.object({ ipv4: z.object({ ip: z.string() }).nullish() }).nullish(),
    private_net: list(z.object({ network: id.optional() })),
    placement_group: z.object({ id, name: z.string() }).nullish(),
  })
  .transform((it): resources.Server => ({
    id: it.id,
    name: it.name,
    labels: it.labels,
    status: it.status,
    createdAt: it.created,
    serverType: it.server_type,
    location: it.location.name,
    imageId: it.image?.id,
    ipv4: it.public_net?.ipv4?.ip,
    networkIds: it.private_net.flatMap(({ network }) => network ?? []),
    placementGroup: it.placement_group ?? undefined,
  }));

const action = z
  .object({
    id,
    command: text,
    status: z.string(),
    error: z.object({ code: z.string(), message: text }).nullish(),
  })
  .transform((it): resources.Action => ({ ...it, error: it.error ?? undefined }));

const image = labelled
  .extend({
    name: text,
    type: z.string(),
    status: z.string(),
    description: text,
    architecture,
    disk_size: z.number(),
    created: time,
    created_from: z.object({ id }).nullish(),
  })
  .transform(({ disk_size, created, created_from, ...rest }) => ({
    ...rest,
    diskGb: disk_size,
    createdAt: created,
    sourceServerId: created_from?.id,
  }));

const network = labelled
  .extend({
    subnets: list(z.object({ type: text, ip_range: text, network_zone: z.string() })),
    servers: list(id),
  })
  .transform(({ subnets, servers, ...rest }): resources.Network => ({
    ...rest,
    subnets: subnets
      .filter(({ type }) => type !== "vswitch")
      .map((it) => ({ ipRange: it.ip_range, networkZone: it.network_zone })),
    vswitchRanges: subnets.filter(({ type }) => type === "vswitch").map((it) => it.ip_range),
    serverIds: servers,
  }));

const firewall = labelled
  .extend({
    labels: labelled.shape.labels.catch({}),
    rules: list(z.object({ direction: text, protocol: text, port: text, source_ips: list(text) })),
    applied_to: list(
      z.object({
        label_selector: z.object({ selector: text }).nullish(),
        server: z.object({ id }).nullish(),
      }),
    ),
  })
  .transform(({ rules, applied_to, ...rest }): resources.Firewall => ({
    ...rest,
    rules: rules.map(({ source_ips, ...rule }) => ({ ...rule, sourceIps: source_ips })),
    selectors: applied_to.flatMap((it) => it.label_selector?.selector ?? []),
    serverIds: applied_to.flatMap((it) => it.server?.id ?? []),
  }));

const pricing = z
  .object({ currency: z.string(), primary_ips: list(z.object({ type: z.string(), prices })) })
  .transform(({ currency, primary_ips }): resources.Pricing => ({
    currency,
    ipv4: primary_ips.find(({ type }) => type === "ipv4")?.prices ?? [],
  }));

const pagination = z.object({
  next_page: z.number().nullish(),
  total_entries: z.number().nullish(),
});
const paged = z.object({ meta: z.object({ pagination: pagination.nullish() }).nullish() });

function pageOf<T>(key: string, item: z.ZodType<T>): z.ZodType<Page<T>> {
  return paged.extend({ [key]: z.array(item) }).transform((body) => {
    // A computed key hides from TypeScript what zod has just checked.
    const { meta } = body as z.infer<typeof paged>;
    return {
      items: body[key] as T[],
      hasNext: Boolean(meta?.pagination?.next_page),
      total: meta?.pagination?.total_entries ?? undefined,
    };
  });
}

export const pages = {
  servers: pageOf("servers", server),
  actions: pageOf("actions", action),
  serverTypes: pageOf("server_types", serverType),
  images: pageOf("images", image),
  networks: pageOf("networks", network),
  firewalls: pageOf("firewalls", firewall),
  sshKeys: pageOf("ssh_keys", labelled),
  placementGroups: pageOf("placement_groups", labelled),
};

export const replies = {
  none: z.undefined(),
  server: z.object({ server }).transform((body) => body.server),
  action: z.object({ action }).transform((body) => body.action),
  pricing: z.object({ pricing }).transform((body) => body.pricing),
  sshKey: z.object({ ssh_key: labelled }).transform((body) => body.ssh_key),
  placementGroup: z.object({ placement_group: labelled }).transform((body) => body.placement_group),
  newImage: z.object({ image, action }),
  /** The reply also holds the root password, which ends here. */
  newServer: z
    .object({ server, action, next_actions: list(action) })
    .transform((body) => ({ server: body.server, actions: [body.action, ...body.next_actions] })),
};

export function serverBody(request: resources.ServerRequest): object {
  return {
    name: request.name,
    server_type: request.serverType,
    location: request.location,
    image: request.image,
    labels: request.labels,
    user_data: request.userData,
    start_after_create: request.start,
    networks: request.networkIds,
    firewalls: request.firewallIds.map((firewall) => ({ firewall })),
    ssh_keys: request.sshKeyIds,
    placement_group: request.placementGroupId,
    public_net: { enable_ipv4: request.publicIPv4, enable_ipv6: request.publicIPv6 },
  };
}
