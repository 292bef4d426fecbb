// Original file: proto/kubernetes.proto


export interface _kubernetes_PodIdentity_Metadata {
  'uid'?: (string);
}

export interface _kubernetes_PodIdentity_Metadata__Output {
  'uid': (string);
}

export interface PodIdentity {
  'metadata'?: (_kubernetes_PodIdentity_Metadata | null);
}

export interface PodIdentity__Output {
  'metadata': (_kubernetes_PodIdentity_Metadata__Output | null);
}
