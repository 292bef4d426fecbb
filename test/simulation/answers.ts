// Promises 6 and 8, judged from what CA is told.
import { placeholderOf } from "../../src/model/ids.js";
import type { Run } from "./run.js";

/** What CA reads is there at once, and its three views of the fleet agree. */
export function checkAnswers(run: Run, provider) {
  const { world, truth, require } = run;
  const requestsBefore = run.requestsSent;
  const groupOfId = new Map();
  for (const group of provider.groups()) {
    const { id, minSize, maxSize, targetSize } = group;
    const instances = provider.instances(id);
    const staying = instances.filter(({ state }) => state !== "deleting").length;
    const addsUp = minSize <= maxSize && targetSize <= maxSize && targetSize === staying;
    require(addsUp, `6: ${id} reads ${[minSize, targetSize, maxSize, staying].join("/")}`);
    for (const instance of instances) {
      require(!groupOfId.has(instance.id), `6: ${instance.id} is listed twice`);
      groupOfId.set(instance.id, id);
    }
    if (group.room.count === 0) checkReason(run, group, group.room.reason);
  }
  for (const node of world.allNodes()) {
    const named = provider.groupOf(node)?.id;
    // While neither API has answered, the instance still has its placeholder for an id.
    const listed = groupOfId.get(node.providerID) ?? groupOfId.get(placeholderOf(node.name));
    require(named === listed || !node.providerID, `6: ${node.name} is in ${named} and ${listed}`);
    const server = named && truth.serverOf(node);
    require(!server || truth.poolBoughtFor(server), `3: ${node.name} is shown as in ${named}`);
  }
  require(run.requestsSent === requestsBefore, "6: an answer took a request");
}

/** Within the room that CA was shown it has to work; beyond it, the refusal has to say why. */
export function increase(run: Run, provider, groupId: string, delta: number) {
  const group = provider.group(groupId);
  const room = group.maxSize - group.targetSize;
  try {
    provider.increaseSize(groupId, delta);
    run.require(delta <= room, `1: ${groupId} grew by ${delta} with room for ${room}`);
  } catch ({ message }) {
    run.require(delta > room, `6: ${groupId} refused ${delta} with room for ${room}`);
    const opening = `${groupId} has room for ${room} more, not ${delta}: `;
    run.require(message.startsWith(opening), `8: ${message}`);
    checkReason(run, group, message.slice(opening.length));
  }
}

/** The group's room has to be short for a cause that is true of this very group, and named. */
function checkReason(run: Run, group, reason: string) {
  const { limit } = group.room;
  const { config } = run.world;
  const pool = config.pools.find(({ name }) => name === group.pool);
  const pattern = REASONS[limit]?.({ ...group, pool, config, run });
  const isNamed = pattern && new RegExp(pattern).test(reason);
  run.require(isNamed, `8: ${group.id} is held by ${limit}, because "${reason}"`);
}

const ceiling =
  (name: string, figureOf) =>
  ({ config: { limits } }) =>
    `limits.${name} is ${figureOf(limits)}[,.].* in use.*; raise it`;

/** By limit: what the reason has to say, or false if that limit cannot be in this group's way. */
const REASONS = {
  max: ({ pool }) =>
    `${pool.schedules ? "(its max|schedules give it now) is \\d" : `its max is ${pool.max}`}, with \\d+ in use; raise it`,
  maxNodesTotal: ceiling("maxNodesTotal", (it) => it.maxNodesTotal),
  serverLimit: ceiling("serverLimit", (it) => it.serverLimit),
  maxMonthlyCost: ceiling("maxMonthlyCost", (it) => Number(it.maxMonthlyCost) / 1e10),
  maxCores: ceiling("maxCores", (it) => it.maxCores),
  maxMemory: ceiling("maxMemory", (it) => `${it.maxMemoryBytes / 2 ** 30}Gi`),
  maxDisk: ceiling("maxDisk", (it) => `${it.maxDiskBytes / 2 ** 30}Gi`),
  budget: ({ config: { budget } }) =>
    budget && `budget.monthly is ${Number(budget.monthly) / 1e10}.* spent.*; raise it`,
  enabled: ({ config }) => !config.enabled && "enabled: false",
  stock: ({ serverType, location, run }) =>
    run.had.has(`no ${serverType} in ${location}`) && `${serverType} is sold out in ${location}`,
  removed: ({ serverType, location, pool }) =>
    !pool?.offerings.some((it) => it.serverType === serverType && it.location === location) &&
    `no longer lists ${serverType} in ${location}`,
  backoff: () => "failed to join \\d+ times.* paused until .*; a change to its settings ends",
  // A new version's snapshot is unknown until the catalog has been read again.
  settings: ({ pool }) =>
    pool.name === "broken" ? "cx34" : `no amd64 image .* Talos ${pool.talos.version}.*: create`,
  hetzner: () => "Hetzner",
  kubernetes: () => "Nodes",
};
