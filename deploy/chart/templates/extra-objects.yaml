{{- range .Values.extraObjects }}
---
{{- if kindIs "string" . }}
{{ tpl . $ }}
{{- else }}
{{- $labels := include "hetzner-autoscaler.labels" (list $ nil) | fromYaml }}
{{ merge (deepCopy .) (dict "metadata" (dict "labels" $labels)) | toYaml }}
{{- end }}
{{- end }}
