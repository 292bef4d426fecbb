{{- $secret := include "hetzner-autoscaler.tlsSecret" . }}
{{- if (.Values.certManager).enabled }}
{{- $name := .Release.Name }}
# The authority signs nothing else, since whoever holds one of its certificates can buy and delete servers.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}-self-signed
  {{- include "hetzner-autoscaler.metadata" . | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}-authority
  {{- include "hetzner-autoscaler.metadata" . | nindent 2 }}
spec:
  isCA: true
  commonName: hetzner-autoscaler authority
  secretName: {{ $name }}-authority
  duration: 87600h
  issuerRef: { name: {{ $name }}-self-signed }
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ quote $name }}
  {{- include "hetzner-autoscaler.metadata" . | nindent 2 }}
spec:
  ca: { secretName: {{ $name }}-authority }
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}-server
  {{- include "hetzner-autoscaler.metadata" . | nindent 2 }}
spec:
  secretName: {{ quote $secret }}
  {{- if .Values.autoscaler.enabled }}
  ipAddresses: [127.0.0.1]
  {{- else }}
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  {{- end }}
  usages: [digital signature, server auth]
  issuerRef: { name: {{ quote $name }} }
{{- if not .Values.autoscaler.enabled }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}-client
  {{- include "hetzner-autoscaler.metadata" . | nindent 2 }}
spec:
  secretName: {{ $name }}-client
  commonName: cluster-autoscaler
  # Long, because the cluster-autoscaler reads its certificate only when it starts.
  duration: 43800h
  usages: [digital signature, client auth]
  issuerRef: { name: {{ quote $name }} }
{{- end }}
{{- else if and $secret (not .Values.tls.secretName) }}
{{- /* Chart 0.1.0 made this Secret. A release that has it keeps it, since its image may not make certificates. */}}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $secret }}
  {{- include "hetzner-autoscaler.metadata" . | nindent 2 }}
type: kubernetes.io/tls
data: {{- toYaml (lookup "v1" "Secret" .Release.Namespace $secret).data | nindent 2 }}
{{- end }}
