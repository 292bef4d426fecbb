import { adviceOn } from "../config/advice.js";
import { messageOf } from "../runtime/log.js";
import { counted } from "../units/count.js";
import * as cluster from "./cluster-checks.js";
import type { Facts, Gathered } from "./facts.js";
import * as network from "./network-checks.js";
import * as node from "./node-checks.js";
import * as pool from "./pool-checks.js";
import { failure, ok, orOk, warning, type Verdict } from "./verdict.js";

export type Finding = { check: string } & Verdict;

export interface Diagnosis {
  /** No check failed. Some may have warned, or been skipped. */
  healthy: boolean;
  findings: Finding[];
}

interface Check {
  name: string;
  needs: readonly (keyof Facts)[];
  run: (facts: Facts) => Verdict[];
  /** Set on the check that answers for its facts: it fails where later ones are skipped. */
  fixIfUnknown?: string;
}

function check<Need extends keyof Facts>(
  name: string,
  needs: Need[],
  run: (facts: Pick<Facts, NoInfer<Need>>) => Verdict[],
  fixIfUnknown?: string,
): Check {
  return { name, needs, run, fixIfUnknown };
}

const CHECKS = [
  check(
    "config",
    ["config", "configWarnings"],
    checkConfig,
    "Correct the config, then run doctor again",
  ),
  check(
    "token",
    ["servers"],
    checkToken,
    "Give a read-write token in HCLOUD_TOKEN or HCLOUD_TOKEN_FILE, and a route to Hetzner's API",
  ),
  check(
    "cluster",
    ["apiServerVersion", "nodes"],
    checkCluster,
    "Give a working --kubeconfig or KUBECONFIG, with the right to list Nodes",
  ),
  check(
    "server-types",
    ["offerings", "catalog", "config", "now"],
    pool.checkServerTypes,
    "Try again once Hetzner's API answers",
  ),
  check("stock", ["offerings"], pool.checkStock),
  check("deprecation", ["offerings", "now"], pool.checkDeprecation),
  check("snapshots", ["offerings", "catalog"], pool.checkSnapshots),
  check("networks", ["config", "catalog"], network.checkNetworks),
  check("network-room", ["config", "catalog", "servers"], network.checkNetworkRoom),
  check("firewalls", ["config", "catalog"], network.checkFirewalls),
  check("ssh-keys", ["config", "catalog"], network.checkSshKeys),
  check("user-data", ["config"], pool.checkUserData),
  check("version-skew", ["config", "apiServerVersion", "controllers"], cluster.checkVersionSkew),
  check("rbac", ["access"], cluster.checkRbac),
  check("ccm", ["config", "nodes", "controllers", "now"], cluster.checkCcm),
  check("provider-ids", ["nodes", "servers", "owner"], node.checkProviderIds),
  check("untainted-home", ["nodes", "config"], node.checkUntaintedHome),
  check("stray-servers", ["nodes", "servers", "owner", "config", "now"], node.checkStrayServers),
  check("autoscaler", ["status", "controllers", "pendingPods"], cluster.checkCalls),
  check("autoscaler-flags", ["config", "controllers"], cluster.checkFlags),
  check("descheduler", ["config", "controllers"], cluster.checkDescheduler),
  check("second-autoscaler", ["controllers"], cluster.checkSecondAutoscaler),
  check("longhorn", ["replicas", "nodes", "config"], node.checkLonghorn),
];

/** Runs every check whose facts could be gathered, and says of the others why not. */
export async function examine(gathered: Gathered): Promise<Diagnosis> {
  const facts: Record<string, unknown> = {};
  const errors = new Map<string, unknown>();
  await Promise.all(
    Object.entries<Promise<unknown>>(gathered).map(([name, fact]) =>
      fact.then(
        (value) => (facts[name] = value),
        (error: unknown) => errors.set(name, error),
      ),
    ),
  );

  const failedBy = new Map<unknown, string>();
  function verdictsOf({ name, needs, run, fixIfUnknown }: Check): Verdict[] {
    const unknown = needs.find((need) => errors.has(need));
    if (unknown === undefined) return run(facts as unknown as Facts);
    const error = errors.get(unknown);
    const cause = failedBy.get(error);
    if (cause) return [skipped(`The ${cause} check failed`, "Fix that first")];
    if (!fixIfUnknown) return [skipped(messageOf(error), "Run doctor again, as an administrator")];
    failedBy.set(error, name);
    return [failure(messageOf(error), fixIfUnknown)];
  }

  const findings = CHECKS.flatMap((it) => {
    // A pool's offerings often share a verdict.
    const distinct = new Map(verdictsOf(it).map((verdict) => [verdict.message, verdict]));
    return [...distinct.values()].map((verdict) => ({ check: it.name, ...verdict }));
  });
  return { healthy: findings.every(({ level }) => level !== "failure"), findings };
}

function skipped(message: string, fix: string): Verdict {
  return { level: "skipped", message, fix };
}

function checkConfig({
  config,
  configWarnings,
}: Pick<Facts, "config" | "configWarnings">): Verdict[] {
  const problems = [...configWarnings, ...adviceOn(config)].map((it) =>
    warning(it, "Edit that setting, unless it is meant"),
  );
  return orOk(problems, "The config is valid");
}

function checkToken({ servers }: Pick<Facts, "servers">): Verdict[] {
  const seen = `The token reads a project of ${counted(servers.length, "server")}`;
  return [ok(`${seen}. Only a create can show that it may also write`)];
}

function checkCluster(facts: Pick<Facts, "apiServerVersion" | "nodes">): Verdict[] {
  return [
    ok(`Kubernetes ${facts.apiServerVersion} answers, with ${counted(facts.nodes.length, "Node")}`),
  ];
}
