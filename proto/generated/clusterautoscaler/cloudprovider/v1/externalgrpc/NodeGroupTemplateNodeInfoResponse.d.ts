// Original file: proto/externalgrpc.proto


export interface NodeGroupTemplateNodeInfoResponse {
  'nodeInfo'?: (Buffer | Uint8Array | string);
  'nodeBytes'?: (Buffer | Uint8Array | string);
}

export interface NodeGroupTemplateNodeInfoResponse__Output {
  'nodeInfo': (Buffer);
  'nodeBytes': (Buffer);
}
