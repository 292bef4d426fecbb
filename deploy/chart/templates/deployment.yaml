{{- $together := .Values.autoscaler.enabled }}
{{- $tlsSecret := .Values.tls.secretName }}
{{- $annotations := deepCopy (.Values.podAnnotations | default dict) }}
{{- $_ := set $annotations "kubectl.kubernetes.io/default-container" "provider" }}
{{- if not $together }}
{{- $_ := required "tls.secretName is missing: an autoscaler in another pod needs mutual TLS" $tlsSecret }}
{{- else if not $tlsSecret }}
{{- $tlsSecret = print .Release.Name "-expander" }}
{{- $certificate := include "hetzner-autoscaler.expander.certificate" . }}
{{- /* The autoscaler reads whom to trust only at its start. */}}
{{- $_ := set $annotations "checksum/expander-authority" (get (fromYaml $certificate) "ca.crt" | sha256sum) }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $tlsSecret }}
  {{- include "hetzner-autoscaler.metadata" . | nindent 2 }}
type: kubernetes.io/tls
data: {{- $certificate | nindent 2 }}
---
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name | quote }}
  {{- include "hetzner-autoscaler.metadata" . | nindent 2 }}
spec:
  # With two pods, each could win one of the two Leases, and neither would scale.
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels: {{- include "hetzner-autoscaler.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "hetzner-autoscaler.selectorLabels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      # No checksum of the config: the provider reloads it, and only a changed flag needs a restart.
      annotations: {{- toYaml $annotations | nindent 8 }}
    spec:
      serviceAccountName: {{ .Release.Name | quote }}
      {{- range $key, $value := pick .Values "affinity" "imagePullSecrets" "nodeSelector" "priorityClassName" "tolerations" }}
      {{- if $value }}{{ dict $key $value | toYaml | nindent 6 }}{{ end }}
      {{- end }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: provider
          {{- include "hetzner-autoscaler.image" (list .Values.image .Chart.AppVersion) | nindent 10 }}
          args:
            - serve
            - --config=/etc/hetzner-autoscaler/config/config.yaml
            - --log-level={{ .Values.provider.logLevel }}
            - --http-listen=0.0.0.0:8087
            - --expander-cert=/etc/hetzner-autoscaler/tls/tls.crt
            - --expander-key=/etc/hetzner-autoscaler/tls/tls.key
            {{- if $together }}
            - --listen=127.0.0.1:8086
            - --expander-listen=127.0.0.1:8088
            {{- else }}
            - --listen=0.0.0.0:8086
            - --expander-listen=0.0.0.0:8088
            - --tls-cert=/etc/hetzner-autoscaler/tls/tls.crt
            - --tls-key=/etc/hetzner-autoscaler/tls/tls.key
            - --tls-client-ca=/etc/hetzner-autoscaler/tls/ca.crt
            {{- end }}
            {{- with .Values.provider.extraArgs }}{{ toYaml . | nindent 12 }}{{ end }}
          env:
            - name: POD_NAMESPACE
              valueFrom: { fieldRef: { fieldPath: metadata.namespace } }
            - name: HCLOUD_TOKEN_FILE
              value: /etc/hetzner-autoscaler/token/token
            {{- with .Values.provider.extraEnv }}{{ toYaml . | nindent 12 }}{{ end }}
          ports:
            - { name: http, containerPort: 8087 }
            {{- if not $together }}
            - { name: grpc, containerPort: 8086 }
            - { name: expander, containerPort: 8088 }
            {{- end }}
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{- toYaml .Values.provider.resources | nindent 12 }}
          {{- include "hetzner-autoscaler.restricted" . | nindent 10 }}
          volumeMounts:
            - { name: config, mountPath: /etc/hetzner-autoscaler/config, readOnly: true }
            - { name: token, mountPath: /etc/hetzner-autoscaler/token, readOnly: true }
            - { name: tls, mountPath: /etc/hetzner-autoscaler/tls, readOnly: true }
        {{- if $together }}
        {{- $tag := include "hetzner-autoscaler.autoscaler.tag" . }}
        {{- $flags := include "hetzner-autoscaler.autoscaler.flags" . }}
        {{- if and (contains "capacity-buffer" $flags) (regexMatch "^v?1\\.([12]\\d|3[0-3])\\." $tag) }}
        {{- fail (printf "config.capacityBuffers needs cluster-autoscaler 1.34 or later, not %s" $tag) }}
        {{- end }}
        - name: cluster-autoscaler
          {{- include "hetzner-autoscaler.image" (list .Values.autoscaler.image $tag) | nindent 10 }}
          command: [/cluster-autoscaler]
          args:
            {{- $flags | nindent 12 }}
            - --namespace={{ .Release.Namespace }}
            {{- if and (contains "capacity-buffer" $flags) (regexMatch "^v?1\\.(3[6-9]|[4-9]\\d)\\." $tag) }}
            # Its dry runs would need the right to create any pod in any namespace.
            - --capacity-buffer-pod-dry-run-enabled=false
            {{- end }}
            {{- if regexMatch "^v?1\\.(3[7-9]|[4-9]\\d)\\." $tag }}
            # One Node without a CSINode would end every loop, and the protocol gives a template none.
            - --enable-csi-node-aware-scheduling=false
            {{- end }}
            {{- with .Values.autoscaler.extraArgs }}{{ toYaml . | nindent 12 }}{{ end }}
          ports:
            - { name: ca-metrics, containerPort: 8085 }
          livenessProbe:
            httpGet: { path: /health-check, port: ca-metrics }
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{- toYaml .Values.autoscaler.resources | nindent 12 }}
          {{- include "hetzner-autoscaler.restricted" . | nindent 10 }}
          volumeMounts:
            - { name: cloud-config, mountPath: /etc/hetzner-autoscaler/ca, readOnly: true }
            - { name: expander-authority, mountPath: /etc/hetzner-autoscaler/expander, readOnly: true }
        {{- end }}
      volumes:
        - name: config
          projected:
            defaultMode: 288 # 0440
            sources:
              - configMap:
                  name: {{ .Release.Name }}-config
                  items: [{ key: config.yaml, path: config.yaml }]
              {{- range .Values.secretFiles }}
              - secret: { name: {{ quote . }} }
              {{- end }}
        - name: token
          secret:
            secretName: {{ quote .Values.token.secretName }}
            defaultMode: 288
            items: [{ key: {{ quote .Values.token.key }}, path: token }]
        - name: tls
          secret: { secretName: {{ quote $tlsSecret }}, defaultMode: 288 }
        {{- if $together }}
        - name: cloud-config
          configMap:
            name: {{ .Release.Name }}-config
            items: [{ key: cloud-config.yaml, path: cloud-config.yaml }]
        - name: expander-authority
          secret:
            secretName: {{ quote $tlsSecret }}
            items: [{ key: ca.crt, path: tls.crt }]
        {{- end }}
