version: v1alpha1
machine:
  type: worker
  token: fake00.machinetokenfake
  ca:
    crt: ZmFrZSBjZXJ0aWZpY2F0ZQ==
    key: ""
  kubelet:
    image: ghcr.io/siderolabs/kubelet:v1.34.3
    extraArgs:
      cloud-provider: external
cluster:
  id: ZmFrZSBjbHVzdGVyIGlk
  secret: ZmFrZSBjbHVzdGVyIHNlY3JldA==
  clusterName: prod
  controlPlane:
    endpoint: https://kubernetes.example.com:6443
  token: fake00.clustertokenfake
  ca:
    crt: ZmFrZSBjZXJ0aWZpY2F0ZQ==
    key: ""
  externalCloudProvider:
    enabled: true
