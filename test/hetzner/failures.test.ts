import { expect, it } from "vitest";
import { failureOf, hetznerInProcess, serverRequest } from "../support/hetzner.js";

it.each([
  [{ code: "resource_unavailable" }, "out-of-stock", 1, false],
  [{ code: "placement_error" }, "out-of-stock", 1, false],
  [
    { code: "invalid_input", message: "unsupported location for server type" },
    "out-of-stock",
    1,
    false,
  ],
  [{ code: "resource_limit_exceeded" }, "quota", 1, false],
  [{ code: "unauthorized" }, "credentials", 1, false],
  [{ code: "token_readonly" }, "credentials", 1, false],
  [{ code: "forbidden" }, "credentials", 1, false],
  [{ code: "invalid_input" }, "configuration", 1, false],
  [{ code: "protected" }, "configuration", 1, false],
  [{ status: 301 }, "configuration", 1, false],
  [{ code: "no_subnet_available" }, "configuration", 5, false],
  [{ code: "maintenance" }, "transient", 1, false],
  [{ code: "placement_group_member_limit_reached" }, "transient", 1, false],
  [{ code: "conflict" }, "transient", 5, false],
  [{ code: "locked" }, "transient", 5, false],
  [{ code: "rate_limit_exceeded" }, "transient", 5, false],
  [{ code: "unavailable" }, "transient", 5, false],
  [{ code: "server_error" }, "transient", 5, true],
  [{ code: "timeout" }, "transient", 5, true],
  [{ status: 503 }, "transient", 5, true],
] as const)("%j is %s after %i attempts", async (fault, errorClass, attempts, outcomeUnknown) => {
  const { api, project, clock } = hetznerInProcess();
  project.failRequests({ route: "POST /servers", times: Infinity, ...fault });
  const error = await failureOf(clock.run(api.createServer(serverRequest())));
  expect(error).toMatchObject({ errorClass, outcomeUnknown });
  expect(project.requests("POST /servers")).toHaveLength(attempts);
});

it("names the field, the quota and the correlation id", async () => {
  const { api } = hetznerInProcess({ quota: { sharedCores: 1 } });
  const tooLong = await failureOf(
    api.createServer(serverRequest({ userData: "é".repeat(16_385) })),
  );
  expect(tooLong.message).toMatch(/user_data: Length must be .*correlation id [0-9a-f]{16}/);
  const overQuota = await failureOf(api.createServer(serverRequest()));
  expect(overQuota.message).toContain("shared core limit exceeded");
});

it("masks the half of the token that a 429 quotes", async () => {
  const token = "Zq3vLx8Rk1Tn6Wb0Yc5Hd9Jf2Mg7Ps4A".repeat(2);
  const logged = [];
  const write = (...entry) => logged.push(entry);
  const log = { debug: write, info: write, warn: write, error: write };
  const { api, project, clock } = hetznerInProcess({ token, client: { log } });
  project.failRequests({ code: "rate_limit_exceeded", times: Infinity });

  const error = await failureOf(clock.run(api.listServers()));
  expect(error.message).toContain("for token [redacted] reached");
  expect(JSON.stringify(logged)).toContain("[redacted]");
  expect(JSON.stringify(logged)).not.toContain(token.slice(0, 8));
});

it("masks user data that an error quotes, and cuts a long message", async () => {
  const { api, project } = hetznerInProcess();
  const userData = "machine:\n  token: abcdef.0123456789abcdef\n";
  const message = `cannot parse "token: abcdef.0123456789abcdef" ${"x".repeat(100_000)}`;
  project.failRequests({ code: "invalid_input", message });
  const error = await failureOf(api.createServer(serverRequest({ userData })));
  expect(error.message).toContain('cannot parse "[redacted]" x');
  expect(error.message.length).toBeLessThan(1000);
});

it("does not pass the root password on", async () => {
  const { api } = hetznerInProcess();
  expect(Object.keys(await api.createServer(serverRequest()))).toEqual(["server", "actions"]);
});
