import type { Config, Pool } from "../config/model.js";
import { unless, type KubeApi } from "../kubernetes/api.js";
import { OBJECT_NAME } from "../kubernetes/objects.js";

const REVIEWS = "authorization.k8s.io/v1";
const GEASS = "geass.geass.dev";
const TWO_BUYERS =
  "Without the Lease in kube-system, a provider in another namespace could buy too";
const STRANDED =
  "Without it, the scheduler may leave pods without room on new nodes, so that more are bought";
const EVICTS_MORE = "Without it, savings may evict pods that a scale-in could have taken";

export interface Permission {
  verb: string;
  group: string;
  /** With its subresource, as in `pods/eviction`. */
  resource: string;
  name?: string;
  namespace?: string;
  /** What goes wrong without it, if the provider runs all the same. */
  otherwise?: string;
}

type Scope = Pick<Permission, "name" | "namespace" | "otherwise">;

export interface AccessReview {
  /** As `namespace/name`. Undefined if the caller's own rights were reviewed. */
  serviceAccount: string | undefined;
  denied: readonly Permission[];
}

interface Question {
  namespace: string;
  serviceAccount: string | undefined;
  config: Config;
}

const WORKLOADS = [
  ...rule("", ["pods"], ["watch"]),
  ...rule("", ["persistentvolumeclaims", "persistentvolumes"], ["list"]),
  ...rule("storage.k8s.io", ["csidrivers", "csinodes", "storageclasses"], ["list"]),
];

/** These features have to tell where each pod would fit. */
function readsWorkloads({ savings, pools }: Config): boolean {
  const keepsSpare = (pool: Pool): boolean =>
    [pool, ...(pool.schedules ?? [])].some((it) => it.spare);
  return savings.enabled || pools.some((pool) => pool.choosesType || keepsSpare(pool));
}

/** What the provider needs. A test holds it equal to what the chart grants. */
export function neededPermissions(namespace: string, config: Config): Permission[] {
  const { geass, savings } = config;
  const fits = readsWorkloads(config);
  const withoutPodStatus = [
    config.pools.some(({ choosesType }) => choosesType) && STRANDED,
    savings.enabled && savings.podDeletionCost && EVICTS_MORE,
  ].find((it) => it !== false);
  const own = { namespace, name: OBJECT_NAME };
  const kinds = (...names: string[]): string[] => names.map((name) => `geass${name}`);
  const read = kinds("apps", "databases", "projects", "clusters", "organizations");
  const retried = kinds("apps/status", "databases/status");
  return [
    ...rule("", ["namespaces"], ["get"], { name: "kube-system" }),
    ...rule("", ["nodes"], ["get", "list", "watch", "patch", "delete"]),
    ...rule("", ["pods"], ["list"]),
    ...rule("", ["pods/eviction", "events"], ["create"]),
    ...rule("", ["persistentvolumeclaims"], ["get"]),
    ...rule("policy", ["poddisruptionbudgets"], ["list"]),
    ...rule("storage.k8s.io", ["volumeattachments"], ["list"]),
    ...rule("", ["configmaps"], ["create"], { namespace }),
    ...rule("", ["configmaps"], ["get", "patch"], own),
    ...lease({ namespace }),
    ...(namespace === "kube-system"
      ? []
      : lease({ namespace: "kube-system", otherwise: TWO_BUYERS })),
    ...(fits ? WORKLOADS : []),
    ...(withoutPodStatus
      ? rule("", ["pods/status"], ["patch"], { otherwise: withoutPodStatus })
      : []),
    ...(geass.enabled ? rule(GEASS, read, ["list"]) : []),
    ...(geass.enabled || fits ? rule("apps", ["daemonsets"], ["list"]) : []),
    ...(geass.enabled && geass.retry ? rule(GEASS, retried, ["patch"]) : []),
  ];
}

function lease(scope: Scope): Permission[] {
  return [
    ...rule("coordination.k8s.io", ["leases"], ["create"], scope),
    ...rule("coordination.k8s.io", ["leases"], ["get", "update"], { ...scope, name: OBJECT_NAME }),
  ];
}

function rule(
  group: string,
  resources: string[],
  verbs: string[],
  scope: Scope = {},
): Permission[] {
  return resources.flatMap((resource) =>
    verbs.map((verb) => ({ verb, group, resource, ...scope })),
  );
}

/** A caller that may not ask about others, as in the provider's own pod, asks about itself. */
export async function reviewAccess(api: KubeApi, question: Question): Promise<AccessReview> {
  const { namespace, serviceAccount, config } = question;
  const needed = neededPermissions(namespace, config);
  if (serviceAccount !== undefined) {
    const user = `system:serviceaccount:${namespace}:${serviceAccount}`;
    const accounts = "system:serviceaccounts";
    const groups = ["system:authenticated", accounts, `${accounts}:${namespace}`];
    const denied = await unless([403], deniedOf(api, needed, { user, groups }));
    if (denied) return { serviceAccount: `${namespace}/${serviceAccount}`, denied };
  }
  return { serviceAccount: undefined, denied: await deniedOf(api, needed) };
}

async function deniedOf(
  api: KubeApi,
  permissions: readonly Permission[],
  subject?: { user: string; groups: string[] },
): Promise<Permission[]> {
  const kind = subject ? "SubjectAccessReview" : "SelfSubjectAccessReview";
  const denied: Permission[] = [];
  for (const permission of permissions) {
    const { verb, group, name, namespace } = permission;
    const [resource, subresource] = permission.resource.split("/");
    const resourceAttributes = { verb, group, resource, subresource, name, namespace };
    const spec = { ...subject, resourceAttributes };
    const { status } = await api.request<{ status: { allowed: boolean } }>(
      "POST",
      `/apis/${REVIEWS}/${kind.toLowerCase()}s`,
      { apiVersion: REVIEWS, kind, spec },
    );
    if (!status.allowed) denied.push(permission);
  }
  return denied;
}
