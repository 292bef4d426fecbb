# yaml-language-server: $schema=../config.schema.json
# Regions, sites and tags for Geass, with fallbacks, a cost ceiling and nightly recycling.
cluster: prod
expander: [Price, Spread]

limits:
  maxNodesTotal: 20
  maxMonthlyCost: 250

talos:
  machineConfig: worker.yaml
  image: os=talos

hetzner:
  network: prod
  sshKeys: [admin]

recycle:
  maxAge: 30d
  windows:
    - { schedule: "0 2 * * *", duration: 3h, timeZone: Europe/Berlin }

geass:
  enabled: true

pools:
  - name: general
    serverType: cx43
    location: fsn1
    min: 1
    max: 8
    fallbacks:
      - location: nbg1
      - serverType: cpx42
    placement:
      region: eu
      tags: [compute]
    hetzner:
      spread: true

  - name: hipaa
    serverType: cx43
    location: nbg1
    max: 3
    placement:
      region: eu
      tags:
        - { name: hipaa, compliance: true }

  - name: batch
    serverType: cx53
    location: fsn1
    max: 4
    scaleDownUnneededTime: 2m
    labels: { team: ml }
    taints:
      - { key: dedicated, value: ml, effect: NoSchedule }
