// The kinds that set another object's replicas, as a manifest states them.
import { z } from "zod";
import { count, optionalText } from "./fields.js";

export interface Scaler {
  target: { kind: string; name: string };
  min: number;
  max: number;
}

const name = z.string();

const horizontalPodAutoscaler = z
  .object({
    spec: z.object({
      scaleTargetRef: z.object({ kind: z.string(), name }),
      minReplicas: count.default(1),
      maxReplicas: count,
    }),
  })
  .transform(({ spec }) => ({
    target: spec.scaleTargetRef,
    min: spec.minReplicas,
    max: spec.maxReplicas,
  }));

const kedaScaledObject = z
  .object({
    spec: z.object({
      scaleTargetRef: z.object({ kind: optionalText, name }),
      minReplicaCount: count.default(0),
      maxReplicaCount: count.default(100),
    }),
  })
  .transform(
    ({ spec: { scaleTargetRef: target, minReplicaCount: min, maxReplicaCount: max } }) => ({
      target: { ...target, kind: target.kind ?? "Deployment" },
      min,
      max,
    }),
  );

/** By API group and kind. */
export const SCALERS: ReadonlyMap<string, z.ZodType<Scaler>> = new Map<string, z.ZodType<Scaler>>([
  ["autoscaling/HorizontalPodAutoscaler", horizontalPodAutoscaler],
  ["keda.sh/ScaledObject", kedaScaledObject],
]);
