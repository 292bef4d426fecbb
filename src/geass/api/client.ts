import { z } from "zod";
import { listAll, unless, type KubeApi } from "../../kubernetes/api.js";
import type { ObjectRef } from "../../kubernetes/cluster.js";
import { namespacedPath, type Condition, type KubeObject } from "../../kubernetes/objects.js";
import { HA_WAIT } from "../rules/ha.js";
import type { Platform } from "../rules/platform.js";
import { isVerdict } from "../rules/verdicts.js";
import { asSeenBy, type Standing, type Workload } from "../rules/workload.js";
import * as schemas from "./schemas.js";

/** A workload that is in the cluster. */
export interface LiveWorkload extends Workload {
  ref: Required<ObjectRef>;
  generation: number;
  createdAt: number;
  standing: Standing;
  /** Kept only once Geass has stopped trying. */
  object: WorkloadObject | undefined;
}

export interface Unreadable {
  ref: ObjectRef;
  problem: string;
}

const WORKLOAD_SCHEMAS = { GeassApp: schemas.appSchema, GeassDatabase: schemas.databaseSchema };

/** Geass's objects in one namespace. A kind whose CRD is absent has none. */
export class GeassClient {
  constructor(
    private readonly api: KubeApi,
    private readonly namespace: string,
  ) {}

  /** All or nothing, since a project that went missing would take its required tags along. */
  async platform(): Promise<Platform> {
    const [projects, organizations, clusters] = await Promise.all([
      this.#parsed("geassprojects", schemas.projectSchema),
      this.#parsed("geassorganizations", schemas.organizationSchema),
      this.#parsed("geassclusters", schemas.clusterSchema),
    ]);
    return { projects, organizations, clusters };
  }

  haReports(): Promise<z.infer<typeof schemas.haReportSchema>[]> {
    return this.#parsed("geasshareadinesses", schemas.haReportSchema);
  }

  /** Without those that are being deleted. One that cannot be read does not hold up the others. */
  async workloads(): Promise<{ workloads: LiveWorkload[]; unreadable: Unreadable[] }> {
    const kinds = ["GeassApp", "GeassDatabase"] as const;
    const lists = await Promise.all(
      kinds.map((kind) => this.#list(pluralOf(kind), (object) => this.#workloadOf(kind, object))),
    );
    const all = lists.flat().filter((it) => it !== undefined);
    return {
      workloads: all.filter((it) => "standing" in it),
      unreadable: all.filter((it) => "problem" in it),
    };
  }

  /** False if the workload has changed or gone since it was read. */
  async retry({ kind, name, object }: LiveWorkload, now: number): Promise<boolean> {
    if (!object) return false;
    const path = `${this.#path(pluralOf(kind), name)}/status`;
    const write = this.api.request("PATCH", path, retryPatchOf(object, now));
    return (await unless([404, 409], write)) !== undefined;
  }

  #workloadOf(
    kind: Workload["kind"],
    object: WorkloadObject,
  ): LiveWorkload | Unreadable | undefined {
    const { metadata, status } = object;
    if (metadata.deletionTimestamp) return undefined;
    const { name, uid, generation = 1, creationTimestamp } = metadata;
    const ref = { apiVersion: schemas.GEASS_API, kind, name, namespace: this.namespace, uid };
    const parsed = WORKLOAD_SCHEMAS[kind].safeParse(object);
    if (!parsed.success) return { ref, problem: problemOf(parsed.error) };
    const standing = standingOf(object);
    const stopped = standing === "gave-up" || standing === "failed";
    return {
      ...asSeenBy(parsed.data, "operator"),
      ref,
      generation,
      createdAt: Date.parse(creationTimestamp),
      standing,
      object: stopped ? { metadata, status } : undefined,
    };
  }

  #parsed<T>(plural: string, schema: z.ZodType<T>): Promise<T[]> {
    return this.#list(plural, (object) => {
      const parsed = schema.safeParse(object);
      if (parsed.success) return parsed.data;
      throw new Error(`cannot read ${plural}/${object.metadata.name}: ${problemOf(parsed.error)}`);
    });
  }

  async #list<T>(plural: string, keep: (object: KubeObject) => T): Promise<T[]> {
    return (await unless([404], listAll(this.api, this.#path(plural), keep))) ?? [];
  }

  #path(plural: string, name?: string): string {
    return namespacedPath(schemas.GEASS_API, this.namespace, plural, name);
  }
}

function pluralOf(kind: Workload["kind"]): string {
  return `${kind.toLowerCase()}s`;
}

function problemOf({ issues }: z.ZodError): string {
  return issues.map(({ path, message }) => `${z.core.toDotPath(path)}: ${message}`).join("; ");
}

const RETRYING = "Retrying provisioning";
const KEPT_ATTEMPTS = 8;

interface WorkloadObject extends KubeObject {
  status?: {
    conditions?: (Condition & { reason?: string; message?: string })[];
    /** Attempts come newest first, and their errors newest last. */
    provision?: { provisionAttempts?: { errors?: { message?: string }[] }[] };
  };
}

function standingOf({ status }: WorkloadObject): Standing {
  const ready = status?.conditions?.find(({ type }) => type === "Ready");
  if (!ready || ready.status === "True") return "other";
  const { reason, message = "" } = ready;
  if (reason === "ProvisionFailed") {
    // Giving up replaces the message, and the verdict survives only in the attempt.
    const lastError = status?.provision?.provisionAttempts?.[0]?.errors?.at(-1)?.message ?? "";
    return isVerdict(message) || isVerdict(lastError) ? "gave-up" : "failed";
  }
  if (isVerdict(message)) return "refused";
  if (message.includes(HA_WAIT)) return "awaits-nodes";
  return message === RETRYING ? "retrying" : "other";
}

/** The write that the dashboard's Retry makes, as a merge patch of the object as it was read. */
function retryPatchOf({ metadata, status }: WorkloadObject, now: number): object {
  const retrying = { status: "False", reason: "ReconcileError", message: RETRYING };
  const attempt = { id: `retry-${now}`, startedAt: new Date(now).toISOString(), phase: "Running" };
  const earlier = status?.provision?.provisionAttempts ?? [];
  return {
    metadata: { resourceVersion: metadata.resourceVersion },
    status: {
      reconcileRetry: null,
      conditions: status?.conditions?.map((it) =>
        it.type === "Ready" ? { ...it, ...retrying } : it,
      ),
      provision: {
        activeProvisionAttempt: attempt.id,
        provisionAttempts: [attempt, ...earlier].slice(0, KEPT_ATTEMPTS),
      },
    },
  };
}
