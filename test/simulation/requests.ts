// Promises 3 and 4, judged at every request that a provider sends.
import type { Run } from "./run.js";
import { checkEviction } from "./savings.js";
import { isKeptForRebuild } from "./truth.js";

export function requestChecksOf(run: Run) {
  const { world, truth } = run;
  /** A retry is not judged again: nothing can take back a delete that may already have landed. */
  const deletesSent = new Set<number>();

  function podsOn(node) {
    if (truth.isStaleTwin(node)) return [];
    const isOver = ({ metadata }) => !node.ready && metadata.deletionTimestamp;
    return world.pods().filter((pod) => pod.spec.nodeName === node.name && !isOver(pod));
  }

  return {
    hetzner({ method, url, headers }) {
      if (method === "GET") return;
      if (!headers.authorization.endsWith(world.project.token)) return;
      const server = world.project.server(Number(/\/servers\/(\d+)/.exec(url)?.[1]));
      if (!server) return;
      run.require(truth.poolBoughtFor(server), `3: ${method} on ${server.name}, which is not ours`);
      const isFirstDelete = method === "DELETE" && !deletesSent.has(server.id);
      // A restored etcd may show pods on a server that was drained and then powered off.
      const stopsIt = /poweroff|rebuild/.test(url) && server.status !== "off";
      if (!isFirstDelete && !stopsIt) return;
      if (isFirstDelete) deletesSent.add(server.id);
      const { length } = truth.nodesOf(server).flatMap(podsOn);
      run.require(length === 0, `4: ${server.name} is taken from under ${length} pod(s)`);
    },

    kube(method, path) {
      if (method === "GET") return;
      run.require(!/\/pods\/[^/]+$/.test(path), `4: ${method} ${path} is no eviction`);
      const evicted = /\/pods\/([^/]+)\/eviction$/.exec(path)?.[1];
      if (evicted) checkEviction(run, evicted);
      const name = /\/nodes\/([^/?]+)/.exec(path)?.[1];
      run.require(!name?.startsWith("static-"), `3: ${method} on the static node ${name}`);
      const node = method === "DELETE" && name && world.node(name);
      const server = node && !truth.isStaleTwin(node) && truth.serverOf(node);
      const isNeeded = server && !(server.status === "off" && isKeptForRebuild(server));
      run.require(!isNeeded, `3: Node ${name} is deleted while its server exists`);
    },
  };
}
