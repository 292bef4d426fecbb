// Original file: proto/externalgrpc.proto


export interface ResizeRequest {
  'delta'?: (number);
  'id'?: (string);
}

export interface ResizeRequest__Output {
  'delta': (number);
  'id': (string);
}
