// Original file: proto/expander.proto


export interface UnreadOptions {
  'options'?: (Buffer | Uint8Array | string)[];
}

export interface UnreadOptions__Output {
  'options': (Buffer)[];
}
