import { STOCK_SCALE_DOWN } from "../../config/autoscaler-flags.js";
import { MINUTE } from "../../units/duration.js";
import type { Received } from "./protocol.js";
import { durationMsOf, toNanoseconds, toSeconds } from "./times.js";

type OptionsMessage = Received<"NodeGroupAutoscalingOptions">;

/** CA's options for one node group. */
export interface GroupOptions {
  utilizationThreshold: number;
  gpuUtilizationThreshold: number;
  unneededMs: number;
  unreadyMs: number;
  provisionMs: number;
  zeroOrMaxNodeScaling: boolean;
  ignoreDaemonSetsUtilization: boolean;
}

/** The defaults of CA 1.31 to 1.36, for what a request leaves out, where zero would not do. */
export const STOCK_OPTIONS: GroupOptions = {
  ...STOCK_SCALE_DOWN,
  gpuUtilizationThreshold: 0.5,
  unreadyMs: 20 * MINUTE,
  provisionMs: 15 * MINUTE,
  zeroOrMaxNodeScaling: false,
  ignoreDaemonSetsUtilization: false,
};

export function readOptions(message: OptionsMessage): GroupOptions {
  return {
    utilizationThreshold: message.scaleDownUtilizationThreshold,
    gpuUtilizationThreshold: message.scaleDownGpuUtilizationThreshold,
    unneededMs:
      durationMsOf(message.scaleDownUnneededDuration, message.scaleDownUnneededTime) ??
      STOCK_OPTIONS.unneededMs,
    unreadyMs:
      durationMsOf(message.scaleDownUnreadyDuration, message.scaleDownUnreadyTime) ??
      STOCK_OPTIONS.unreadyMs,
    provisionMs:
      durationMsOf(message.maxNodeProvisionDuration, message.maxNodeProvisionTime) ??
      STOCK_OPTIONS.provisionMs,
    zeroOrMaxNodeScaling: message.zeroOrMaxNodeScaling,
    ignoreDaemonSetsUtilization: message.ignoreDaemonSetsUtilization,
  };
}

export function writeOptions(options: GroupOptions): OptionsMessage {
  return {
    scaleDownUtilizationThreshold: options.utilizationThreshold,
    scaleDownGpuUtilizationThreshold: options.gpuUtilizationThreshold,
    scaleDownUnneededTime: toNanoseconds(options.unneededMs),
    scaleDownUnneededDuration: toSeconds(options.unneededMs),
    scaleDownUnreadyTime: toNanoseconds(options.unreadyMs),
    scaleDownUnreadyDuration: toSeconds(options.unreadyMs),
    maxNodeProvisionTime: toNanoseconds(options.provisionMs),
    maxNodeProvisionDuration: toSeconds(options.provisionMs),
    zeroOrMaxNodeScaling: options.zeroOrMaxNodeScaling,
    ignoreDaemonSetsUtilization: options.ignoreDaemonSetsUtilization,
  };
}
