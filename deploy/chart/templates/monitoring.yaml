{{- /* A chart reads only its own files, so `npm run generate:chart` copies them from deploy/monitoring. */}}
{{- if (.Values.serviceMonitor).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "hetzner-autoscaler.labels" (list . .Values.serviceMonitor.labels) | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "hetzner-autoscaler.selectorLabels" . | nindent 6 }}
  endpoints:
    {{- range .Values.autoscaler.enabled | ternary (list "http" "ca-metrics") (list "http") }}
    - port: {{ . }}
      {{- with $.Values.serviceMonitor.interval }}
      interval: {{ quote . }}
      {{- end }}
    {{- end }}
{{- end }}
{{- if (.Values.prometheusRule).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "hetzner-autoscaler.labels" (list . .Values.prometheusRule.labels) | nindent 4 }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if (.Values.dashboard).enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "hetzner-autoscaler.labels" (list . .Values.dashboard.labels) | nindent 4 }}
data:
  hetzner-autoscaler.json: | {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
