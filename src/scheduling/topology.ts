// Counts pods by topology domain, as kube-scheduler's InterPodAffinity and PodTopologySpread do.
// The scheduler counts afresh for each pod. Here each count is made once and then kept up to date.
import { HOSTNAME_LABEL } from "../model/names.js";
import type { Labels, Taint } from "../model/node.js";
import {
  meets,
  NAMESPACE_NAME_LABEL,
  type Pod,
  type PodSelector,
  type PodTemplate,
  type Requirement,
  type SpreadConstraint,
} from "../model/pod.js";
import { cached } from "../units/cached.js";
import { addCount } from "../units/count.js";
import { untoleratedTaint, whyNotSelected } from "./fit.js";

/** A pod that exists, or the template of some that do not yet. */
export type AnyPod = PodTemplate & Partial<Pick<Pod, "name" | "deletesAt" | "controller">>;

export interface Place {
  /** Undefined for a node that is not bought yet. */
  readonly name: string | undefined;
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  /** Its taint follows a moment later, and until then a spread that honours taints still counts it. */
  readonly cordoned: boolean;
}

/** A label's value. A node that is not bought yet has no host name, and stands for its own. */
type Domain = string | Place;

/** The domains into which one label divides the nodes. */
class Domains {
  readonly byNode = new Map<Place, Domain>();
  readonly sizes = new Map<Domain, number>();

  constructor(
    readonly key: string,
    readonly includes: (node: Place) => boolean,
  ) {}

  /** Also of a node that is not included. */
  of(node: Place): Domain | undefined {
    return domainOf(node, this.key);
  }

  add(node: Place): void {
    const domain = this.of(node);
    if (domain === undefined || !this.includes(node)) return;
    this.byNode.set(node, domain);
    addCount(this.sizes, domain, 1);
  }

  delete(node: Place): void {
    const domain = this.byNode.get(node);
    if (domain !== undefined) addCount(this.sizes, domain, -1);
    this.byNode.delete(node);
  }
}

/** How many of some pods each domain has. */
export class Tally {
  readonly #selected = new Map<Domain, number>();
  /** The pods whose anti-affinity selects those pods. */
  readonly #repelling = new Map<Domain, number>();
  #fewest: number | undefined;

  constructor(
    readonly domains: Domains,
    readonly selects: (pod: AnyPod) => boolean,
  ) {}

  get isEmpty(): boolean {
    return this.#selected.size === 0;
  }

  /** Undefined if the node lacks the label. */
  selectedAt(node: Place): number | undefined {
    const domain = this.domains.of(node);
    return domain === undefined ? undefined : (this.#selected.get(domain) ?? 0);
  }

  repelsAt(node: Place): boolean {
    return this.#repelling.size > 0 && this.#repelling.has(this.domains.of(node) ?? node);
  }

  /** The count of the emptiest domain, which is zero while there are too few domains. */
  fewest(minDomains: number): number {
    if (this.#selected.size < Math.max(minDomains, this.domains.sizes.size)) return 0;
    if (this.#fewest === undefined) {
      this.#fewest = Infinity;
      for (const count of this.#selected.values()) this.#fewest = Math.min(this.#fewest, count);
    }
    return this.#fewest;
  }

  addSelected(node: Place, count: number): void {
    const domain = this.domains.byNode.get(node);
    if (domain !== undefined) addCount(this.#selected, domain, count);
    this.#fewest = undefined;
  }

  addRepelling(node: Place, count: number): void {
    const domain = this.domains.byNode.get(node);
    if (domain !== undefined) addCount(this.#repelling, domain, count);
  }
}

/** What ties one pod to others. */
export interface Ties {
  readonly pod: AnyPod;
  readonly nodes: Map<Place, number>;
  /** The tallies that count it. The list grows as other pods bring their rules. */
  readonly countedBy: Tally[];
  readonly antiAffinity: readonly Tally[];
  /** These two matter only while it is being placed, so they are made then. */
  affinity?: readonly Tally[];
  spread?: readonly { tally: Tally; constraint: SpreadConstraint }[];
}

/** Pods and tallies find each other by label, so that neither has to look at all of the others. */
interface Bucket {
  pods: Ties[];
  tallies: Tally[];
}

export class Topology {
  readonly #nodes = new Set<Place>();
  readonly #ties = new Map<AnyPod, Ties>();
  readonly #domains = new Map<string, Domains>();
  readonly #tallies = new Map<string, Tally>();
  readonly #buckets = new Map<string, Bucket>();
  readonly #everyPod: Bucket = { pods: [], tallies: [] };

  constructor(readonly preferencesRequired: boolean) {}

  addNode(node: Place): void {
    this.#nodes.add(node);
    for (const domains of this.#domains.values()) domains.add(node);
  }

  /** Its pods have to be taken off first. */
  deleteNode(node: Place): void {
    this.#nodes.delete(node);
    for (const domains of this.#domains.values()) domains.delete(node);
  }

  /** A negative count takes pods off. */
  addPods(pod: AnyPod, node: Place, count: number): void {
    const { nodes, countedBy, antiAffinity } = this.#tiesOf(pod);
    addCount(nodes, node, count);
    for (const tally of countedBy) tally.addSelected(node, count);
    for (const tally of antiAffinity) tally.addRepelling(node, count);
  }

  tiesToPlace(pod: AnyPod): Required<Ties> {
    const ties = this.#tiesOf(pod);
    // The scheduler looks for pods that match every term at once.
    ties.affinity ??= pod.podAffinity.map((it) =>
      this.#affinityTally(pod, pod.podAffinity, it.topologyKey),
    );
    ties.spread ??= this.#inForce(pod.spread).map((it) => ({
      tally: this.#spreadTally(pod, it),
      constraint: it,
    }));
    return ties as Required<Ties>;
  }

  #tiesOf(pod: AnyPod): Ties {
    let ties = this.#ties.get(pod);
    if (ties) return ties;
    const antiAffinity = this.#inForce(pod.antiAffinity).map((it) =>
      this.#affinityTally(pod, [it], it.topologyKey),
    );
    ties = {
      pod,
      nodes: new Map(),
      countedBy: [],
      antiAffinity,
      affinity: undefined,
      spread: undefined,
    };
    this.#ties.set(pod, ties);
    const buckets = Object.entries(pod.labels).map(([key, value]) => this.#bucketOf(key, value));
    for (const { pods, tallies } of [this.#everyPod, ...buckets]) {
      pods.push(ties);
      for (const tally of tallies) if (tally.selects(pod)) ties.countedBy.push(tally);
    }
    return ties;
  }

  #inForce<Rule extends { required: boolean }>(rules: readonly Rule[]): Rule[] {
    return rules.filter(({ required }) => required || this.preferencesRequired);
  }

  #affinityTally({ namespace }: AnyPod, terms: readonly PodSelector[], topologyKey: string): Tally {
    const key = JSON.stringify([topologyKey, namespace, terms]);
    return this.#tallyOf(key, terms[0]?.selector, () => {
      const domains = this.#domainsOf(topologyKey, topologyKey, () => true);
      return new Tally(domains, (other) => terms.every((term) => selects(term, namespace, other)));
    });
  }

  #spreadTally(pod: AnyPod, constraint: SpreadConstraint): Tally {
    const { selector, topologyKey, required, honorsAffinity } = constraint;
    // A preference is weighed only among the nodes that could take the pod.
    const honorsTaints = constraint.honorsTaints || !required;
    const keys = pod.spread.filter((it) => it.required === required).map((it) => it.topologyKey);
    const selection = honorsAffinity && [pod.nodeSelector, pod.affinity];
    const among = JSON.stringify([topologyKey, keys, selection, honorsTaints && pod.tolerations]);
    const includes = (node: Place): boolean =>
      keys.every((key) => domainOf(node, key) !== undefined) &&
      !(honorsAffinity && whyNotSelected(pod, node)) &&
      !(honorsTaints && untoleratedTaint(pod.tolerations, node.taints));
    // Unlike an affinity's, an empty selector counts no pod here.
    const own = {
      selector: selector?.length ? selector : undefined,
      namespaces: [],
      namespaceSelector: undefined,
    };
    return this.#tallyOf(JSON.stringify([among, pod.namespace, selector]), selector, () => {
      const counts = (other: AnyPod): boolean =>
        other.deletesAt === undefined && selects(own, pod.namespace, other);
      return new Tally(this.#domainsOf(among, topologyKey, includes), counts);
    });
  }

  #tallyOf(key: string, selector: PodSelector["selector"], make: () => Tally): Tally {
    let tally = this.#tallies.get(key);
    if (tally) return tally;
    this.#tallies.set(key, (tally = make()));
    for (const { pods, tallies } of this.#bucketsFor(selector ?? [])) {
      tallies.push(tally);
      for (const { countedBy, nodes } of pods.filter(({ pod }) => tally.selects(pod))) {
        countedBy.push(tally);
        for (const [node, count] of nodes) tally.addSelected(node, count);
      }
    }
    return tally;
  }

  /** The smallest buckets that hold every pod which the selector can match. */
  #bucketsFor(selector: readonly Requirement[]): Bucket[] {
    const size = (buckets: Bucket[]): number =>
      buckets.reduce((sum, it) => sum + it.pods.length, 0);
    return selector
      .filter(({ operator }) => operator === "In")
      .map(({ key, values }) => [...new Set(values)].map((value) => this.#bucketOf(key, value)))
      .reduce((a, b) => (size(b) <= size(a) ? b : a), [this.#everyPod]);
  }

  #bucketOf(key: string, value: string): Bucket {
    return cached(this.#buckets, `${key}=${value}`, () => ({ pods: [], tallies: [] }));
  }

  #domainsOf(id: string, key: string, includes: Domains["includes"]): Domains {
    let domains = this.#domains.get(id);
    if (domains) return domains;
    this.#domains.set(id, (domains = new Domains(key, includes)));
    for (const node of this.#nodes) domains.add(node);
    return domains;
  }
}

function domainOf(node: Place, key: string): Domain | undefined {
  if (key === HOSTNAME_LABEL && node.name === undefined) return node;
  return Object.hasOwn(node.labels, key) ? node.labels[key] : undefined;
}

function selects(term: PodSelector, ownNamespace: string, { namespace, labels }: AnyPod): boolean {
  const { selector, namespaces, namespaceSelector } = term;
  if (!selector?.every((requirement) => meets(labels, requirement))) return false;
  if (namespaces.includes(namespace)) return true;
  if (!namespaceSelector) return namespaces.length === 0 && namespace === ownNamespace;
  // Namespaces are not read, so any label but the name is taken to match. That is the safe side
  // for an anti-affinity, and a pod with such an affinity is unmodelled.
  return namespaceSelector.every(
    (it) => it.key !== NAMESPACE_NAME_LABEL || meets({ [it.key]: namespace }, it),
  );
}
