# For the cluster-autoscaler's own chart, beside a release named hetzner-autoscaler in kube-system.
cloudProvider: externalgrpc
# Unused, but without it that chart makes no Deployment.
autoDiscovery:
  clusterName: unused

# For deploy/chart/values-example.yaml. `hetzner-autoscaler render autoscaler-flags` prints yours.
extraArgs:
  cloud-config: /etc/hetzner-autoscaler/ca/cloud-config.yaml
  expander: grpc,most-pods,least-nodes,least-waste
  grpc-expander-url: hetzner-autoscaler.kube-system.svc:8088
  grpc-expander-cert: /etc/hetzner-autoscaler/client/ca.crt
  node-info-cache-expire-time: 1m
  startup-taint: node.cloudprovider.kubernetes.io/uninitialized
  max-node-provision-time: 20m
  scale-down-unneeded-time: 10m

extraVolumes:
  - name: cloud-config
    configMap:
      name: hetzner-autoscaler-config
      items: [{ key: cloud-config.yaml, path: cloud-config.yaml }]
  - name: client
    secret:
      secretName: hetzner-autoscaler-client
extraVolumeMounts:
  - { name: cloud-config, mountPath: /etc/hetzner-autoscaler/ca, readOnly: true }
  - { name: client, mountPath: /etc/hetzner-autoscaler/client, readOnly: true }

nodeSelector:
  node-role.kubernetes.io/control-plane: ""
tolerations:
  - key: node-role.kubernetes.io/control-plane
    operator: Exists
    effect: NoSchedule
