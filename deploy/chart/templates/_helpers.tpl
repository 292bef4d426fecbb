{{- define "hetzner-autoscaler.selectorLabels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "hetzner-autoscaler.labels" -}}
{{ include "hetzner-autoscaler.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* From a list of the image's values and its default tag. Helm reads a tag of digits as a float. */}}
{{- define "hetzner-autoscaler.image" -}}
{{- $image := first . -}}
{{- $tag := $image.tag | default (last .) -}}
{{- $repository := required "image.repository is missing: build the Dockerfile, push it, and name it here" $image.repository -}}
image: {{ print $repository ":" (kindIs "string" $tag | ternary $tag (int64 $tag)) | quote }}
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

{{/* The data of the expander's Secret: that of the last release, or else a new certificate. */}}
{{- define "hetzner-autoscaler.expander.certificate" -}}
{{- $existing := lookup "v1" "Secret" .Release.Namespace (print .Release.Name "-expander") -}}
{{- if $existing -}}
  {{- toYaml $existing.data -}}
{{- else -}}
  {{- $authority := genCA "hetzner-autoscaler expander authority" 3650 -}}
  {{- $leaf := genSignedCert "hetzner-autoscaler expander" (list "127.0.0.1") (list "localhost") 3650 $authority -}}
  {{- dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $leaf.Cert) "tls.key" (b64enc $leaf.Key) | toYaml -}}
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
{{- $metadata := dict "name" $name "labels" (include "hetzner-autoscaler.labels" $root | fromYaml) -}}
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
labels: {{- include "hetzner-autoscaler.labels" . | nindent 2 }}
{{- end -}}
