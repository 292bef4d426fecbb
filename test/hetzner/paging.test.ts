import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { expect, it } from "vitest";
import { readAllPages } from "../../src/hetzner/paging.js";
import { failureOf, hetznerInProcess } from "../support/hetzner.js";

function withServers(count, options = {}) {
  const hetzner = hetznerInProcess(options);
  return { ...hetzner, ids: Array.from({ length: count }, () => hetzner.project.addServer().id) };
}

it("reads 120 servers with three requests", async () => {
  const { api, project, ids } = withServers(120);
  expect((await api.listServers()).map(({ id }) => id)).toEqual(ids);
  expect(project.requests()).toHaveLength(3);
});

it("reads ten pages at a time, and none past the last", async () => {
  const { api, project, clock, ids } = withServers(41, { maxPageSize: 2, latencyMs: 100 });
  const startedAt = clock.now();
  expect((await clock.run(api.listServers())).map(({ id }) => id)).toEqual(ids);
  expect(project.requests()).toHaveLength(21);
  expect(clock.now() - startedAt).toBe(300);
});

it("reads the servers again in one round trip, and follows their number", async () => {
  const { api, project, clock, ids } = withServers(120, { latencyMs: 100 });
  await clock.run(api.listServers());
  const startedAt = clock.now();
  expect(await clock.run(api.listServers())).toHaveLength(120);
  expect([clock.now() - startedAt, project.requests().length]).toEqual([100, 6]);
  for (const id of ids.slice(10)) project.remove(id);
  expect(await clock.run(api.listServers())).toHaveLength(10);
  for (let added = 0; added < 50; added++) project.addServer();
  expect(await clock.run(api.listServers())).toHaveLength(60);
});

it("misses no live server when pages that are read together see different moments", async () => {
  // Each step answers one waiting request, or deletes a server.
  const steps = fc.array(fc.tuple(fc.constantFrom("answer", "answer", "delete"), fc.nat()));
  const property = fc.asyncProperty(steps, fc.nat(6), async ([...schedule], expectedPages) => {
    const live = Array.from({ length: 12 }, (_, id) => ({ id }));
    const waiting = [];
    const pageAt = (number) => ({
      items: live.slice(number * 3 - 3, number * 3),
      hasNext: number * 3 < live.length,
      total: live.length,
    });
    const listing = readAllPages(
      (number) => new Promise((resolve) => waiting.push(() => resolve(pageAt(number)))),
      expectedPages,
    );
    while (waiting.length > 0) {
      const [step, pick] = schedule.shift() ?? ["answer", 0];
      if (step === "answer") waiting.splice(pick % waiting.length, 1)[0]();
      else live.splice(pick % 12, 1);
      await setImmediate();
    }
    expect(await listing).toEqual(expect.arrayContaining(live));
  });
  await fc.assert(property, { numRuns: 500 });
});

it("misses no live server, whichever are deleted during the walk", async () => {
  const deletes = fc.array(fc.tuple(fc.nat(11), fc.nat(900)), { maxLength: 8 });
  const property = fc.asyncProperty(deletes, async (schedule) => {
    const { api, project, clock, ids } = withServers(12, { maxPageSize: 3, latencyMs: 100 });
    for (const [index, at] of schedule) clock.after(at, () => project.remove(ids[index]));
    const listed = (await clock.run(api.listServers())).map(({ id }) => id);
    expect(listed).toEqual(expect.arrayContaining(project.servers().map(({ id }) => id)));
    expect(new Set(listed).size).toBe(listed.length);
  });
  await fc.assert(property);
});

it("reads again when a page lacks an entry", async () => {
  const { api, project } = withServers(5);
  project.tearPages();
  expect(await api.listServers()).toHaveLength(5);
  expect(project.requests()).toHaveLength(2);
});

it("returns no list at all when a later page cannot be read", async () => {
  const { api, project, clock } = withServers(60);
  project.failRequests({
    when: ({ query }) => query.get("page") === "2",
    status: 502,
    times: Infinity,
  });
  expect(await failureOf(clock.run(api.listServers()))).toMatchObject({ code: "http_502" });
});

it("gives up on a list that never ends", async () => {
  const endless = readAllPages(async () => ({ items: [], hasNext: true, total: undefined }));
  await expect(endless).rejects.toThrow("past 1000 pages");
});
