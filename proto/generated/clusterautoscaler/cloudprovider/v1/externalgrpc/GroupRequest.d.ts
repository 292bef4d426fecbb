// Original file: proto/externalgrpc.proto


export interface GroupRequest {
  'id'?: (string);
}

export interface GroupRequest__Output {
  'id': (string);
}
