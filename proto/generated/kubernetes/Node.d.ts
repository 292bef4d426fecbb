// Original file: proto/kubernetes.proto

import type { Quantity as _kubernetes_Quantity, Quantity__Output as _kubernetes_Quantity__Output } from '../kubernetes/Quantity.js';

export interface _kubernetes_Node_Condition {
  'type'?: (string);
  'status'?: (string);
}

export interface _kubernetes_Node_Condition__Output {
  'type': (string);
  'status': (string);
}

export interface _kubernetes_Node_Metadata {
  'name'?: (string);
  'labels'?: ({[key: string]: string});
}

export interface _kubernetes_Node_Metadata__Output {
  'name': (string);
  'labels': ({[key: string]: string});
}

export interface _kubernetes_Node_Spec {
  'taints'?: (_kubernetes_Node_Taint)[];
}

export interface _kubernetes_Node_Spec__Output {
  'taints': (_kubernetes_Node_Taint__Output)[];
}

export interface _kubernetes_Node_Status {
  'capacity'?: ({[key: string]: _kubernetes_Quantity});
  'allocatable'?: ({[key: string]: _kubernetes_Quantity});
  'conditions'?: (_kubernetes_Node_Condition)[];
}

export interface _kubernetes_Node_Status__Output {
  'capacity': ({[key: string]: _kubernetes_Quantity__Output});
  'allocatable': ({[key: string]: _kubernetes_Quantity__Output});
  'conditions': (_kubernetes_Node_Condition__Output)[];
}

export interface _kubernetes_Node_Taint {
  'key'?: (string);
  'value'?: (string);
  'effect'?: (string);
}

export interface _kubernetes_Node_Taint__Output {
  'key': (string);
  'value': (string);
  'effect': (string);
}

export interface Node {
  'metadata'?: (_kubernetes_Node_Metadata | null);
  'spec'?: (_kubernetes_Node_Spec | null);
  'status'?: (_kubernetes_Node_Status | null);
}

export interface Node__Output {
  'metadata': (_kubernetes_Node_Metadata__Output | null);
  'spec': (_kubernetes_Node_Spec__Output | null);
  'status': (_kubernetes_Node_Status__Output | null);
}
