import { combineResources, type Resources } from "../model/node.js";
import type { Container, PodSpec } from "./pod-spec.js";
import { resourcesOf } from "./resources.js";

export interface ContainerStatus extends Pick<Container, "name" | "resources"> {
  allocatedResources?: PodSpec["overhead"];
}

export function summedRequests(spec: PodSpec): Resources {
  const containers = [...(spec.containers ?? []), ...(spec.initContainers ?? [])];
  return containers.map(requestsOf).reduce(sum, amountsOf(spec.overhead));
}

export function scheduledRequests(spec: PodSpec, statuses: readonly ContainerStatus[]): Resources {
  // While a pod is resized in place, it holds the larger of the old and the new size.
  const heldBy = (container: Container): Resources => {
    const status = statuses.find(({ name }) => name === container.name);
    if (!status) return requestsOf(container);
    const sizes = [status.resources?.requests, status.allocatedResources].map((it) =>
      amountsOf(it),
    );
    return sizes.reduce((a, b) => combineResources(a, b, Math.max), requestsOf(container));
  };
  let sidecars = amountsOf({});
  let largestStep = sidecars;
  for (const init of spec.initContainers ?? []) {
    const step = sum(sidecars, heldBy(init));
    if (init.restartPolicy === "Always") sidecars = step;
    largestStep = combineResources(largestStep, step, Math.max);
  }
  const running = (spec.containers ?? []).map(heldBy).reduce(sum, sidecars);
  const ofContainers = combineResources(running, largestStep, Math.max);
  // A request for the whole pod replaces the containers'. Its limit counts only if they have none.
  const candidates = [amountsOf(spec.resources?.requests), ofContainers, requestsOf(spec)];
  const requests = candidates.reduce((a, b) =>
    combineResources(a, b, (first, next) => first || next),
  );
  return sum(requests, amountsOf(spec.overhead));
}

/** A limit without a request is also the request. */
function requestsOf(holder: Pick<Container, "resources">): Resources {
  return amountsOf(holder.resources?.requests, holder.resources?.limits);
}

function amountsOf(given: PodSpec["overhead"], fallback?: PodSpec["overhead"]): Resources {
  const text = (name: string): string => String(given?.[name] ?? fallback?.[name] ?? "").trim();
  return resourcesOf(Object.keys({ ...fallback, ...given }), text);
}

function sum(a: Resources, b: Resources): Resources {
  return combineResources(a, b, (x, y) => x + y);
}
