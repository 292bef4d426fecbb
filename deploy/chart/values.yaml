# The provider's image, which you build from the Dockerfile and push to a registry of yours.
image:
  repository: ""
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The provider's config: a mapping, or a whole file with --set-file config=config.yaml.
# The cluster-autoscaler's flags are derived from it.
config:

# The Secret that holds a read-write token of the Hetzner project.
token:
  secretName: hcloud
  key: token

# Secrets whose keys appear as files beside the config, for talos.machineConfig to name.
secretFiles: [talos-worker]

# A Secret with tls.crt, tls.key and ca.crt, for the provider to serve. With the autoscaler in the
# pod it is only the expander's, must be valid for 127.0.0.1, and is made for you if left empty.
tls:
  secretName: ""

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
