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

{{/* Each minor version of the autoscaler is built on the scheduler of that Kubernetes. */}}
{{- define "hetzner-autoscaler.autoscaler.tag" -}}
{{- $cluster := semver .Capabilities.KubeVersion.Version -}}
{{- .Values.autoscaler.image.tag | default (printf "v%d.%d.0" $cluster.Major $cluster.Minor) -}}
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

{{/* A role and its binding to the pod's account, from a list of the root, the kind and a suffix. */}}
{{- define "hetzner-autoscaler.boundRole" -}}
{{- $root := first . -}}
{{- $kind := index . 1 -}}
{{- $name := print $root.Release.Name "-" (last .) -}}
{{- $metadata := dict "name" $name "labels" (include "hetzner-autoscaler.labels" $root | fromYaml) -}}
{{- if eq $kind "Role" }}{{ $_ := set $metadata "namespace" $root.Release.Namespace }}{{ end -}}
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
