import { expect, it } from "vitest";
import { VirtualClock } from "../support/virtual-clock.js";
import { failureOf, hetznerInProcess, hetznerOverHttp, serverRequest } from "../support/hetzner.js";

it("waits longer before each retry, with jitter", async () => {
  async function gaps(random) {
    const { api, project, clock } = hetznerInProcess({ client: { random: () => random } });
    project.failRequests({ code: "server_error", times: 4 });
    await clock.run(api.listServers());
    return project
      .requests()
      .flatMap(({ at }, index, all) => (index ? at - all[index - 1].at : []));
  }
  expect(await gaps(0)).toEqual([500, 1000, 2000, 4000]);
  expect(await gaps(1)).toEqual([1500, 3000, 6000, 12_000]);
});

it("gives each attempt a deadline, and reports every call", async () => {
  const calls = [];
  const client = { requestTimeoutMs: 7000, onCall: (call) => calls.push(call) };
  const { api, project, clock } = hetznerInProcess({ latencyMs: 200, client });
  const { id } = project.addServer();
  project.loseReplies({ hang: true });
  await clock.run(api.getServer(id));
  expect(calls).toEqual([
    { method: "GET", route: "/servers/{id}", status: 0, durationMs: 7000 },
    { method: "GET", route: "/servers/{id}", status: 200, durationMs: 200, remaining: 3599 },
  ]);
});

it("asks before each attempt of a write whether it may still write, and reads regardless", async () => {
  const asked = [];
  const mayWrite = (durationMs) => asked.push(durationMs) === 1;
  const { api, project, clock } = hetznerInProcess({ client: { mayWrite } });
  const { id } = project.addServer();
  project.failRequests({ code: "locked" });

  const error = await failureOf(clock.run(api.deleteServer(id)));
  expect(error).toMatchObject({
    errorClass: "transient",
    code: "not_leader",
    outcomeUnknown: false,
  });
  expect(await api.listServers()).toHaveLength(1);
  expect(asked).toEqual([30_000, 30_000]);
});

it("sends no write whose right to write ran out while it waited for the budget", async () => {
  let leader = true;
  const { api, project, clock } = hetznerInProcess({ client: { mayWrite: () => leader } });
  project.setRateLimit({ remaining: 100 });
  await api.listServers();
  const create = failureOf(api.createServer(serverRequest()));
  await clock.advance(100);
  leader = false;
  expect(await clock.run(create)).toMatchObject({ code: "not_leader" });
  expect(project.servers()).toEqual([]);
});

it("ends every call and sends nothing more once it is stopped", async () => {
  const stop = new AbortController();
  const { api, project, clock } = hetznerInProcess({ client: { signal: stop.signal } });
  const { actions } = await api.createServer(serverRequest({ name: "first" }));
  project.loseReplies({ route: "POST /servers", hang: true });
  project.failRequests({ route: "GET /servers", code: "rate_limit_exceeded" });
  const polling = failureOf(api.waitForActions(actions, new AbortController().signal));
  const inFlight = failureOf(api.createServer(serverRequest()));
  const backingOff = failureOf(api.listServers());
  await clock.advance(10);
  const queued = failureOf(api.getPricing());
  await clock.advance(10);
  const sent = project.requests().length;

  stop.abort();
  const errors = await Promise.all([
    polling,
    inFlight,
    backingOff,
    queued,
    failureOf(api.listNetworks()),
  ]);
  await clock.advance(600_000);

  expect(errors.map(({ code }) => code)).toEqual(Array(5).fill("stopped"));
  expect(errors.map(({ outcomeUnknown }) => outcomeUnknown)).toEqual([
    false,
    true,
    false,
    false,
    false,
  ]);
  expect(project.requests()).toHaveLength(sent);
});

it("uses a rotated token from the next request on", async () => {
  let token = "old";
  const { api } = hetznerInProcess({ token: "new", client: { token: () => token } });
  expect(await failureOf(api.listServers())).toMatchObject({ errorClass: "credentials" });
  token = "new";
  expect(await api.listServers()).toEqual([]);
});

it.each([hetznerInProcess, hetznerOverHttp])(
  "tells how far Hetzner's clock is from ours (%#)",
  async (start) => {
    const ours = new VirtualClock();
    const theirs = new VirtualClock();
    const { api } = await start({ clock: theirs, client: { clock: ours } });
    expect(api.clockOffsetMs()).toBeUndefined();

    await ours.advance(1_200_000);
    await api.listServers();
    expect(api.clockOffsetMs()).toBe(-1_200_000);

    await theirs.advance(1_500_000);
    await api.getServer(404);
    expect(api.clockOffsetMs()).toBe(300_000);
  },
);
