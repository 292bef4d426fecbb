// Original file: proto/externalgrpc.proto

import type { Nanoseconds as _clusterautoscaler_cloudprovider_v1_externalgrpc_Nanoseconds, Nanoseconds__Output as _clusterautoscaler_cloudprovider_v1_externalgrpc_Nanoseconds__Output } from '../../../../clusterautoscaler/cloudprovider/v1/externalgrpc/Nanoseconds.js';
import type { Duration as _google_protobuf_Duration, Duration__Output as _google_protobuf_Duration__Output } from '../../../../google/protobuf/Duration.js';

export interface NodeGroupAutoscalingOptions {
  'scaleDownUtilizationThreshold'?: (number | string);
  'scaleDownGpuUtilizationThreshold'?: (number | string);
  'scaleDownUnneededTime'?: (_clusterautoscaler_cloudprovider_v1_externalgrpc_Nanoseconds | null);
  'scaleDownUnreadyTime'?: (_clusterautoscaler_cloudprovider_v1_externalgrpc_Nanoseconds | null);
  'maxNodeProvisionTime'?: (_clusterautoscaler_cloudprovider_v1_externalgrpc_Nanoseconds | null);
  'zeroOrMaxNodeScaling'?: (boolean);
  'ignoreDaemonSetsUtilization'?: (boolean);
  'scaleDownUnneededDuration'?: (_google_protobuf_Duration | null);
  'scaleDownUnreadyDuration'?: (_google_protobuf_Duration | null);
  'maxNodeProvisionDuration'?: (_google_protobuf_Duration | null);
}

export interface NodeGroupAutoscalingOptions__Output {
  'scaleDownUtilizationThreshold': (number);
  'scaleDownGpuUtilizationThreshold': (number);
  'scaleDownUnneededTime': (_clusterautoscaler_cloudprovider_v1_externalgrpc_Nanoseconds__Output | null);
  'scaleDownUnreadyTime': (_clusterautoscaler_cloudprovider_v1_externalgrpc_Nanoseconds__Output | null);
  'maxNodeProvisionTime': (_clusterautoscaler_cloudprovider_v1_externalgrpc_Nanoseconds__Output | null);
  'zeroOrMaxNodeScaling': (boolean);
  'ignoreDaemonSetsUtilization': (boolean);
  'scaleDownUnneededDuration': (_google_protobuf_Duration__Output | null);
  'scaleDownUnreadyDuration': (_google_protobuf_Duration__Output | null);
  'maxNodeProvisionDuration': (_google_protobuf_Duration__Output | null);
}
