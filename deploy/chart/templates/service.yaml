apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name | quote }}
  {{- include "hetzner-autoscaler.metadata" . | nindent 2 }}
spec:
  selector: {{- include "hetzner-autoscaler.selectorLabels" . | nindent 4 }}
  ports:
    - { name: http, port: 8087 }
    {{- if .Values.autoscaler.enabled }}
    - { name: ca-metrics, port: 8085 }
    {{- else }}
    - { name: grpc, port: 8086 }
    - { name: expander, port: 8088 }
    {{- end }}
