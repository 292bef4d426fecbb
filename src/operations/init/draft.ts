import { Document, isMap, isScalar, visit } from "yaml";
import type { Pool } from "../../config/model.js";
import { distinctTaints, taintText } from "../../model/node.js";
import { IN_TREE_SERVER_NAME } from "../../model/server-name.js";
import { isSold } from "../../offerings/catalog.js";
import { inKubernetesDomain } from "../../talos/labels.js";
import { hasImage, type InTreeAutoscaler } from "./in-tree.js";
import { listIn, type Answers } from "./questions.js";
import { runningOn, snapshotFor } from "./snapshot.js";
import type { Survey } from "./survey.js";

export const WORKER_FILE = "worker.yaml";

/** The families with shared cores, which are the cheapest. */
const FAMILIES = ["cx", "cpx", "cax"];
const POOL_MAX = 10;

/** By the key that each stands above. */
const COMMENTS: Record<string, string> = {
  cluster: "Marks the servers that the autoscaler owns.",
  limits: "Never crossed. The cost is that of the autoscaled servers, at their net monthly price.",
  savings: "Replaces nodes with cheaper ones, whenever all of their pods have room elsewhere.",
  machineConfig: "The cluster's worker config, beside this file. It holds secrets.",
  buildSnapshots: "The project has no such snapshot, so one is built on a small server.",
  kubernetesVersion: "Raise the versions after the control plane's, and the nodes are replaced.",
  sshKeys:
    "Talos does not use the key, but without one Hetzner mails a root password for each server.",
  serverName: "The in-tree provider's form, for whatever matches on names.",
  pools: "Each pool buys the cheapest of its types and locations that holds the pending pods.",
};

/** The text of the config, and what could not be put into it. */
export function draftConfig(
  survey: Survey,
  answers: Answers,
): { text: string; warnings: string[] } {
  const { inTree } = survey;
  const oldPools = inTree?.pools ?? [];
  const [old] = oldPools;
  const running = runningOn(survey);
  const sshKeys = listIn(answers.sshKey);
  const firewalls = listIn(answers.firewall);
  const [maxNodesTotal] = (inTree?.flag("max-nodes-total") ?? []).map(Number);
  const config = {
    cluster: answers.cluster?.toLowerCase(),
    ...(inTree && scaleDownOf(inTree)),
    limits: {
      maxMonthlyCost: Number(answers.maxMonthlyCost),
      maxNodesTotal: maxNodesTotal || undefined,
    },
    savings: { enabled: true },
    talos: {
      machineConfig: WORKER_FILE,
      ...(old && hasImage(old)
        ? { image: imageOf(old) }
        : (snapshotFor(survey, running) ?? {
            version: answers.talosVersion,
            ...(running.schematicId
              ? { schematicId: running.schematicId }
              : { extensions: running.extensions }),
            buildSnapshots: true,
          })),
      kubernetesVersion: running.kubernetesVersion,
    },
    hetzner: {
      network: listIn(answers.network)[0],
      firewalls: unlessEmpty(firewalls),
      sshKeys: unlessEmpty(sshKeys),
      // The in-tree provider (August 2026) has one setting for all pools.
      publicIPv4: old?.hetzner.publicIPv4 === false ? false : undefined,
      publicIPv6: old?.hetzner.publicIPv6 === false ? false : undefined,
      serverName: old && IN_TREE_SERVER_NAME,
    },
    pools: old
      ? oldPools.map((pool) => restate(pool, old))
      : [generalPool(survey, listIn(answers.location))],
  };
  return {
    text: withComments(config),
    warnings: inTree ? [...inTree.warnings, ...lossesOf(oldPools)] : [],
  };
}

function generalPool(survey: Survey, locations: string[]): object {
  const { architecture } = runningOn(survey);
  const sold = survey.catalog.serverTypes.filter(
    (type) =>
      type.architecture === architecture &&
      locations.some((each) => isSold(type, each, survey.now)),
  );
  const families = FAMILIES.filter((family) => sold.some(({ name }) => name.startsWith(family)));
  if (families.length === 0) {
    throw new Error(
      `Hetzner sells no shared ${architecture} server in ${locations.join(", ")}; pass --location`,
    );
  }
  return {
    name: "general",
    serverTypes: families.map((family) => `${family}*`),
    locations,
    max: POOL_MAX,
  };
}

/** With only what differs from the first pool, which the top level is made from. */
function restate(pool: Pool, first: Pool): object {
  const { name, min, max, hetzner } = pool;
  const [{ serverType, location }] = pool.offerings;
  const unlessSame = <T>(own: T, shared: T): T | undefined =>
    JSON.stringify(own) === JSON.stringify(shared) ? undefined : own;
  const taints = [...pool.talos.machineConfig.lastingTaints, ...pool.taints].filter(({ key }) =>
    mayState(key),
  );
  return {
    name,
    serverTypes: [serverType],
    locations: [location],
    min,
    max,
    labels: unlessEmpty(
      Object.fromEntries(Object.entries(pool.labels).filter(([key]) => mayState(key))),
    ),
    taints: unlessEmpty(distinctTaints(taints).map(taintText)),
    talos: unlessEmpty({
      image: hasImage(pool) ? unlessSame(imageOf(pool), imageOf(first)) : undefined,
    }),
    hetzner: unlessEmpty({
      subnet: hetzner.subnet,
      firewalls: unlessSame(hetzner.firewalls, first.hetzner.firewalls),
      serverLabels: unlessEmpty(hetzner.serverLabels),
      spread: hetzner.spread || undefined,
    }),
  };
}

function scaleDownOf(inTree: InTreeAutoscaler): object {
  const last = (flag: string): string | undefined => inTree.flag(flag).at(-1);
  return {
    scaleDownUnneededTime: last("scale-down-unneeded-time"),
    scaleDownUtilizationThreshold: last("scale-down-utilization-threshold"),
    skipNodesWithLocalStorage: last("skip-nodes-with-local-storage"),
    skipNodesWithSystemPods: last("skip-nodes-with-system-pods"),
  };
}

function lossesOf(pools: readonly Pool[]): string[] {
  const losses = pools.flatMap(({ name, labels, taints }) => {
    const lost = [...Object.keys(labels), ...taints.map(({ key }) => key)].filter(
      (key) => !mayState(key),
    );
    return lost.length === 0
      ? []
      : `a pool cannot state ${lost.join(", ")}; put it into the worker config of ${name}`;
  });
  if (new Set(pools.map(({ talos }) => talos.machineConfig.digest)).size > 1) {
    losses.push(
      "the old pools have different worker configs; give each its own in talos.machineConfig",
    );
  }
  return losses;
}

function mayState(key: string): boolean {
  return !inKubernetesDomain(key);
}

function imageOf({ talos: { image } }: Pool): object | string | undefined {
  return image.amd64 === image.arm64 ? image.amd64 : image;
}

function unlessEmpty<T extends object>(value: T): T | undefined {
  return Object.values(value).some((each) => each !== undefined) ? value : undefined;
}

function withComments(config: object): string {
  const document = new Document(config, { aliasDuplicateObjects: false });
  visit(document, {
    Seq(_, list) {
      list.flow = !list.items.some(isMap);
    },
    Pair(index, { key }, path) {
      const isTop = path.length === 2;
      if (!isScalar(key) || path.length > 4) return;
      const comment = COMMENTS[String(key.value)];
      if (comment) key.commentBefore = ` ${comment}`;
      key.spaceBefore = isTop && index !== 0;
    },
  });
  return document.toString({ flowCollectionPadding: false, lineWidth: 0 });
}
