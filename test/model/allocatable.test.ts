import { describe, expect, it } from "vitest";
import { estimateCapacity, resourcesOf } from "../../src/model/allocatable.js";
import { GIB, MIB } from "../../src/units/quantity.js";

describe("estimated capacity", () => {
  it.each([
    [4, 0.069],
    [32, 0.044],
  ])("leaves the kernel of a %i GB server its measured share, and little more", (memoryGb, gap) => {
    const { memoryBytes } = estimateCapacity({ cores: 2, memoryGb, diskGb: 40 });
    expect(memoryBytes).toBeLessThan(memoryGb * GIB * (1 - gap));
    expect(memoryBytes).toBeGreaterThan(memoryGb * GIB * (1 - gap - 0.02));
  });

  it("has every core, and less disk than advertised, in whole KiB", () => {
    const capacity = estimateCapacity({ cores: 8, memoryGb: 16, diskGb: 160 });
    expect(capacity.millicores).toBe(8000);
    expect(capacity.storageBytes).toBeLessThan(160e9 - 2 * GIB);
    expect(capacity.storageBytes).toBeGreaterThan(150e9);
    expect([capacity.memoryBytes % 1024, capacity.storageBytes % 1024]).toEqual([0, 0]);
  });

  it("is never negative", () => {
    expect(estimateCapacity({ cores: 1, memoryGb: 0.1, diskGb: 1 })).toMatchObject({
      memoryBytes: 0,
      storageBytes: 0,
    });
  });
});

describe("allocatable", () => {
  const capacity = { millicores: 4000, memoryBytes: 8 * GIB, storageBytes: 100 * GIB };
  const allocatable = (reserves) =>
    resourcesOf(capacity, {
      reserved: { millicores: 50, memoryBytes: 384 * MIB, storageBytes: GIB },
      eviction: { memory: { bytes: 100 * MIB }, storage: { share: 0.25 } },
      maxPods: 110,
      podsPerCore: 0,
      ...reserves,
    }).allocatable;

  it("is capacity less the reserves and the eviction thresholds", () => {
    expect(allocatable()).toEqual({
      millicores: 3950,
      memoryBytes: 7708 * MIB,
      storageBytes: 74 * GIB,
      pods: 110,
    });
  });

  it("rounds a share as the kubelet's 32-bit float does", () => {
    const eviction = { memory: { bytes: 0 }, storage: { share: 0.1 } };
    expect(allocatable({ eviction }).storageBytes).toBe(89 * GIB - 160);
  });

  it("holds the lower of maxPods and podsPerCore", () => {
    expect([10, 50].map((podsPerCore) => allocatable({ podsPerCore }).pods)).toEqual([40, 110]);
  });

  it("is zero when more is reserved than there is", () => {
    const reserved = { millicores: 5000, memoryBytes: 9 * GIB, storageBytes: 99 * GIB };
    expect(allocatable({ reserved })).toMatchObject({
      millicores: 0,
      memoryBytes: 0,
      storageBytes: 0,
    });
  });
});
