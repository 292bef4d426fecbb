{{- if (.Values.networkPolicy).enabled }}
{{- $together := .Values.autoscaler.enabled }}
{{- /* Kubernetes takes a rule without peers to mean everyone, so such a rule is left out. */}}
{{- $ingress := list }}
{{- with .Values.networkPolicy.metricsFrom }}
{{- $ports := $together | ternary (list (dict "port" 8087) (dict "port" 8085)) (list (dict "port" 8087)) }}
{{- $ingress = append $ingress (dict "from" . "ports" $ports) }}
{{- end }}
{{- with and (not $together) .Values.networkPolicy.autoscalerFrom }}
{{- $ingress = append $ingress (dict "from" . "ports" (list (dict "port" 8086) (dict "port" 8088))) }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ .Release.Name | quote }}
  {{- include "hetzner-autoscaler.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "hetzner-autoscaler.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress]
  {{- with $ingress }}
  ingress: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
