# KSail reads this file alone. Its own autoscaler is off, so that two never run at once.
apiVersion: ksail.io/v1alpha1
kind: Cluster
metadata:
  name: prod
spec:
  cluster:
    distribution: Talos
    provider: Hetzner
    controlPlanes: 3
    workers: 3
    kubernetesVersion: v1.34.3
    talos:
      version: v1.12.6
      extensions:
        - siderolabs/iscsi-tools
        - siderolabs/util-linux-tools
    autoscaler:
      node:
        enabled: false
        expander: [LeastNodes, LeastWaste]
        maxNodesTotal: 9
        scaleDownUnneededTime: 10m
        pools:
          - { name: autoscale-cx43, serverType: cx43, location: fsn1, min: 0, max: 4 }
          - { name: autoscale-cx53, serverType: cx53, location: fsn1, min: 0, max: 4 }
  provider:
    hetzner:
      serverLimit: 10
      sshKeyName: admin
