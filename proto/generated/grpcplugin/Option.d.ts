// Original file: proto/expander.proto


export interface Option {
  'nodeGroupId'?: (string);
  'nodeCount'?: (number);
  'debug'?: (string);
  'pod'?: (Buffer | Uint8Array | string)[];
  'podBytes'?: (Buffer | Uint8Array | string)[];
}

export interface Option__Output {
  'nodeGroupId': (string);
  'nodeCount': (number);
  'debug': (string);
  'pod': (Buffer)[];
  'podBytes': (Buffer)[];
}
