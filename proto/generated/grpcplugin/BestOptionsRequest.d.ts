// Original file: proto/expander.proto

import type { Option as _grpcplugin_Option, Option__Output as _grpcplugin_Option__Output } from '../grpcplugin/Option.js';

export interface BestOptionsRequest {
  'options'?: (_grpcplugin_Option)[];
}

export interface BestOptionsRequest__Output {
  'options': (_grpcplugin_Option__Output)[];
}
