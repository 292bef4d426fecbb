import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { podOf } from "../../src/kubernetes/pods.js";
import { podNeedsOf } from "../support/pod-specs.js";

const asks = (cpu, more = {}) => ({ resources: { requests: { cpu } }, ...more });
const sidecar = (cpu) => asks(cpu, { restartPolicy: "Always" });

describe("a pod spec", () => {
  it.each([
    ["nothing", { containers: [{ resources: null }], tolerations: null }, 0],
    ["numbers and strings alike", { containers: [asks(0.5), asks("250m"), asks(1)] }, 1750],
    ["a limit without a request", { containers: [{ resources: { limits: { cpu: 2 } } }] }, 2000],
    [
      "a request of 0",
      { containers: [{ resources: { requests: { cpu: 0 }, limits: { cpu: 2 } } }] },
      0,
    ],
    ["the largest init step", { containers: [asks(1)], initContainers: [asks(3), asks(2)] }, 3000],
    ["sidecars", { containers: [asks(1)], initContainers: [sidecar(2)] }, 3000],
    [
      "a step after a sidecar",
      { containers: [asks(1)], initContainers: [sidecar(2), asks(4)] },
      6000,
    ],
    [
      "a step before a sidecar",
      { containers: [asks(1)], initContainers: [asks(4), sidecar(2)] },
      4000,
    ],
    ["overhead", { containers: [asks(1)], overhead: { cpu: "100m" } }, 1100],
    ["a request for the whole pod", asks(4, { containers: [asks(1)] }), 4000],
    ["a limit for the whole pod", { resources: { limits: { cpu: 4 } }, containers: [{}] }, 4000],
  ])("counts %s as the scheduler does", (_name, spec, millicores) => {
    expect(podNeedsOf(spec).requests.millicores).toBe(millicores);
  });

  it("reads selector, affinity and tolerations", () => {
    const nodeSelectorTerms = [
      { matchExpressions: [{ key: "gpu", operator: "Exists" }] },
      { matchFields: [{ key: "metadata.name", operator: "In", values: ["n"] }] },
    ];
    const nodeAffinity = { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } };
    const spec = {
      nodeSelector: { a: "b" },
      affinity: { nodeAffinity },
      tolerations: [{ key: "k" }],
    };
    expect(podNeedsOf(spec)).toMatchObject({
      nodeSelector: { a: "b" },
      affinity: [
        [{ key: "gpu", operator: "Exists", values: [] }],
        [{ key: "metadata.name", operator: "In", values: ["n"] }],
      ],
      tolerations: [{ key: "k", operator: "Equal", value: "", effect: "" }],
    });
  });

  it("names the field that is faulty", () => {
    const spec = { containers: [{}, { resources: { requests: { memory: "2GB" } } }] };
    expect(() => podNeedsOf(spec)).toThrow(
      'spec.containers[1].resources.requests.memory: "2GB" is not a quantity',
    );
  });

  it("gives a result or a named fault for anything", () => {
    const keys = fc.constantFrom("containers", "resources", "requests", "cpu", "nodeSelector");
    fc.assert(
      fc.property(fc.anything({ key: keys }), (spec) => {
        let outcome;
        try {
          outcome = `${podNeedsOf(spec).requests.millicores}`;
        } catch (error) {
          outcome = error.message;
        }
        expect(outcome).toMatch(/^(spec|\d)/);
      }),
    );
  });
});

describe("podOf", () => {
  it("finds the controller, every claim and the sum that Geass counts", () => {
    const ownerReferences = [
      { kind: "Other", uid: "1" },
      { kind: "StatefulSet", uid: "2", controller: true },
    ];
    const volumes = [
      { name: "a", persistentVolumeClaim: { claimName: "data" } },
      { name: "scratch", ephemeral: {} },
      { name: "c", emptyDir: {} },
    ];
    const spec = { containers: [asks(1)], initContainers: [asks(2), asks(3)], volumes };
    expect(podOf({ metadata: { name: "db-0", ownerReferences }, spec })).toMatchObject({
      controller: { kind: "StatefulSet", uid: "2" },
      claims: ["data", "db-0-scratch"],
      requests: { millicores: 3000 },
      summedRequests: { millicores: 6000 },
    });
  });
});
