// Original file: proto/kubernetes.proto

import type { Quantity as _kubernetes_Quantity, Quantity__Output as _kubernetes_Quantity__Output } from '../kubernetes/Quantity.js';

export interface _kubernetes_Pod_Container {
  'resources'?: (_kubernetes_Pod_Resources | null);
  'restartPolicy'?: (string);
}

export interface _kubernetes_Pod_Container__Output {
  'resources': (_kubernetes_Pod_Resources__Output | null);
  'restartPolicy': (string);
}

export interface _kubernetes_Pod_Resources {
  'requests'?: ({[key: string]: _kubernetes_Quantity});
}

export interface _kubernetes_Pod_Resources__Output {
  'requests': ({[key: string]: _kubernetes_Quantity__Output});
}

export interface _kubernetes_Pod_Spec {
  'containers'?: (_kubernetes_Pod_Container)[];
  'initContainers'?: (_kubernetes_Pod_Container)[];
  'overhead'?: ({[key: string]: _kubernetes_Quantity});
  'resources'?: (_kubernetes_Pod_Resources | null);
}

export interface _kubernetes_Pod_Spec__Output {
  'containers': (_kubernetes_Pod_Container__Output)[];
  'initContainers': (_kubernetes_Pod_Container__Output)[];
  'overhead': ({[key: string]: _kubernetes_Quantity__Output});
  'resources': (_kubernetes_Pod_Resources__Output | null);
}

export interface Pod {
  'spec'?: (_kubernetes_Pod_Spec | null);
}

export interface Pod__Output {
  'spec': (_kubernetes_Pod_Spec__Output | null);
}
