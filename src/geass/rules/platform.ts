import { REGION_LABEL, TAG_PREFIX } from "../../model/names.js";
import type { Resources } from "../../model/node.js";
import type { PodNeeds } from "../../model/pod.js";
import type { Workload, WorkloadPlacement } from "./workload.js";

export interface Organization {
  name: string;
  region: string | undefined;
  requiredTags: readonly string[];
}

export interface Project extends Organization {
  organization: string | undefined;
  cluster: string | undefined;
}

export interface GeassCluster {
  name: string;
  defaultRegion: string | undefined;
  ready: boolean;
  addonsReady: boolean;
}

/** The objects that decide where workloads run. Of two with one name, the first counts. */
export interface Platform {
  projects: readonly Project[];
  organizations: readonly Organization[];
  clusters: readonly GeassCluster[];
}

export function named<T extends { name: string }>(all: readonly T[], name?: string): T | undefined {
  return all.find((each) => each.name === name);
}

/** With no name, the first. */
export function clusterOf(all: readonly GeassCluster[], name?: string): GeassCluster | undefined {
  return name ? named(all, name) : all[0];
}

export function placementOf(workload: Workload, platform: Platform): WorkloadPlacement {
  return workload.recorded ?? { ...projectPlacementOf(workload, platform), tags: workload.tags };
}

/**
 * For an app's builds and schedules, and a database's backups, restores and set-up. They keep off
 * the nodes that are reserved for the workload itself, but never leave those its project requires.
 */
export function jobPlacementOf(workload: Workload, platform: Platform): WorkloadPlacement {
  const { region } = placementOf(workload, platform);
  return { ...projectPlacementOf(workload, platform), region };
}

function projectPlacementOf(workload: Workload, platform: Platform): WorkloadPlacement {
  const project = named(platform.projects, workload.project);
  const owner = project ?? workload.shared;
  const organization = named(platform.organizations, owner?.organization);
  const cluster = clusterOf(platform.clusters, project?.cluster);
  return {
    region: owner?.region ?? organization?.region ?? cluster?.defaultRegion,
    tags: [],
    required: [...(project?.requiredTags ?? []), ...(organization?.requiredTags ?? [])],
  };
}

/** Every tag that anyone requires, sorted. */
export function requiredTagsOf({ projects, organizations }: Platform): string[] {
  const tags = [...projects, ...organizations].flatMap(({ requiredTags }) => requiredTags);
  return [...new Set(tags)].toSorted();
}

/** A node needs all of them. */
export function tagsOf({ tags, required }: WorkloadPlacement): string[] {
  return [...new Set([...tags, ...required])].toSorted();
}

export function isPlaced(placement: WorkloadPlacement): boolean {
  return placement.region !== undefined || tagsOf(placement).length > 0;
}

/** The node selector and the tolerations that Geass gives the pods. */
export function needsOf(placement: WorkloadPlacement, requests: Resources): PodNeeds {
  const { region } = placement;
  const keys = tagsOf(placement).map((tag) => TAG_PREFIX + tag);
  return {
    requests,
    nodeSelector: {
      ...(region !== undefined && { [REGION_LABEL]: region }),
      ...Object.fromEntries(keys.map((key) => [key, "true"])),
    },
    affinity: [],
    tolerations: keys.map((key) => ({ key, operator: "Exists", value: "", effect: "NoSchedule" })),
  };
}
