import { expect, it } from "vitest";
import { MINUTE } from "../../src/units/duration.js";
import { failureOf, hetznerInProcess, serverRequest } from "../support/hetzner.js";

async function withRemaining(remaining, limit = 3600) {
  const seen = [];
  const onCall = (call) => seen.push(call.remaining);
  const hetzner = hetznerInProcess({ latencyMs: 100, client: { onCall } });
  hetzner.project.setRateLimit({ limit, remaining });
  await hetzner.clock.run(hetzner.api.listServers());
  return { ...hetzner, seen };
}

const burst = (api, count) =>
  Array.from({ length: count }, (_, index) =>
    api.createServer(serverRequest({ name: `s${index}` })),
  );

it("holds nothing back while there is plenty", async () => {
  const { api, clock, project } = await withRemaining(3600);
  await clock.run(Promise.all(burst(api, 100)));
  expect(new Set(project.requests("POST /servers").map(({ at }) => at)).size).toBe(1);
});

it.each([3600, 7200])("leaves a fifth of a limit of %i to other clients", async (limit) => {
  const { api, clock, project, seen } = await withRemaining(limit / 5 + 30, limit);
  await clock.run(Promise.all(burst(api, 80)));
  expect(project.servers()).toHaveLength(80);
  expect(Math.min(...seen)).toBeGreaterThanOrEqual(limit / 5 - 1);
});

it("lets a spent reserve grow back while it goes on working", async () => {
  const { api, clock, seen } = await withRemaining(1);
  await clock.run(Promise.all(burst(api, 40)));
  expect(seen).toHaveLength(41);
  expect(seen.at(-1)).toBeGreaterThanOrEqual(39);
});

it("serves a read and a delete ahead of a queue of creates", async () => {
  const { api, clock, project } = await withRemaining(10);
  const { id } = project.addServer();
  const creates = Promise.all(burst(api, 30));
  await clock.run(Promise.all([api.getPricing(), api.deleteServer(id)]));
  expect(project.requests("POST /servers")).toHaveLength(1);
  await clock.run(creates);
});

it("slows to a trickle through five minutes of 429s", async () => {
  const { api, clock, project } = await withRemaining(3600);
  project.failRequests({ code: "rate_limit_exceeded", times: Infinity });
  const calls = Array.from({ length: 20 }, () => failureOf(api.getPricing()));
  await clock.advance(5 * MINUTE);
  await Promise.all(calls);
  const retries = project.requests("GET /pricing").slice(20);
  const gaps = retries.slice(1).map(({ at }, index) => at - retries[index].at);
  expect(Math.min(...gaps)).toBe(2000);
});

it("refuses a call that has queued for two minutes, without sending it", async () => {
  const { api, clock, project } = await withRemaining(10);
  const results = await clock.run(Promise.allSettled(burst(api, 100)));
  const refused = results.filter((result) => result.status === "rejected");
  expect(refused[0].reason).toMatchObject({
    errorClass: "transient",
    code: "budget_spent",
    outcomeUnknown: false,
  });
  expect(project.servers()).toHaveLength(100 - refused.length);
});

it.each([
  [429, { "ratelimit-limit": "10", "retry-after": "1" }, 1000],
  [429, { "ratelimit-limit": "3600", "retry-after": "20" }, 20_000],
  [429, { "retry-after": "86400" }, 60_000],
  [429, { "ratelimit-limit": "10" }, 2000],
  [500, { "ratelimit-limit": "10", "ratelimit-remaining": "0" }, 10_000],
])("pauses once after a single %i with %j, for %i ms", async (status, headers, pauseMs) => {
  let odd = { status, headers, body: { error: { code: "odd" } } };
  async function exchange(request, signal) {
    const answer = odd ?? (await project.exchange(request, signal));
    odd = undefined;
    return answer;
  }
  const { api, clock, project } = hetznerInProcess({ client: { exchange } });
  const start = clock.now();
  await clock.run(api.listServers());
  await clock.run(Promise.all(burst(api, 5)));
  expect(project.requests().map(({ at }) => at - start)).toEqual(Array(6).fill(pauseMs));
});
