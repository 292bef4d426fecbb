// Original file: proto/externalgrpc.proto


export interface NodeIdentity {
  'providerID'?: (string);
  'name'?: (string);
}

export interface NodeIdentity__Output {
  'providerID': (string);
  'name': (string);
}
