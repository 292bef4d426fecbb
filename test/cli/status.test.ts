import { describe, expect, it } from "vitest";
import { busyWorld, serve, statusIn } from "../monitoring/scene.js";
import { callCommand } from "../support/command.js";
import { runCommand } from "../support/processes.js";
import { pool, startWorld } from "../support/world.js";

const status = (...args) => callCommand(["status", ...args]);

describe("status", () => {
  it("prints the cost, ceilings, pools, servers and rollout, and what is in the way", async () => {
    const busy = statusIn(await busyWorld());
    busy.decisions[0].message = "plain\u001b[2J\ntext";
    const url = await serve(() => busy);
    const [text, json] = await Promise.all([
      status("--url", url.replace("http://", "")),
      status("--url", `${url}/status`, "--output", "json"),
    ]);
    expect([json.status, JSON.parse(json.stdout)]).toEqual([0, busy]);
    expect([text.status, text.stderr]).toEqual([0, ""]);
    for (const line of [
      /^Run rate: +155.93 EUR a month, 0.2498 an hour$/m,
      /^Rollout: +running, 2 servers to go$/m,
      /limits the run rate.*\severy\sstarted\shour/s,
      /^maxMonthlyCost +155.93 of 190.00 EUR +database$/m,
      /^batch +0 +4 +1 ready +29.99 +8 +0.38$/m,
      /^general +cx43 +fsn1 +16.49 +sold out +2 +0 +stock$/m,
      /^prod-database-\w+ +ccx13 +nbg1 +ready +\S+ +v1.34.3 +3h$/m,
      /^prod-general-\w+ +replacing +Kubernetes v1.34.3 is to become v1.35.2/m,
      /^CeilingReached +\w+ +database cannot grow: limits.maxMonthlyCost/m,
      /plain \[2J text$/m,
    ]) {
      expect(text.stdout).toMatch(line);
    }
  });

  it("says that the cluster-autoscaler is silent, as does the page, and exits 1", async () => {
    const world = await startWorld({ pools: [pool()] });
    const url = await serve(() => statusIn(world));
    world.provider.refresh();
    await world.pass(180_000);
    const fault = "The cluster-autoscaler has not called for 3m, so Pending pods get no servers.";
    expect(await status("--url", url)).toMatchObject({
      status: 1,
      stdout: expect.stringContaining(fault),
    });
    expect(await (await fetch(url)).text()).toContain(fault);
    world.provider.refresh();
    expect(await (await fetch(url)).text()).toMatch(/^(?![^]*not called)[^]*last called 0s ago/);
  });

  it("says why the process does not lead, and exits 1", async () => {
    const world = await startWorld({ pools: [pool()] });
    world.spawn();
    expect(await runCommand(["status", "--url", await serve(() => statusIn(world))])).toMatchObject(
      {
        status: 1,
        stdout: expect.stringMatching(
          /^This process does not lead: it is waiting for the Lease.*\.\n$/,
        ),
      },
    );
  });

  it("says what went wrong, and how to reach the pod", async () => {
    const other = await serve(() => ({ something: "else" }));
    const results = await Promise.all(
      ["127.0.0.1:2", other, `${other}/elsewhere`, "ftp://127.0.0.1"].map((url) =>
        status("--url", url),
      ),
    );
    const failed = (pattern) => ({ status: 1, stdout: "", stderr: expect.stringMatching(pattern) });
    expect(results).toMatchObject([
      failed(/127.0.0.1:2\/status: .*ECONNREFUSED.*port-forward deploy\/hetzner-autoscaler 8087/s),
      failed(/is no hetzner-autoscaler/),
      failed(/HTTP 404/),
      { status: 2, stderr: expect.stringContaining("plain http or https URL") },
    ]);
  });
});
