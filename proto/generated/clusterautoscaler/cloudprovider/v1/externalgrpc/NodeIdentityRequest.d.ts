// Original file: proto/externalgrpc.proto

import type { NodeIdentity as _clusterautoscaler_cloudprovider_v1_externalgrpc_NodeIdentity, NodeIdentity__Output as _clusterautoscaler_cloudprovider_v1_externalgrpc_NodeIdentity__Output } from '../../../../clusterautoscaler/cloudprovider/v1/externalgrpc/NodeIdentity.js';

export interface NodeIdentityRequest {
  'node'?: (_clusterautoscaler_cloudprovider_v1_externalgrpc_NodeIdentity | null);
}

export interface NodeIdentityRequest__Output {
  'node': (_clusterautoscaler_cloudprovider_v1_externalgrpc_NodeIdentity__Output | null);
}
