# Add your image: --set image.repository=YOUR_REGISTRY/hetzner-autoscaler
config:
  cluster: prod
  expander: [LeastNodes, LeastWaste]
  scaleDownUnneededTime: 10m
  limits:
    maxNodesTotal: 10
    serverLimit: 10
    maxMonthlyCost: 150
  talos:
    # A key of the Secret talos-worker.
    machineConfig: worker.yaml
    image: os=talos
  hetzner:
    network: prod
    sshKeys: [admin]
  pools:
    - name: autoscale-cx43
      serverType: cx43
      location: fsn1
      min: 0
      max: 4
      fallbacks: [{ location: nbg1 }]
      placement:
        region: eu
        tags: [compute]
    - name: autoscale-cx53
      serverType: cx53
      location: fsn1
      min: 0
      max: 4
      placement:
        region: eu
        tags: [compute]
