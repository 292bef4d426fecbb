// Original file: proto/externalgrpc.proto

import type { ExternalGrpcNode as _clusterautoscaler_cloudprovider_v1_externalgrpc_ExternalGrpcNode, ExternalGrpcNode__Output as _clusterautoscaler_cloudprovider_v1_externalgrpc_ExternalGrpcNode__Output } from '../../../../clusterautoscaler/cloudprovider/v1/externalgrpc/ExternalGrpcNode.js';
import type { Timestamp as _google_protobuf_Timestamp, Timestamp__Output as _google_protobuf_Timestamp__Output } from '../../../../google/protobuf/Timestamp.js';

export interface PricingNodePriceRequest {
  'node'?: (_clusterautoscaler_cloudprovider_v1_externalgrpc_ExternalGrpcNode | null);
  'startTime'?: (_google_protobuf_Timestamp | null);
  'endTime'?: (_google_protobuf_Timestamp | null);
  'startTimestamp'?: (_google_protobuf_Timestamp | null);
  'endTimestamp'?: (_google_protobuf_Timestamp | null);
}

export interface PricingNodePriceRequest__Output {
  'node': (_clusterautoscaler_cloudprovider_v1_externalgrpc_ExternalGrpcNode__Output | null);
  'startTime': (_google_protobuf_Timestamp__Output | null);
  'endTime': (_google_protobuf_Timestamp__Output | null);
  'startTimestamp': (_google_protobuf_Timestamp__Output | null);
  'endTimestamp': (_google_protobuf_Timestamp__Output | null);
}
