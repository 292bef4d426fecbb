import * as v from "../../config/values.js";
import type { Labelled } from "../../hetzner/resources.js";
import { matchesAny } from "../../hetzner/selector.js";
import { KNOWN_LOCATIONS, networkZoneOf } from "../../model/locations.js";
import { CLUSTER_LABEL } from "../../model/names.js";
import { priceOf } from "../../offerings/catalog.js";
import { moneyToNumber, sumOf } from "../../units/money.js";
import { hasImage } from "./in-tree.js";
import { runningOn, snapshotFor } from "./snapshot.js";
import { byFrequency, type Survey } from "./survey.js";

/** The answer that stands for no network, firewall or key. */
export const NONE = "none";
const CLUSTER_LABELS = [CLUSTER_LABEL, "ksail.cluster.name", "cluster"];

type Topic =
  "cluster" | "network" | "firewall" | "sshKey" | "location" | "talosVersion" | "maxMonthlyCost";
/** Each is text as it would be typed. A list has commas. */
export type Answers = Partial<Record<Topic, string>>;

export interface Question {
  topic: Topic;
  text: string;
  /** The answer, if the project or the cluster gives it. Then nobody is asked. */
  found?: string;
  /** Offered at the prompt, and taken where there is no terminal. */
  suggested?: string;
  objectionTo(answer: string): string | undefined;
}

export function questionsOf(survey: Survey, kubeconfigCluster: string | undefined): Question[] {
  const { catalog, members, models, inTree } = survey;
  const servers = members.flatMap(({ server }) => server ?? []);
  const [old] = inTree?.pools ?? [];
  const name = v.dnsLabel(63);
  const names = CLUSTER_LABELS.flatMap((key) =>
    byFrequency(servers.map(({ labels }) => labels[key])),
  );
  const cluster = [...names, kubeconfigCluster]
    .map((each) => name.safeParse(each).data)
    .find(Boolean);

  const joined = catalog.networks.filter(({ serverIds }) =>
    servers.some(({ id }) => serverIds.includes(id)),
  );
  // One that holds only other servers belongs to something else.
  const networks =
    joined.length > 0
      ? joined
      : catalog.networks.filter(({ serverIds }) => serverIds.length === 0 || servers.length === 0);
  const guarding = catalog.firewalls.filter(({ serverIds, selectors }) =>
    models.some(
      ({ server }) =>
        server && (serverIds.includes(server.id) || matchesAny(selectors, server.labels)),
    ),
  );
  // Talos uses no key, so any will do that outlives a snapshot build.
  const keys = catalog.sshKeys.filter(({ labels }) => !(CLUSTER_LABEL in labels));
  const key = keys.find((each) => cluster && each.name.includes(cluster)) ?? keys[0];
  const locations = byFrequency(servers.map(({ location }) => location));
  const running = runningOn(survey);

  const questions: Question[] = [
    {
      topic: "cluster",
      text: "What is the cluster's name?",
      found: cluster,
      objectionTo: objectionBy(name),
    },
    choice(
      "network",
      "Which network do new servers join?",
      catalog.networks,
      old?.hetzner.network ?? onlyOne(networks),
    ),
    choice(
      "firewall",
      "Which firewalls do they get?",
      catalog.firewalls,
      listed(old?.hetzner.firewalls) ??
        listed(guarding.map(referenceTo)) ??
        onlyOne(catalog.firewalls),
    ),
    choice(
      "sshKey",
      "Which SSH key do they get?",
      catalog.sshKeys,
      listed(old?.hetzner.sshKeys) ?? (key ? referenceTo(key) : NONE),
    ),
    {
      topic: "maxMonthlyCost",
      text: `What may the servers cost at most, in ${catalog.pricing.currency} a month?`,
      suggested: String(old ? costWhenFull(survey) : 100),
      objectionTo: objectionBy(v.money),
    },
  ];
  if (!old) {
    questions.push({
      topic: "location",
      text: `In which locations are they bought (${KNOWN_LOCATIONS.join(", ")})?`,
      found: listed(
        locations.filter((each) => networkZoneOf(each) === networkZoneOf(locations[0] ?? "")),
      ),
      objectionTo: (answer) =>
        unknownAmong(
          answer,
          catalog.serverTypes.flatMap((type) => type.locations.map((it) => it.name)),
        ),
    });
  }
  if (!hasImage(old) && !snapshotFor(survey, running)) {
    const text = "The project has no snapshot for the nodes. Which Talos version is to be built?";
    questions.push({
      topic: "talosVersion",
      text,
      found: running.talosVersion,
      objectionTo: objectionBy(v.version),
    });
  }
  return questions;
}

export function listIn(answer = NONE): string[] {
  return answer === NONE ? [] : answer.split(",").flatMap((part) => part.trim() || []);
}

function choice(
  topic: Topic,
  text: string,
  all: readonly Labelled[],
  found: string | undefined,
): Question {
  const known = all.flatMap(({ id, name }) => [name, String(id)]);
  return {
    topic,
    text: `${text.slice(0, -1)} (${[...all.map(referenceTo), NONE].join(", ")})?`,
    found,
    objectionTo: (answer) => (answer === NONE ? undefined : unknownAmong(answer, known)),
  };
}

function unknownAmong(answer: string, known: readonly string[]): string | undefined {
  const [unknown] = answer.split(",").filter((part) => !known.includes(part.trim()));
  return unknown === undefined
    ? undefined
    : `the project has no ${JSON.stringify(unknown.slice(0, 40))}`;
}

function objectionBy(schema: v.Value<unknown>): Question["objectionTo"] {
  return (answer) => schema.safeParse(answer).error?.issues[0]?.message;
}

/** By id where the name could not be told from a list, or from no answer. */
function referenceTo({ id, name }: Labelled): string {
  return name.includes(",") || name === NONE ? String(id) : name;
}

function onlyOne(candidates: readonly Labelled[]): string | undefined {
  const [only, second] = candidates;
  return second ? undefined : only ? referenceTo(only) : NONE;
}

function listed(items: readonly string[] = []): string | undefined {
  return items.join(",") || undefined;
}

/** So that a switch takes away none of the room that the old pools had. Rounded up to tens. */
function costWhenFull({ catalog, inTree }: Survey): number {
  const costs = (inTree?.pools ?? []).map(
    ({ max, offerings: [{ serverType, location }], hetzner }) => {
      const type = catalog.serverTypes.find(({ name }) => name === serverType);
      const price =
        type && priceOf(catalog.pricing, type, { location, publicIPv4: hetzner.publicIPv4 });
      return (price?.monthly ?? 0n) * BigInt(max);
    },
  );
  return Math.max(10, Math.ceil(moneyToNumber(sumOf(costs)) / 10) * 10);
}
