{{- define "hetzner-autoscaler.selectorLabels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* From a list of the root and more labels, which win over commonLabels but not over the chart's. */}}
{{- define "hetzner-autoscaler.labels" -}}
{{- $root := first . -}}
{{- $labels := include "hetzner-autoscaler.selectorLabels" $root | fromYaml -}}
{{- $_ := set $labels "app.kubernetes.io/version" $root.Chart.AppVersion -}}
{{- $_ = set $labels "app.kubernetes.io/managed-by" $root.Release.Service -}}
{{- merge $labels (last . | default dict) ($root.Values.commonLabels | default dict) | toYaml -}}
{{- end -}}

{{/* From a list of the image's values and its default tag. Helm reads a tag of digits as a float. */}}
{{- define "hetzner-autoscaler.image" -}}
{{- $image := first . -}}
{{- $tag := $image.tag | default (last .) -}}
{{- $repository := required "image.repository is missing: build the Dockerfile, push it, and name it here" $image.repository -}}
{{- $tagged := print $repository ":" (kindIs "string" $tag | ternary $tag (int64 $tag)) -}}
image: {{ list $tagged $image.digest | compact | join "@" | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
{{- end -}}

{{/*
Each minor version of the autoscaler is built on the scheduler of that Kubernetes. The release cannot
be worked out: 1.32.0 and 1.34.0 panic on a Pending pod, and a new minor version has none for weeks.
*/}}
{{- define "hetzner-autoscaler.autoscaler.tag" -}}
{{- $cluster := semver .Capabilities.KubeVersion.Version -}}
{{- $tag := "" -}}
{{- range list "v1.31.5" "v1.32.7" "v1.33.6" "v1.34.5" "v1.35.2" "v1.36.1" -}}
  {{- if le (semver .).Minor $cluster.Minor }}{{ $tag = . }}{{ end -}}
{{- end -}}
{{- .Values.autoscaler.image.tag | default $tag -}}
{{- end -}}

{{- define "hetzner-autoscaler.restricted" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end -}}

{{/* The name of the Secret that the provider serves. Empty if the pod makes its own certificate. */}}
{{- define "hetzner-autoscaler.tlsSecret" -}}
{{- $earlier := print .Release.Name "-expander" -}}
{{- if .Values.tls.secretName -}}
  {{- .Values.tls.secretName -}}
{{- else if (.Values.certManager).enabled -}}
  {{- .Release.Name }}-server
{{- else if not .Values.autoscaler.enabled -}}
  {{- fail "tls.secretName is missing: an autoscaler in another pod needs mutual TLS, from that Secret or from certManager.enabled" -}}
{{- else if lookup "v1" "Secret" .Release.Namespace $earlier -}}
  {{- $earlier -}}
{{- end -}}
{{- end -}}

{{/*
A role and its binding to the pod's account, from a list of the root, a suffix for the name, and the
role's namespace. Without a namespace it is a ClusterRole.
*/}}
{{- define "hetzner-autoscaler.boundRole" -}}
{{- $root := first . -}}
{{- $kind := empty (last .) | ternary "ClusterRole" "Role" -}}
{{- $name := print $root.Release.Name "-" (index . 1) -}}
{{- $metadata := dict "name" $name "labels" (include "hetzner-autoscaler.labels" (list $root nil) | fromYaml) -}}
{{- with last . }}{{ $_ := set $metadata "namespace" . }}{{ end -}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }} }
subjects:
  - kind: ServiceAccount
    name: {{ $root.Release.Name | quote }}
    namespace: {{ $root.Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
{{- end -}}

{{- define "hetzner-autoscaler.metadata" -}}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "hetzner-autoscaler.labels" (list . nil) | nindent 2 }}
{{- end -}}
