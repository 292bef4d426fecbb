// Original file: proto/externalgrpc.proto


export interface PriceResponse {
  'price'?: (number | string);
}

export interface PriceResponse__Output {
  'price': (number);
}
