// Original file: proto/externalgrpc.proto

import type { Long } from '@grpc/proto-loader';

export interface Nanoseconds {
  'duration'?: (number | string | Long);
}

export interface Nanoseconds__Output {
  'duration': (number);
}
