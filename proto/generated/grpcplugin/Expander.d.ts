// Original file: proto/expander.proto

import type * as grpc from '@grpc/grpc-js'
import type { MethodDefinition } from '@grpc/proto-loader'
import type { BestOptionsRequest as _grpcplugin_BestOptionsRequest, BestOptionsRequest__Output as _grpcplugin_BestOptionsRequest__Output } from '../grpcplugin/BestOptionsRequest.js';
import type { BestOptionsResponse as _grpcplugin_BestOptionsResponse, BestOptionsResponse__Output as _grpcplugin_BestOptionsResponse__Output } from '../grpcplugin/BestOptionsResponse.js';

export interface ExpanderClient extends grpc.Client {
  BestOptions(argument: _grpcplugin_BestOptionsRequest, metadata: grpc.Metadata, options: grpc.CallOptions, callback: grpc.requestCallback<_grpcplugin_BestOptionsResponse__Output>): grpc.ClientUnaryCall;
  BestOptions(argument: _grpcplugin_BestOptionsRequest, metadata: grpc.Metadata, callback: grpc.requestCallback<_grpcplugin_BestOptionsResponse__Output>): grpc.ClientUnaryCall;
  BestOptions(argument: _grpcplugin_BestOptionsRequest, options: grpc.CallOptions, callback: grpc.requestCallback<_grpcplugin_BestOptionsResponse__Output>): grpc.ClientUnaryCall;
  BestOptions(argument: _grpcplugin_BestOptionsRequest, callback: grpc.requestCallback<_grpcplugin_BestOptionsResponse__Output>): grpc.ClientUnaryCall;
  bestOptions(argument: _grpcplugin_BestOptionsRequest, metadata: grpc.Metadata, options: grpc.CallOptions, callback: grpc.requestCallback<_grpcplugin_BestOptionsResponse__Output>): grpc.ClientUnaryCall;
  bestOptions(argument: _grpcplugin_BestOptionsRequest, metadata: grpc.Metadata, callback: grpc.requestCallback<_grpcplugin_BestOptionsResponse__Output>): grpc.ClientUnaryCall;
  bestOptions(argument: _grpcplugin_BestOptionsRequest, options: grpc.CallOptions, callback: grpc.requestCallback<_grpcplugin_BestOptionsResponse__Output>): grpc.ClientUnaryCall;
  bestOptions(argument: _grpcplugin_BestOptionsRequest, callback: grpc.requestCallback<_grpcplugin_BestOptionsResponse__Output>): grpc.ClientUnaryCall;
  
}

export interface ExpanderHandlers extends grpc.UntypedServiceImplementation {
  BestOptions: grpc.handleUnaryCall<_grpcplugin_BestOptionsRequest__Output, _grpcplugin_BestOptionsResponse>;
  
}

export interface ExpanderDefinition extends grpc.ServiceDefinition {
  BestOptions: MethodDefinition<_grpcplugin_BestOptionsRequest, _grpcplugin_BestOptionsResponse, _grpcplugin_BestOptionsRequest__Output, _grpcplugin_BestOptionsResponse__Output>
}
