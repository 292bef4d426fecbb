// Original file: proto/kubernetes.proto


export interface Quantity {
  'text'?: (string);
}

export interface Quantity__Output {
  'text': (string);
}
