import type * as grpc from '@grpc/grpc-js';
import type { MessageTypeDefinition } from '@grpc/proto-loader';

import type { BestOptionsRequest as _grpcplugin_BestOptionsRequest, BestOptionsRequest__Output as _grpcplugin_BestOptionsRequest__Output } from './grpcplugin/BestOptionsRequest.js';
import type { BestOptionsResponse as _grpcplugin_BestOptionsResponse, BestOptionsResponse__Output as _grpcplugin_BestOptionsResponse__Output } from './grpcplugin/BestOptionsResponse.js';
import type { ExpanderClient as _grpcplugin_ExpanderClient, ExpanderDefinition as _grpcplugin_ExpanderDefinition } from './grpcplugin/Expander.js';
import type { Option as _grpcplugin_Option, Option__Output as _grpcplugin_Option__Output } from './grpcplugin/Option.js';
import type { UnreadOptions as _grpcplugin_UnreadOptions, UnreadOptions__Output as _grpcplugin_UnreadOptions__Output } from './grpcplugin/UnreadOptions.js';

type SubtypeConstructor<Constructor extends new (...args: any) => any, Subtype> = {
  new(...args: ConstructorParameters<Constructor>): Subtype;
};

export interface ProtoGrpcType {
  grpcplugin: {
    BestOptionsRequest: MessageTypeDefinition<_grpcplugin_BestOptionsRequest, _grpcplugin_BestOptionsRequest__Output>
    BestOptionsResponse: MessageTypeDefinition<_grpcplugin_BestOptionsResponse, _grpcplugin_BestOptionsResponse__Output>
    Expander: SubtypeConstructor<typeof grpc.Client, _grpcplugin_ExpanderClient> & { service: _grpcplugin_ExpanderDefinition }
    Option: MessageTypeDefinition<_grpcplugin_Option, _grpcplugin_Option__Output>
    UnreadOptions: MessageTypeDefinition<_grpcplugin_UnreadOptions, _grpcplugin_UnreadOptions__Output>
  }
}

