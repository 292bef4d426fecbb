{{- $config := include "hetzner-autoscaler.config.root" . | fromJson -}}
{{- $geass := include "hetzner-autoscaler.config.section" $config.geass | fromJson -}}
{{- $savings := include "hetzner-autoscaler.config.section" $config.savings | fromJson -}}
{{- $saves := eq (include "hetzner-autoscaler.config.toggle" $savings.enabled) "true" -}}
{{- $costs := or (kindIs "invalid" $savings.poddeletioncost) (eq (include "hetzner-autoscaler.config.toggle" $savings.poddeletioncost) "true") -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name | quote }}
  {{- include "hetzner-autoscaler.metadata" . | nindent 2 }}
{{ include "hetzner-autoscaler.boundRole" (list . "provider" "") }}
rules:
  # Its UID is the cluster's identity.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/eviction, events]
    verbs: [create]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [list]
  {{- if or $saves (include "hetzner-autoscaler.config.inAnyPool" (list $config "servertypes" "locations" "spare")) }}
  # To tell where each pod would fit.
  - apiGroups: [""]
    resources: [pods]
    verbs: [watch]
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, storageclasses]
    verbs: [list]
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [list]
  {{- end }}
  {{- if or (and $saves $costs) (include "hetzner-autoscaler.config.inAnyPool" (list $config "servertypes" "locations")) }}
  # To nominate Pending pods to the new nodes that were bought for them, and to set deletion costs.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  {{- end }}
  {{- if eq (include "hetzner-autoscaler.config.toggle" $geass.enabled) "true" }}
  - apiGroups: [geass.geass.dev]
    resources: [geassapps, geassdatabases, geassprojects, geassclusters, geassorganizations]
    verbs: [list]
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [list]
  {{- if eq (include "hetzner-autoscaler.config.toggle" $geass.retry) "true" }}
  - apiGroups: [geass.geass.dev]
    resources: [geassapps/status, geassdatabases/status]
    verbs: [patch]
  {{- end }}
  {{- end }}
{{- /* The Lease in kube-system keeps releases in two namespaces from both buying. */}}
{{- range $namespace := list .Release.Namespace "kube-system" | uniq }}
{{ include "hetzner-autoscaler.boundRole" (list $ "provider" $namespace) }}
rules:
  {{- if eq $namespace $.Release.Namespace }}
  # Kubernetes cannot limit `create` to a name.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [hetzner-autoscaler]
    verbs: [get, patch]
  {{- end }}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [hetzner-autoscaler]
    verbs: [get, update]
{{- end }}
