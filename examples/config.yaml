# yaml-language-server: $schema=../config.schema.json
# Two pools beside six static nodes. The ceilings count those too, so four servers can be added.
cluster: prod
expander: [LeastNodes, LeastWaste]
scaleDownUnneededTime: 10m

limits:
  maxNodesTotal: 10
  serverLimit: 10

talos:
  machineConfig: worker.yaml
  image: os=talos

hetzner:
  network: prod
  # Talos does not use the key, but without one Hetzner mails a root password for each server.
  sshKeys: [admin]

pools:
  - name: autoscale-cx43
    serverType: cx43
    location: fsn1
    min: 0
    max: 4
  - name: autoscale-cx53
    serverType: cx53
    location: fsn1
    min: 0
    max: 4
