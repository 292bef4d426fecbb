import { setMaxListeners } from "node:events";
import type { z } from "zod";
import { SECOND } from "../units/duration.js";
import { ActionPoller } from "./action-poller.js";
import type { HetznerApi } from "./api.js";
import { httpExchange } from "./exchange.js";
import { errorOfAction, hasCode, transientError } from "./failures.js";
import { readAllPages, type Page } from "./paging.js";
import type { Action, Labelled, Server } from "./resources.js";
import { createOnce, withRetries } from "./retry.js";
import { createTransport, type Call, type Send, type TransportOptions } from "./transport.js";
import { pages, replies, serverBody } from "./wire.js";

type Defaulted = "signal" | "exchange" | "requestTimeoutMs";

export type HetznerClientOptions = Omit<TransportOptions, Defaulted> &
  Partial<Pick<TransportOptions, Defaulted>> & { random?: () => number };

type Query = [name: string, value: string][];

const PAGE_SIZE = 50;

export function createHetznerClient(options: HetznerClientOptions): HetznerApi {
  const { clock, log, random = Math.random } = options;
  const scope = { clock, log, random, signal: stopSignalFor(options.signal) };
  let known = { token: "", revision: 0 };
  function current(): typeof known {
    const token = options.token();
    if (token !== known.token) known = { token, revision: known.revision + 1 };
    return known;
  }
  // `send` makes one attempt, for the poller and createOnce, which repeat in their own ways.
  const { send, ...observations } = createTransport({
    ...options,
    token: () => current().token,
    signal: scope.signal,
    exchange: options.exchange ?? httpExchange,
    requestTimeoutMs: options.requestTimeoutMs ?? 30 * SECOND,
  });
  const call: Send = (request) => withRetries(scope, () => send(request));

  const poller = new ActionPoller(scope, async (ids) => {
    const query = new URLSearchParams(ids.map((id): Query[number] => ["id", String(id)]));
    return (await send({ method: "GET", path: "/actions", query, reply: pages.actions })).items;
  });

  /** The error of a create's or a rebuild's action may quote it. */
  const userDataOf = new WeakMap<Action, string | undefined>();

  const act = (id: number, name: string, body?: object): Promise<Action> =>
    call(post(`/servers/${id}/actions/${name}`, body, replies.action));

  async function remove(path: string, more?: Partial<Call<unknown>>): Promise<void> {
    await unless(
      "not_found",
      call<unknown>({ method: "DELETE", path, reply: replies.none, ...more }),
    );
  }

  let serverCount = 0;
  /** A start and a purchase wait for this list, so it expects as many servers as last time. */
  async function listServers(): Promise<Server[]> {
    const readPage = pageReader(call, "/servers", pages.servers);
    const servers = await readAllPages(readPage, Math.ceil(serverCount / PAGE_SIZE));
    serverCount = servers.length;
    return servers;
  }

  return {
    tokenRevision: () => current().revision,
    ...observations,
    listServers,
    getServer: (id) =>
      unless("not_found", call({ method: "GET", path: `/servers/${id}`, reply: replies.server })),
    findServer: (name) => find(call, "/servers", pages.servers, name),
    async createServer(request, { beforeAttempt } = {}) {
      const created = await createOnce(scope, {
        labels: request.labels,
        beforeAttempt,
        create: (beforeSend) =>
          send({
            ...post("/servers", serverBody(request), replies.newServer),
            secret: request.userData,
            beforeSend,
          }),
        find: () => find(send, "/servers", pages.servers, request.name),
        adopt: async (server) => ({ server, actions: await actionsOf(send, server.id) }),
      });
      for (const action of created.actions) userDataOf.set(action, request.userData);
      return created;
    },
    deleteServer: (id, { reread, beforeAttempt: beforeSend } = {}) =>
      remove(`/servers/${id}`, { reply: replies.action, reread, beforeSend }),
    async relabelServer(id, labels) {
      await call({
        method: "PUT",
        path: `/servers/${id}`,
        body: { labels },
        reply: replies.server,
      });
    },
    attachToNetwork: (id, network, ipRange) =>
      unless(
        "server_already_attached",
        act(id, "attach_to_network", { network, ip_range: ipRange }),
      ),
    powerOn: (id) => act(id, "poweron"),
    powerOff: (id, { reread, beforeAttempt: beforeSend } = {}) =>
      call({
        ...post(`/servers/${id}/actions/poweroff`, undefined, replies.action),
        reread,
        beforeSend,
      }),
    async rebuildServer(id, imageId, userData) {
      const body = { image: String(imageId), user_data: userData };
      const action = await send({
        ...post(`/servers/${id}/actions/rebuild`, body, replies.action),
        secret: userData,
      });
      userDataOf.set(action, userData);
      return action;
    },
    enableRescue: (id, key) => act(id, "enable_rescue", { type: "linux64", ssh_keys: [key] }),
    listServerActions: (id) => actionsOf(call, id),
    waitForActions: (actions, signal) =>
      poller.wait(actions, signal, (failed) =>
        errorOfAction(failed, [
          options.token(),
          ...actions.flatMap((it) => userDataOf.get(it) ?? []),
        ]),
      ),

    listServerTypes: () => list(call, "/server_types", pages.serverTypes),
    getPricing: () => call({ method: "GET", path: "/pricing", reply: replies.pricing }),
    async listImages(types) {
      if (types.length === 0) return [];
      const query: Query = types.map((type) => ["type", type]);
      return list(call, "/images", pages.images, [...query, ["include_deprecated", "true"]]);
    },
    createSnapshot: (serverId, { description, labels }) =>
      createOnce(scope, {
        labels,
        create() {
          const body = { type: "snapshot", description, labels };
          return send(post(`/servers/${serverId}/actions/create_image`, body, replies.newImage));
        },
        // A snapshot has no name, so it is known by where it came from.
        find: async () =>
          (await list(send, "/images", pages.images, [["type", "snapshot"]])).findLast(
            (image) => image.sourceServerId === serverId && image.description === description,
          ),
        async adopt(image) {
          const actions = await actionsOf(send, serverId);
          const action = actions.findLast(({ command }) => command === "create_image");
          if (action) return { image, action };
          throw transientError("bad_response", `Hetzner lists no action for snapshot ${image.id}`);
        },
      }),
    deleteImage: (id) => remove(`/images/${id}`),
    listNetworks: () => list(call, "/networks", pages.networks),
    listFirewalls: () => list(call, "/firewalls", pages.firewalls),
    listSshKeys: () => list(call, "/ssh_keys", pages.sshKeys),
    createSshKey: ({ name, publicKey, labels }) =>
      createOnce(scope, {
        labels,
        create: () =>
          send(post("/ssh_keys", { name, public_key: publicKey, labels }, replies.sshKey)),
        find: () => find(send, "/ssh_keys", pages.sshKeys, name),
        adopt: (key) => key,
      }),
    deleteSshKey: (id) => remove(`/ssh_keys/${id}`),
    listPlacementGroups: () => list(call, "/placement_groups", pages.placementGroups),
    createPlacementGroup: (name, labels) =>
      createOnce(scope, {
        labels,
        create: () =>
          send(post("/placement_groups", { name, type: "spread", labels }, replies.placementGroup)),
        find: () => find(send, "/placement_groups", pages.placementGroups, name),
        adopt: (group) => group,
      }),
    deletePlacementGroup: (id) => remove(`/placement_groups/${id}`),
  };
}

/** Follows the caller's signal with a HetznerError as its reason, and takes any number of calls. */
function stopSignalFor(signal: AbortSignal | undefined): AbortSignal {
  const stopped = new AbortController();
  const stop = (): void => stopped.abort(transientError("stopped", "the process is stopping"));
  setMaxListeners(0, stopped.signal);
  if (signal?.aborted) stop();
  signal?.addEventListener("abort", stop, { once: true });
  return stopped.signal;
}

function post<T>(path: string, body: object | undefined, reply: z.ZodType<T>): Call<T> {
  return { method: "POST", path, body, reply };
}

function list<T extends { id: number }>(
  send: Send,
  path: string,
  reply: z.ZodType<Page<T>>,
  filters?: Query,
): Promise<T[]> {
  return readAllPages(pageReader(send, path, reply, filters));
}

function pageReader<T>(send: Send, path: string, reply: z.ZodType<Page<T>>, filters: Query = []) {
  // The server types are the one list that takes no `sort`, by the OpenAPI document of July 2026.
  const order = path === "/server_types" ? {} : { sort: "id:asc" };
  return (page: number): Promise<Page<T>> => {
    const paging = Object.entries({ ...order, per_page: String(PAGE_SIZE), page: String(page) });
    return send({
      method: "GET",
      path,
      query: new URLSearchParams([...filters, ...paging]),
      reply,
    });
  };
}

async function find<T extends Labelled>(
  send: Send,
  path: string,
  reply: z.ZodType<Page<T>>,
  name: string,
): Promise<T | undefined> {
  return (await list(send, path, reply, [["name", name]])).find((item) => item.name === name);
}

function actionsOf(send: Send, serverId: number): Promise<Action[]> {
  return list(send, `/servers/${serverId}/actions`, pages.actions);
}

/** For the one refusal that means there is nothing to do. */
async function unless<T>(code: string, work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (hasCode(error, code)) return undefined;
    throw error;
  }
}
