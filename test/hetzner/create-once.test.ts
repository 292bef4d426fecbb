import { expect, it } from "vitest";
import { HetznerError } from "../../src/hetzner/errors.js";
import { failureOf, hetznerInProcess, serverRequest } from "../support/hetzner.js";

const route = "POST /servers";

it.each([
  ["a reset connection", (project) => project.loseReplies({ route })],
  ["silence", (project) => project.loseReplies({ route, hang: true })],
  ["a 500", (project) => project.failRequests({ route, code: "server_error", takesEffect: true })],
  ["a bare 502", (project) => project.failRequests({ route, status: 502, takesEffect: true })],
  ["an empty 201", (project) => project.failRequests({ route, status: 201, takesEffect: true })],
])("finds its server after %s, without a second create", async (_, breakIt) => {
  const { api, project, clock } = hetznerInProcess();
  breakIt(project);
  const { server, actions } = await clock.run(api.createServer(serverRequest()));
  expect(project.servers().map(({ id }) => id)).toEqual([server.id]);
  expect(actions.map(({ command }) => command)).toEqual(["create_server", "start_server"]);
  expect(project.requests(route)).toHaveLength(1);
});

it("sends the create again when the first one made nothing", async () => {
  const { api, project, clock } = hetznerInProcess();
  project.failRequests({ route, code: "bad_gateway" });
  await clock.run(api.createServer(serverRequest()));
  expect(project.requests(route).map(({ status }) => status)).toEqual([502, 201]);
});

it("ends with one server when the first create lands after the second", async () => {
  const { api, project, clock } = hetznerInProcess();
  project.delayEffects({ route, delayMs: 20_000 });
  const { server } = await clock.run(api.createServer(serverRequest()));
  await clock.advance(60_000);
  expect(project.servers().map(({ id }) => id)).toEqual([server.id]);
});

it("waits for a lagging list to show who holds the name", async () => {
  const { api, project, clock } = hetznerInProcess({ listLagMs: 5000 });
  project.loseReplies({ route });
  const { server } = await clock.run(api.createServer(serverRequest()));
  expect(project.servers().map(({ id }) => id)).toEqual([server.id]);
  expect(project.requests(route).map(({ status }) => status)).toContain(409);
});

it("leaves a stranger's server of the same name alone", async () => {
  const { api, project } = hetznerInProcess();
  project.addServer({ name: "prod-pool-a1", labels: { owner: "them" } });
  expect(await failureOf(api.createServer(serverRequest()))).toMatchObject({
    errorClass: "configuration",
    code: "uniqueness_error",
    outcomeUnknown: false,
  });
});

it("keeps an unknown outcome when a later attempt is clearly refused", async () => {
  const { api, project, clock } = hetznerInProcess();
  project.failRequests({ route, code: "timeout" });
  project.setStock("cx23", "fsn1", 0);
  expect(await failureOf(clock.run(api.createServer(serverRequest())))).toMatchObject({
    errorClass: "out-of-stock",
    outcomeUnknown: true,
  });
});

it("gives up with an unknown outcome when the search fails too", async () => {
  const { api, project, clock } = hetznerInProcess();
  project.loseReplies({ route });
  project.failRequests({ route: "GET /servers", code: "unavailable", times: Infinity });
  const error = await failureOf(clock.run(api.createServer(serverRequest())));
  expect(error).toMatchObject({ code: "unavailable", outcomeUnknown: true });
  expect(project.requests()).toHaveLength(5);
});

it("ends with what beforeAttempt throws, even if that looks transient", async () => {
  const { api, project } = hetznerInProcess();
  const veto = new HetznerError("no room", { errorClass: "transient", code: "conflict" });
  const beforeAttempt = () => {
    throw veto;
  };
  expect(await failureOf(api.createServer(serverRequest(), { beforeAttempt }))).toBe(veto);
  expect(project.requests()).toEqual([]);
});

it("asks beforeAttempt again before a repeat, and reports the unclear attempt", async () => {
  const { api, project, clock } = hetznerInProcess();
  project.failRequests({ route, code: "timeout" });
  const beforeAttempt = () => {
    if (project.requests(route).length > 0) throw new Error("the ceiling was lowered");
  };
  const error = await failureOf(clock.run(api.createServer(serverRequest(), { beforeAttempt })));
  expect(error).toBeInstanceOf(HetznerError);
  expect(error).toMatchObject({ message: "the ceiling was lowered", outcomeUnknown: true });
  expect(project.requests(route)).toHaveLength(1);
});

it("makes one placement group, key and snapshot each when their replies are lost", async () => {
  const { api, project, clock } = hetznerInProcess();
  const labels = { owner: "us" };
  const { id } = project.addServer();
  project.loseReplies({ when: (request) => request.route.startsWith("POST"), times: Infinity });

  const group = await clock.run(api.createPlacementGroup("racks", labels));
  const key = await clock.run(
    api.createSshKey({ name: "key", publicKey: "ssh-ed25519 A", labels }),
  );
  const { image, action } = await clock.run(
    api.createSnapshot(id, { description: "Talos", labels }),
  );

  expect(project.placementGroups()).toMatchObject([{ id: group.id }]);
  expect(project.sshKeys()).toMatchObject([{ id: key.id }]);
  expect(project.snapshots()).toMatchObject([{ id: image.id }]);
  expect(action.command).toBe("create_image");
});

it("returns the placement group that an earlier call made", async () => {
  const { api } = hetznerInProcess();
  const first = await api.createPlacementGroup("racks", { owner: "us" });
  expect(await api.createPlacementGroup("racks", { owner: "us" })).toEqual(first);
});
