apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-config
  {{- include "hetzner-autoscaler.metadata" . | nindent 2 }}
data:
  {{- $config := .Values.config }}
  {{- include "hetzner-autoscaler.config.checkText" (list "config" $config) }}
  {{- $text := kindIs "string" $config | ternary $config (print (toYaml $config) "\n") }}
  {{- if kindIs "map" .Values.ksail }}
  {{- $text = print $text "\n---\n" (dict "spec" (dict "cluster" .Values.ksail) | toYaml) "\n" }}
  {{- end }}
  {{- dict "config.yaml" $text | toYaml | nindent 2 }}
  # How the cluster-autoscaler reaches the provider.
  cloud-config.yaml: |
    {{- if .Values.autoscaler.enabled }}
    address: 127.0.0.1:8086
    {{- else }}
    address: {{ .Release.Name }}.{{ .Release.Namespace }}.svc:8086
    cert: /etc/hetzner-autoscaler/client/tls.crt
    key: /etc/hetzner-autoscaler/client/tls.key
    cacert: /etc/hetzner-autoscaler/client/ca.crt
    {{- end }}
