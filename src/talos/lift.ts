import type { Identity } from "../model/identity.js";
import { STARTUP_TAINT_PREFIX, UNINITIALIZED_TAINT } from "../model/names.js";
import { taintId, type Labels, type Taint } from "../model/node.js";
import type { Findings, Origin } from "../yaml/findings.js";
import { entriesOf, itemsOf, looseChild, textOf, type Tree } from "../yaml/tree.js";
import type { Documents, Stated } from "./documents.js";
import * as syntax from "./labels.js";

/** Something lifts these once the node is up, so they must never be put back or planned with. */
export function isStartupTaint({ key }: Taint): boolean {
  return (
    key === UNINITIALIZED_TAINT ||
    key.startsWith(STARTUP_TAINT_PREFIX) ||
    key.startsWith("ignore-taint.cluster-autoscaler.kubernetes.io/") ||
    key.endsWith("not-ready")
  );
}

/**
 * Takes the labels and taints out of a machine config. Talos 1.12 to 1.14 would keep writing its
 * `nodeLabels` over our edits, and up to 1.13 a worker may not apply its `nodeTaints` at all. What
 * is in `restated` is only taken out, so that the source which restates it can also withdraw it.
 */
export function liftIdentity(
  documents: Documents,
  restated: Identity,
  findings: Findings,
): { documents: Documents; moved: Identity; ownTaints: Taint[] } {
  const labels = readLabels(
    [...documents.flag("node-labels"), ...statedLabels(documents.get("labels"))],
    findings,
  );
  const nodeTaints = readTaints(
    entriesOf(documents.get("taints")).map(([key, tree]) => {
      const spec = textOf(tree) ?? "";
      return { text: `${key}${spec.includes(":") ? "=" : ":"}${spec}`, at: tree.at };
    }),
    findings,
  );
  // The flag would hide the list that we write, so its taints join that list.
  const flag = documents.flag("register-with-taints");
  const listed = statedTaints(documents.get("config", "registerWithTaints"));
  const registered = readTaints(flag.length > 0 ? flag : listed, findings);

  const restatedIds = new Set(restated.taints.map(taintId));
  const isOnlyHere = (taint: Taint): boolean => !restatedIds.has(taintId(taint));
  const onlyHere = Object.entries(labels).filter(([key]) => !Object.hasOwn(restated.labels, key));

  const rest = documents
    .without("labels")
    .without("taints")
    .without("args", "node-labels")
    .without("args", "register-with-taints")
    .without("config", "registerWithTaints");
  return {
    documents: rest.uses("KubeNodeConfig") ? rest : rest.withoutKind("KubeNodeConfig"),
    moved: {
      labels: Object.fromEntries(onlyHere),
      taints: nodeTaints.filter((taint) => isOnlyHere(taint) && !isStartupTaint(taint)),
    },
    ownTaints: [...registered.filter(isOnlyHere), ...nodeTaints.filter(isStartupTaint)],
  };
}

export function statedLabels(mapping: Tree | undefined): Stated[] {
  return entriesOf(mapping).map(([key, tree]) => ({
    text: `${key}=${textOf(tree) ?? ""}`,
    at: tree.at,
  }));
}

/** From a list of `{key, value, effect}`. */
export function statedTaints(list: Tree | undefined): Stated[] {
  return itemsOf(list).map((item) => {
    const part = (name: string): string => textOf(looseChild(item, name)) ?? "";
    return { text: `${part("key")}=${part("value")}:${part("effect")}`, at: item.at };
  });
}

export function readLabels(stated: readonly Stated[], findings: Findings): Labels {
  const labels = new Map<string, string>();
  for (const { text, at } of stated) {
    const [key = "", ...rest] = text.split("=");
    const value = rest.join("=");
    if (!syntax.isLabelKey(key) || !syntax.isLabelValue(value)) {
      findings.fault(at, "not a Kubernetes label; write one as in example.com/tier=web");
    } else if (isLeftOut(key, at, findings)) {
      continue;
    } else if (!syntax.kubeletMaySet(key)) {
      findings.fault(at, `a pool's workers cannot give themselves the label ${key}; remove it`);
    } else if (key !== syntax.LONGHORN_DISK_LABEL) {
      labels.set(key, value);
    }
  }
  return Object.fromEntries(labels);
}

export function readTaints(stated: readonly Stated[], findings: Findings): Taint[] {
  return stated.flatMap(({ text, at }) => {
    const taint = syntax.parseTaint(text);
    const effects = syntax.TAINT_EFFECTS.join(", ");
    if (!taint) findings.fault(at, `not a taint; it needs a key and one of ${effects}`);
    return taint && !isLeftOut(taint.key, at, findings) ? [taint] : [];
  });
}

/** What was true of the machine that a config came from need not be true of a pool's. */
function isLeftOut(key: string, at: Origin, findings: Findings): boolean {
  const reason = syntax.whyReserved(key);
  // Ours are written anew on every node, so nothing is lost.
  if (reason && !syntax.isOurs(key)) findings.warn(at, `is left out: ${key} ${reason}`);
  return reason !== undefined;
}
