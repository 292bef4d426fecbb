# The provider's image. A published chart names its own; with a checkout, build the Dockerfile.
image:
  repository: ""
  # Default: the chart's appVersion.
  tag: ""
  # Such as sha256:0a1b…, to pin the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The provider's config: a mapping, or a whole file with --set-file config=config.yaml.
# The cluster-autoscaler's flags are derived from it.
config:

# For a cluster that KSail made: its controlPlanes and workers. The config then gets KSail's
# defaults and its label for Nodes. `hetzner-autoscaler render values` writes both keys.
ksail:

# The Secret that holds a read-write token of the Hetzner project.
token:
  secretName: hcloud
  key: token

# Secrets whose keys appear as files beside the config, for talos.machineConfig to name.
secretFiles: [talos-worker]

# A Secret with tls.crt, tls.key and ca.crt, for the provider to serve. With the autoscaler in the
# pod it is only the expander's, must be valid for 127.0.0.1, and the pod makes its own if left empty.
tls:
  secretName: ""

# Has cert-manager fill that Secret, and with autoscaler.enabled false also <release>-client.
certManager:
  enabled: false

provider:
  logLevel: info
  extraArgs: []
  extraEnv: []
  resources:
    requests: { cpu: 50m, memory: 192Mi }
    # An expander request for thousands of pending pods is held in memory while it is read.
    limits: { memory: 1Gi }

autoscaler:
  # False: only the provider, behind mutual TLS, for a cluster-autoscaler that you run yourself.
  enabled: true
  image:
    repository: registry.k8s.io/autoscaling/cluster-autoscaler
    # Default: the tried release for the cluster's minor version, such as v1.34.5.
    tag: ""
    digest: ""
    pullPolicy: IfNotPresent
  # Keys of taints that a new node has until an agent lifts them. helm install and upgrade add
  # those of the worker config, which a tool that only renders the chart cannot read.
  startupTaints: []
  extraArgs: []
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 1Gi }

# On a node that it can never remove itself.
nodeSelector:
  node-role.kubernetes.io/control-plane: ""
tolerations:
  - key: node-role.kubernetes.io/control-plane
    operator: Exists
    effect: NoSchedule
affinity: {}
priorityClassName: system-cluster-critical
podAnnotations: {}
podLabels: {}
# For every object, and for the pod.
commonLabels: {}

# For the Prometheus operator, which often selects these by a label such as release: prometheus.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
prometheusRule:
  enabled: false
  labels: {}

# A ConfigMap for Grafana's sidecar to find.
dashboard:
  enabled: false
  labels: { grafana_dashboard: "1" }

# Lets only these peers into the pod. An empty list lets nobody in.
networkPolicy:
  enabled: false
  # To the metrics and the status page.
  metricsFrom:
    - namespaceSelector:
        matchLabels: { kubernetes.io/metadata.name: monitoring }
  # To the gRPC ports, with autoscaler.enabled false.
  autoscalerFrom:
    - podSelector:
        matchLabels: { app.kubernetes.io/instance: cluster-autoscaler }

# More objects to install. A mapping is taken as it is, and a text is a Helm template.
extraObjects: []
