// Original file: proto/kubernetes.proto

import type { Quantity as _kubernetes_Quantity, Quantity__Output as _kubernetes_Quantity__Output } from '../kubernetes/Quantity.js';

export interface _kubernetes_Pod_Affinity {
  'nodeAffinity'?: (_kubernetes_Pod_NodeAffinity | null);
  'podAffinity'?: (_kubernetes_Pod_PodAffinity | null);
  'podAntiAffinity'?: (_kubernetes_Pod_PodAffinity | null);
}

export interface _kubernetes_Pod_Affinity__Output {
  'nodeAffinity': (_kubernetes_Pod_NodeAffinity__Output | null);
  'podAffinity': (_kubernetes_Pod_PodAffinity__Output | null);
  'podAntiAffinity': (_kubernetes_Pod_PodAffinity__Output | null);
}

export interface _kubernetes_Pod_Claim {
  'claimName'?: (string);
}

export interface _kubernetes_Pod_Claim__Output {
  'claimName': (string);
}

export interface _kubernetes_Pod_Container {
  'ports'?: (_kubernetes_Pod_Port)[];
  'resources'?: (_kubernetes_Pod_Resources | null);
  'restartPolicy'?: (string);
}

export interface _kubernetes_Pod_Container__Output {
  'ports': (_kubernetes_Pod_Port__Output)[];
  'resources': (_kubernetes_Pod_Resources__Output | null);
  'restartPolicy': (string);
}

export interface _kubernetes_Pod_Ephemeral {
}

export interface _kubernetes_Pod_Ephemeral__Output {
}

export interface _kubernetes_Pod_LabelSelector {
  'matchLabels'?: ({[key: string]: string});
  'matchExpressions'?: (_kubernetes_Pod_Requirement)[];
}

export interface _kubernetes_Pod_LabelSelector__Output {
  'matchLabels': ({[key: string]: string});
  'matchExpressions': (_kubernetes_Pod_Requirement__Output)[];
}

export interface _kubernetes_Pod_Metadata {
  'name'?: (string);
  'namespace'?: (string);
  'uid'?: (string);
  'labels'?: ({[key: string]: string});
}

export interface _kubernetes_Pod_Metadata__Output {
  'name': (string);
  'namespace': (string);
  'uid': (string);
  'labels': ({[key: string]: string});
}

export interface _kubernetes_Pod_NodeAffinity {
  'requiredDuringSchedulingIgnoredDuringExecution'?: (_kubernetes_Pod_NodeSelector | null);
}

export interface _kubernetes_Pod_NodeAffinity__Output {
  'requiredDuringSchedulingIgnoredDuringExecution': (_kubernetes_Pod_NodeSelector__Output | null);
}

export interface _kubernetes_Pod_NodeSelector {
  'nodeSelectorTerms'?: (_kubernetes_Pod_NodeSelectorTerm)[];
}

export interface _kubernetes_Pod_NodeSelector__Output {
  'nodeSelectorTerms': (_kubernetes_Pod_NodeSelectorTerm__Output)[];
}

export interface _kubernetes_Pod_NodeSelectorTerm {
  'matchExpressions'?: (_kubernetes_Pod_Requirement)[];
  'matchFields'?: (_kubernetes_Pod_Requirement)[];
}

export interface _kubernetes_Pod_NodeSelectorTerm__Output {
  'matchExpressions': (_kubernetes_Pod_Requirement__Output)[];
  'matchFields': (_kubernetes_Pod_Requirement__Output)[];
}

export interface _kubernetes_Pod_PodAffinity {
  'requiredDuringSchedulingIgnoredDuringExecution'?: (_kubernetes_Pod_PodAffinityTerm)[];
}

export interface _kubernetes_Pod_PodAffinity__Output {
  'requiredDuringSchedulingIgnoredDuringExecution': (_kubernetes_Pod_PodAffinityTerm__Output)[];
}

export interface _kubernetes_Pod_PodAffinityTerm {
  'labelSelector'?: (_kubernetes_Pod_LabelSelector | null);
  'namespaces'?: (string)[];
  'topologyKey'?: (string);
  'namespaceSelector'?: (_kubernetes_Pod_LabelSelector | null);
}

export interface _kubernetes_Pod_PodAffinityTerm__Output {
  'labelSelector': (_kubernetes_Pod_LabelSelector__Output | null);
  'namespaces': (string)[];
  'topologyKey': (string);
  'namespaceSelector': (_kubernetes_Pod_LabelSelector__Output | null);
}

export interface _kubernetes_Pod_Port {
  'hostPort'?: (number);
  'protocol'?: (string);
  'hostIP'?: (string);
}

export interface _kubernetes_Pod_Port__Output {
  'hostPort': (number);
  'protocol': (string);
  'hostIP': (string);
}

export interface _kubernetes_Pod_Requirement {
  'key'?: (string);
  'operator'?: (string);
  'values'?: (string)[];
}

export interface _kubernetes_Pod_Requirement__Output {
  'key': (string);
  'operator': (string);
  'values': (string)[];
}

export interface _kubernetes_Pod_Resources {
  'requests'?: ({[key: string]: _kubernetes_Quantity});
}

export interface _kubernetes_Pod_Resources__Output {
  'requests': ({[key: string]: _kubernetes_Quantity__Output});
}

export interface _kubernetes_Pod_Spec {
  'volumes'?: (_kubernetes_Pod_Volume)[];
  'containers'?: (_kubernetes_Pod_Container)[];
  'nodeSelector'?: ({[key: string]: string});
  'affinity'?: (_kubernetes_Pod_Affinity | null);
  'initContainers'?: (_kubernetes_Pod_Container)[];
  'tolerations'?: (_kubernetes_Pod_Toleration)[];
  'overhead'?: ({[key: string]: _kubernetes_Quantity});
  'topologySpreadConstraints'?: (_kubernetes_Pod_TopologySpreadConstraint)[];
  'resources'?: (_kubernetes_Pod_Resources | null);
}

export interface _kubernetes_Pod_Spec__Output {
  'volumes': (_kubernetes_Pod_Volume__Output)[];
  'containers': (_kubernetes_Pod_Container__Output)[];
  'nodeSelector': ({[key: string]: string});
  'affinity': (_kubernetes_Pod_Affinity__Output | null);
  'initContainers': (_kubernetes_Pod_Container__Output)[];
  'tolerations': (_kubernetes_Pod_Toleration__Output)[];
  'overhead': ({[key: string]: _kubernetes_Quantity__Output});
  'topologySpreadConstraints': (_kubernetes_Pod_TopologySpreadConstraint__Output)[];
  'resources': (_kubernetes_Pod_Resources__Output | null);
}

export interface _kubernetes_Pod_Toleration {
  'key'?: (string);
  'operator'?: (string);
  'value'?: (string);
  'effect'?: (string);
}

export interface _kubernetes_Pod_Toleration__Output {
  'key': (string);
  'operator': (string);
  'value': (string);
  'effect': (string);
}

export interface _kubernetes_Pod_TopologySpreadConstraint {
  'maxSkew'?: (number);
  'topologyKey'?: (string);
  'whenUnsatisfiable'?: (string);
  'labelSelector'?: (_kubernetes_Pod_LabelSelector | null);
  'minDomains'?: (number);
  'nodeAffinityPolicy'?: (string);
  'nodeTaintsPolicy'?: (string);
  'matchLabelKeys'?: (string)[];
}

export interface _kubernetes_Pod_TopologySpreadConstraint__Output {
  'maxSkew': (number);
  'topologyKey': (string);
  'whenUnsatisfiable': (string);
  'labelSelector': (_kubernetes_Pod_LabelSelector__Output | null);
  'minDomains': (number);
  'nodeAffinityPolicy': (string);
  'nodeTaintsPolicy': (string);
  'matchLabelKeys': (string)[];
}

export interface _kubernetes_Pod_Volume {
  'name'?: (string);
  'source'?: (_kubernetes_Pod_VolumeSource | null);
}

export interface _kubernetes_Pod_Volume__Output {
  'name': (string);
  'source': (_kubernetes_Pod_VolumeSource__Output | null);
}

export interface _kubernetes_Pod_VolumeSource {
  'persistentVolumeClaim'?: (_kubernetes_Pod_Claim | null);
  'ephemeral'?: (_kubernetes_Pod_Ephemeral | null);
}

export interface _kubernetes_Pod_VolumeSource__Output {
  'persistentVolumeClaim': (_kubernetes_Pod_Claim__Output | null);
  'ephemeral': (_kubernetes_Pod_Ephemeral__Output | null);
}

export interface Pod {
  'metadata'?: (_kubernetes_Pod_Metadata | null);
  'spec'?: (_kubernetes_Pod_Spec | null);
}

export interface Pod__Output {
  'metadata': (_kubernetes_Pod_Metadata__Output | null);
  'spec': (_kubernetes_Pod_Spec__Output | null);
}
