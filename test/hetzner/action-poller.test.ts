import { expect, it } from "vitest";
import { MINUTE } from "../../src/units/duration.js";
import { failureOf, hetznerInProcess, serverRequest } from "../support/hetzner.js";

const never = new AbortController().signal;
const route = "GET /actions";

async function create(api, request = {}, signal = never) {
  const { actions } = await api.createServer(serverRequest(request));
  await api.waitForActions(actions, signal);
}

it.each([
  ["plain servers", () => ({})],
  [
    "servers with a network and a firewall",
    (project) => ({
      networkIds: [project.addNetwork("n").id],
      firewallIds: [project.addFirewall("f").id],
    }),
  ],
])("follows a burst of 40 %s with at most 10 polls", async (_, extras) => {
  const { api, project, clock } = hetznerInProcess({ bootMs: 30_000, latencyMs: 200 });
  const [request, start] = [extras(project), clock.now()];
  await clock.run(
    Promise.all(Array.from({ length: 40 }, (_, n) => create(api, { ...request, name: `s${n}` }))),
  );

  expect(project.servers().filter(({ status }) => status === "running")).toHaveLength(40);
  expect(project.requests(route).length).toBeLessThanOrEqual(10);
  expect(Math.max(...project.requests(route).map(({ query }) => query.size))).toBe(25);
  expect(clock.now() - start).toBeLessThan(41_000);
});

it("slows from 3 s to 10 s, outlasts a slow boot, and then stops", async () => {
  const { api, project, clock } = hetznerInProcess({ bootMs: 8 * MINUTE });
  await clock.run(create(api));
  const times = project.requests().map(({ at }) => at);
  const gaps = times.slice(1).map((at, index) => at - times[index]);
  expect([gaps[0], Math.max(...gaps), gaps.at(-1)]).toEqual([3000, 10_000, 10_000]);

  await clock.advance(10 * MINUTE);
  expect(project.requests()).toHaveLength(times.length);
});

it("gives a newcomer its turn behind actions that never end", async () => {
  const { api, project, clock } = hetznerInProcess();
  project.stallActions({ command: "create_server", times: 30 });
  const stuck = Array.from({ length: 30 }, (_, n) => create(api, { name: `stuck${n}` }));
  const first = Promise.race([...stuck, create(api).then(() => "newcomer")]);
  expect(await clock.run(first)).toBe("newcomer");
});

it("outlasts an outage", async () => {
  const { api, project, clock } = hetznerInProcess();
  project.failRequests({ route, code: "rate_limit_exceeded", times: 15 });
  project.loseReplies({ route, hang: true, times: 2 });
  project.failRequests({ route, code: "unauthorized", times: 2 });
  await clock.run(create(api));
  expect(project.requests(route)).toHaveLength(20);
});

it("fails only the wait whose action failed, and classes its error", async () => {
  const { api, project, clock } = hetznerInProcess();
  project.failActions({
    command: "start_server",
    error: { code: "resource_unavailable", message: "" },
  });
  const [error] = await clock.run(
    Promise.all([failureOf(create(api)), create(api, { name: "other" })]),
  );
  expect(error).toMatchObject({
    errorClass: "out-of-stock",
    message: expect.stringContaining("start_server"),
  });
});

it("needs no poll for actions that have ended", async () => {
  const { api, project } = hetznerInProcess();
  const action = { id: 1, command: "start_server", error: undefined };
  await api.waitForActions([{ ...action, status: "success" }], never);
  const error = await failureOf(api.waitForActions([{ ...action, status: "error" }], never));
  expect(error.code).toBe("action_failed");
  expect(project.requests()).toEqual([]);
});

it("ends one wait at its signal, and leaves another on the same action", async () => {
  const { api, clock } = hetznerInProcess();
  const { actions } = await api.createServer(serverRequest());
  const impatient = new AbortController();
  const aborted = failureOf(api.waitForActions(actions, impatient.signal));
  const patient = api.waitForActions(actions, never);
  impatient.abort("enough");
  expect(await aborted).toBe("enough");
  await expect(clock.run(patient)).resolves.toBeUndefined();
});
