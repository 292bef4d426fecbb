{{- $together := .Values.autoscaler.enabled }}
{{- $tlsSecret := include "hetzner-autoscaler.tlsSecret" . }}
{{- $annotations := merge (dict "kubectl.kubernetes.io/default-container" "provider") (.Values.podAnnotations | default dict) }}
{{- $labels := merge (include "hetzner-autoscaler.selectorLabels" . | fromYaml) (.Values.podLabels | default dict) (.Values.commonLabels | default dict) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name | quote }}
  {{- include "hetzner-autoscaler.metadata" . | nindent 2 }}
spec:
  # With two pods, each could win one of the two Leases, and neither would scale.
  replicas: 1
  # Like Recreate, but it does not wait for a pod on a lost node, which never ends.
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxSurge: 0, maxUnavailable: 1 }
  selector:
    matchLabels: {{- include "hetzner-autoscaler.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- toYaml $labels | nindent 8 }}
      # No checksum of the config: the provider reloads it, and only a changed flag needs a restart.
      annotations: {{- toYaml $annotations | nindent 8 }}
    spec:
      serviceAccountName: {{ .Release.Name | quote }}
      {{- range $key, $value := pick .Values "affinity" "imagePullSecrets" "nodeSelector" "priorityClassName" }}
      {{- if $value }}{{ dict $key $value | toYaml | nindent 6 }}{{ end }}
      {{- end }}
      tolerations:
        {{- with .Values.tolerations }}{{ toYaml . | nindent 8 }}{{ end }}
        # Kubernetes would leave the pod on a lost node for five minutes. The first match counts.
        - { key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 0 }
        - { key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 20 }
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      {{- if not $tlsSecret }}
      # The autoscaler calls an expander only over TLS, even on loopback.
      initContainers:
        - name: certificate
          {{- include "hetzner-autoscaler.image" (list .Values.image .Chart.AppVersion) | nindent 10 }}
          args: [certificate, --output-dir=/etc/hetzner-autoscaler/tls]
          resources: {{- toYaml .Values.provider.resources | nindent 12 }}
          {{- include "hetzner-autoscaler.restricted" . | nindent 10 }}
          volumeMounts:
            - { name: tls, mountPath: /etc/hetzner-autoscaler/tls }
      {{- end }}
      containers:
        - name: provider
          {{- include "hetzner-autoscaler.image" (list .Values.image .Chart.AppVersion) | nindent 10 }}
          args:
            - serve
            - --config=/etc/hetzner-autoscaler/config/config.yaml
            - --log-level={{ .Values.provider.logLevel }}
            # The next pod waits this long after a node is lost.
            - --lease-duration=30s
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
            - { name: {{ empty $tlsSecret | ternary "tls" "expander-authority" }}, mountPath: /etc/hetzner-autoscaler/expander, readOnly: true }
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
          {{- if $tlsSecret }}
          secret: { secretName: {{ quote $tlsSecret }}, defaultMode: 288 }
          {{- else }}
          emptyDir: { medium: Memory }
          {{- end }}
        {{- if $together }}
        - name: cloud-config
          configMap:
            name: {{ .Release.Name }}-config
            items: [{ key: cloud-config.yaml, path: cloud-config.yaml }]
        {{- end }}
        {{- if and $together $tlsSecret }}
        - name: expander-authority
          secret:
            secretName: {{ quote $tlsSecret }}
            items: [{ key: ca.crt, path: tls.crt }]
        {{- end }}
