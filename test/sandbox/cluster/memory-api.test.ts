import { describe, expect, it } from "vitest";
import { MemoryApi } from "../../../src/sandbox/cluster/memory-api.js";
import { VirtualClock } from "../../support/virtual-clock.js";
import { HOUR } from "../../../src/units/duration.js";
import { create, node } from "../../support/cluster.js";

describe("the in-memory API server", () => {
  it("keeps custom resources apart by namespace, and hands out copies", async () => {
    const api = new MemoryApi({ clock: new VirtualClock() });
    const widgets = (namespace) => `/apis/example.test/v1/namespaces/${namespace}/widgets`;
    for (const namespace of ["a", "b"]) {
      const made = await api.request("POST", widgets(namespace), {
        metadata: { name: "w" },
        spec: {},
      });
      made.spec.edited = true;
    }
    await api.request("PATCH", `${widgets("b")}/w`, { spec: { size: 2 } });
    const specs = async (path) => (await api.request("GET", path)).items.map(({ spec }) => spec);
    expect(await specs("/apis/example.test/v1/widgets")).toEqual([{}, { size: 2 }]);
    expect(await specs(widgets("a"))).toEqual([{}]);
  });

  it("lets a hook kill a client between its write and the reply", async () => {
    const clock = new VirtualClock();
    const api = new MemoryApi({ clock });
    const client = api.client();
    api.onWrite(({ after }) => after.metadata.name === "a" && client.setFault("dead"));
    const replies = [];
    for (const name of ["a", "b"]) {
      void create(client, node(name)).finally(() => replies.push(name));
      await clock.advance(HOUR);
    }
    expect(api.objects("nodes").map(({ metadata }) => metadata.name)).toEqual(["a"]);
    expect(replies).toEqual([]);
  });

  it("carries out a write whose reply is lost, and none while unreachable", async () => {
    const api = new MemoryApi({ clock: new VirtualClock() });
    const client = api.client();
    for (const fault of ["lost-replies", "unreachable"]) {
      client.setFault(fault);
      await expect(create(client, node(fault))).rejects.toMatchObject({ status: 0 });
    }
    expect(api.objects("nodes").map(({ metadata }) => metadata.name)).toEqual(["lost-replies"]);
  });
});
