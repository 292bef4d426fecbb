import { describe, expect, it } from "vitest";
import { SandboxProject } from "../../src/sandbox/hetzner/project.js";
import { HOUR, MINUTE, SECOND } from "../../src/units/duration.js";
import { pool, startWorld } from "../support/world.js";

describe("a rotated token", () => {
  /** The token "elsewhere" reaches a second project. */
  async function worldWithTwoProjects(options = {}) {
    const world = await startWorld({ pools: [pool({ min: 2, max: 3 })] }, options);
    await world.pass(3 * MINUTE);
    const other = new SandboxProject({ clock: world.clock, token: "elsewhere" });
    const { exchange } = world.project;
    world.project.exchange = (request, signal) =>
      (request.headers.authorization.endsWith(other.token) ? other.exchange : exchange)(
        request,
        signal,
      );
    return { world, other };
  }

  it.each([3, 0])("of another project stops everything, with %i static nodes", async (count) => {
    const { world, other } = await worldWithTwoProjects({ staticNodes: count });
    const [before, { token }] = [world.provider.instances("workers"), world.project];
    world.project.token = other.token;
    world.provider.increaseSize("workers", 1);
    await world.pass(20 * MINUTE);
    expect(world.provider.instances("workers").slice(0, 2)).toEqual(before);
    expect(world.poolNodes()).toHaveLength(2);
    expect(other.requests("POST /servers")).toEqual([]);
    expect(world.events("Standstill")[0]).toMatch(/token shows none.*cluster's own project/);

    world.project.token = token;
    await world.pass(30 * SECOND);
    expect(world.provider.group("workers").room.limit).toBe("max");
  });

  it("of the same project changes nothing", async () => {
    const { world } = await worldWithTwoProjects();
    world.project.token = "renewed";
    await world.grow("workers", 1);
    expect([world.servers().length, world.events("Standstill")]).toEqual([3, []]);
  });
});

it("counts a server again that has survived its delete, and deletes it once more", async () => {
  const world = await startWorld({ pools: [pool({ max: 2 })] });
  await world.grow("workers", 2);
  await world.pass(2 * HOUR);
  const { exchange } = world.project;
  world.project.exchange = async (request, signal) => {
    if (request.method !== "DELETE") return exchange(request, signal);
    world.project.exchange = exchange;
    const action = { id: 1, command: "delete_server", status: "running", error: null };
    return { status: 200, headers: {}, body: { action } };
  };
  world.provider.deleteNodes("workers", [world.poolNodes()[0]]);
  await world.until(() => world.provider.instances("workers").length === 1);
  await world.until(() => world.provider.instances("workers").length === 2, 3 * MINUTE);
  await world.until(() => world.servers().length === 1, 20 * MINUTE);
  expect(world.events("DeleteFailed")).toEqual([expect.stringContaining("still exists")]);
  expect(world.fleet.billing.byPool.get("workers").hours).toBe(6);
});
