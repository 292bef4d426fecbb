import type { Labelled } from "../hetzner/resources.js";
import * as names from "../model/names.js";
import type { Price } from "../model/node-group.js";
import type { Labels } from "../model/node.js";
import { RECORD_FIELDS, type BuildRecord, type Owner } from "../model/server.js";
import { SECOND } from "../units/duration.js";
import { formatMoney, parseMoney } from "../units/money.js";

// Server labels are stored state: every later release has to read what is written here.

const FORMAT = "1";
const LABEL_VALUE = /^[a-z0-9]([\w.-]{0,61}[a-z0-9])?$/i;

const key = (name: string): string => `${names.OUR_DOMAIN}/${name}`;

/** Why we bought a server that CA did not ask for. */
export interface Purpose {
  /** The name of the server that it is to replace. */
  replaces?: string;
  /** Names the Geass demand that it is to meet. */
  demand?: string;
  /** It is the trial server of `doctor --launch`, and must be gone by then. In whole seconds. */
  expiresAt?: number;
  /** In words, for the record of purchases. No label keeps it. */
  boughtFor?: string;
}

/** A reinstallation that has begun, and whose server has not joined since. */
export interface Rebuild {
  step: "installing" | "booting" | "failed";
  since: number;
  /** A digest of what it installs. */
  target: string;
  /** The id of the server's last earlier rebuild action, or 0. A later one is this rebuild's. */
  after: number;
}

/** What may change in the labels of a living server. */
export type Relabel = Partial<Pick<ServerFacts, "replaces" | "record" | "rebuild" | "rebuiltAt">>;

export interface ServerFacts extends Purpose {
  rebuild?: Rebuild;
  rebuiltAt?: number;
  pool: string;
  record: BuildRecord;
  /** A label holds what it cost when it was bought. The ledger has today's, while its type is sold. */
  price: Price | undefined;
  /** False if we started it on our own. */
  claimed?: boolean;
}

/** Marks anything that we make in the Hetzner project. */
export function ownerLabels({ cluster, uid }: Owner): Labels {
  return { [names.CLUSTER_LABEL]: cluster, [names.CLUSTER_UID_LABEL]: uid };
}

export function isOwnedBy({ cluster, uid }: Owner, { labels }: Labelled): boolean {
  return labels[names.CLUSTER_LABEL] === cluster && labels[names.CLUSTER_UID_LABEL] === uid;
}

/** Left by an earlier cluster that had our name. */
export function isStray(owner: Owner, resource: Labelled): boolean {
  return resource.labels[names.CLUSTER_LABEL] === owner.cluster && !isOwnedBy(owner, resource);
}

/** Made for this very cluster, before its config gave it another name. */
export function isOfEarlierName(owner: Owner, resource: Labelled): boolean {
  return resource.labels[names.CLUSTER_UID_LABEL] === owner.uid && !isOwnedBy(owner, resource);
}

export function serverLabels(owner: Owner, facts: ServerFacts): Labels {
  const { pool, record, price, replaces, demand, expiresAt, claimed } = facts;
  const values = {
    format: FORMAT,
    ...record,
    hourly: price && formatMoney(price.hourly),
    monthly: price && formatMoney(price.monthly),
    "ordered-by": claimed === false ? "provider" : undefined,
    replaces,
    demand,
    expires: expiresAt === undefined ? undefined : String(expiresAt / SECOND),
  };
  const pools = { [names.POOL_LABEL]: pool, [names.NODE_GROUP_LABEL]: pool };
  return withValues({ ...ownerLabels(owner), ...pools }, values);
}

/** A key of the change that is undefined removes its label. */
export function relabelled(labels: Labels, change: Relabel): Labels {
  const { record, rebuild, rebuiltAt } = change;
  const seconds = (at: number): string => String(Math.floor(at / SECOND));
  const values = {
    ...(record && Object.fromEntries(RECORD_FIELDS.map((field) => [field, record[field]]))),
    ...("replaces" in change && { replaces: change.replaces }),
    ...("rebuild" in change && {
      rebuild:
        rebuild && [rebuild.step, seconds(rebuild.since), rebuild.target, rebuild.after].join("."),
    }),
    ...(rebuiltAt !== undefined && { rebuilt: seconds(rebuiltAt) }),
  };
  return withValues(labels, values);
}

function withValues(labels: Labels, values: Record<string, string | undefined>): Labels {
  const result = { ...labels };
  for (const [name, value] of Object.entries(values)) {
    if (value !== undefined && LABEL_VALUE.test(value)) result[key(name)] = value;
    else delete result[key(name)];
  }
  return result;
}

function parseRebuild(text = ""): Rebuild | undefined {
  const [step, since, target = "", after] = text.split(".");
  if (step !== "installing" && step !== "booting" && step !== "failed") return undefined;
  return { step, since: Number(since) * SECOND, target, after: Number(after) };
}

/** Undefined unless the server belongs to one of our pools. An unknown format gives no record. */
export function serverFactsOf(owner: Owner, server: Labelled): ServerFacts | undefined {
  const pool = server.labels[names.POOL_LABEL];
  if (!pool || !isOwnedBy(owner, server)) return undefined;
  const read = (name: string): string | undefined => server.labels[key(name)];
  if (read("format") !== FORMAT) return { pool, record: {}, price: undefined };
  const hourly = parseMoney(read("hourly") ?? "");
  const monthly = parseMoney(read("monthly") ?? "");
  return {
    pool,
    record: Object.fromEntries(RECORD_FIELDS.map((field) => [field, read(field)])),
    price: hourly === undefined || monthly === undefined ? undefined : { hourly, monthly },
    claimed: read("ordered-by") !== "provider",
    replaces: read("replaces"),
    rebuild: parseRebuild(read("rebuild")),
    rebuiltAt: Number(read("rebuilt")) * SECOND || undefined,
    demand: read("demand"),
    expiresAt: Number(read("expires")) * SECOND || undefined,
  };
}
