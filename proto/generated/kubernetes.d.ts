import type * as grpc from '@grpc/grpc-js';
import type { MessageTypeDefinition } from '@grpc/proto-loader';

import type { Node as _kubernetes_Node, Node__Output as _kubernetes_Node__Output } from './kubernetes/Node.js';
import type { Pod as _kubernetes_Pod, Pod__Output as _kubernetes_Pod__Output } from './kubernetes/Pod.js';
import type { PodIdentity as _kubernetes_PodIdentity, PodIdentity__Output as _kubernetes_PodIdentity__Output } from './kubernetes/PodIdentity.js';
import type { Quantity as _kubernetes_Quantity, Quantity__Output as _kubernetes_Quantity__Output } from './kubernetes/Quantity.js';

type SubtypeConstructor<Constructor extends new (...args: any) => any, Subtype> = {
  new(...args: ConstructorParameters<Constructor>): Subtype;
};

export interface ProtoGrpcType {
  kubernetes: {
    Node: MessageTypeDefinition<_kubernetes_Node, _kubernetes_Node__Output>
    Pod: MessageTypeDefinition<_kubernetes_Pod, _kubernetes_Pod__Output>
    PodIdentity: MessageTypeDefinition<_kubernetes_PodIdentity, _kubernetes_PodIdentity__Output>
    Quantity: MessageTypeDefinition<_kubernetes_Quantity, _kubernetes_Quantity__Output>
  }
}

