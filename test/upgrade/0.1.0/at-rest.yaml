# What release 0.1.0 stored in the sandbox. It is a recording, so never edit it to pass a test.
at: 2026-12-01T14:32:06.000Z
config:
  talos:
    version: v1.12.6
  geass:
    enabled: true
  limits:
    maxMonthlyCost: 500
  pools:
    - name: placed
      serverType: cx43
      location: fsn1
      min: 0
      max: 4
      fallbacks:
        - location: nbg1
      placement:
        region: eu
        tags:
          - compute
      labels:
        team: a
      taints:
        - key: team
          value: a
          effect: NoSchedule
      hetzner:
        network: net
        subnet: 10.0.1.0/24
        firewalls:
          - wall
        spread: true
    - name: plain
      serverType: cx33
      location: fsn1
      min: 0
      max: 4
    - name: tuned
      serverType: cx33
      location: hel1
      min: 1
      max: 4
      talos:
        machineConfig: tuned.yaml
    - name: apps
      serverType: cx43
      location: nbg1
      min: 0
      max: 4
      placement:
        region: apps
placementGroups:
  prod-placed-p3lhcqw3:
    hetzner-autoscaler/cluster: prod
    hetzner-autoscaler/cluster-uid: 5f0c2a1e-0000-4000-8000-000000000001
    hetzner-autoscaler/pool: placed
servers:
  plain-5d1e7a90c3b2f846:
    serverType: cx33
    location: fsn1
    created: 2026-12-01T12:00:00.000Z
    image: 101
    labels:
      hcloud/node-group: plain
      hetzner-autoscaler/cluster: prod
      hetzner-autoscaler/cluster-uid: 5f0c2a1e-0000-4000-8000-000000000001
      hetzner-autoscaler/pool: plain
      hetzner-autoscaler/format: "1"
      hetzner-autoscaler/talos: v1.12.6
      hetzner-autoscaler/image: "101"
      hetzner-autoscaler/kubernetes: v1.34.3
      hetzner-autoscaler/config: 1018b7b2379d533ca815da99b21dfc0f
      hetzner-autoscaler/network: 08280f7ab8421dac
      hetzner-autoscaler/hourly: "0.0144"
      hetzner-autoscaler/monthly: "8.99"
      hetzner-autoscaler/ordered-by: provider
  prod-tuned-bt99lx1q:
    serverType: cx33
    location: hel1
    created: 2026-12-01T12:00:00.000Z
    image: 101
    labels:
      hetzner-autoscaler/cluster: prod
      hetzner-autoscaler/cluster-uid: 5f0c2a1e-0000-4000-8000-000000000001
      hetzner-autoscaler/pool: tuned
      hcloud/node-group: tuned
      hetzner-autoscaler/format: "1"
      hetzner-autoscaler/talos: v1.12.6
      hetzner-autoscaler/image: "101"
      hetzner-autoscaler/kubernetes: v1.34.3
      hetzner-autoscaler/config: eb77e3a1a1f328f285d16fd846bd70c7
      hetzner-autoscaler/network: 08280f7ab8421dac
      hetzner-autoscaler/hourly: "0.0144"
      hetzner-autoscaler/monthly: "8.99"
      hetzner-autoscaler/ordered-by: provider
  prod-placed-rsgqkgsd:
    serverType: cx43
    location: nbg1
    created: 2026-12-01T12:01:00.000Z
    image: 101
    network: 201
    placementGroup: prod-placed-p3lhcqw3
    labels:
      hetzner-autoscaler/cluster: prod
      hetzner-autoscaler/cluster-uid: 5f0c2a1e-0000-4000-8000-000000000001
      hetzner-autoscaler/pool: placed
      hcloud/node-group: placed
      hetzner-autoscaler/format: "1"
      hetzner-autoscaler/talos: v1.12.6
      hetzner-autoscaler/image: "101"
      hetzner-autoscaler/kubernetes: v1.34.3
      hetzner-autoscaler/config: 1018b7b2379d533ca815da99b21dfc0f
      hetzner-autoscaler/network: f9fad4fe4094a4b0
      hetzner-autoscaler/hourly: "0.0264"
      hetzner-autoscaler/monthly: "16.49"
  prod-apps-9k2gmqkg:
    serverType: cx43
    location: nbg1
    created: 2026-12-01T12:02:15.000Z
    image: 101
    labels:
      hetzner-autoscaler/cluster: prod
      hetzner-autoscaler/cluster-uid: 5f0c2a1e-0000-4000-8000-000000000001
      hetzner-autoscaler/pool: apps
      hcloud/node-group: apps
      hetzner-autoscaler/format: "1"
      hetzner-autoscaler/talos: v1.12.6
      hetzner-autoscaler/image: "101"
      hetzner-autoscaler/kubernetes: v1.34.3
      hetzner-autoscaler/config: 1018b7b2379d533ca815da99b21dfc0f
      hetzner-autoscaler/network: 08280f7ab8421dac
      hetzner-autoscaler/hourly: "0.0264"
      hetzner-autoscaler/monthly: "16.49"
      hetzner-autoscaler/ordered-by: provider
      hetzner-autoscaler/demand: 689ea33c7a5d46ea
nodes:
  plain-5d1e7a90c3b2f846:
    labels:
      kubernetes.io/hostname: plain-5d1e7a90c3b2f846
      kubernetes.io/os: linux
      kubernetes.io/arch: amd64
      beta.kubernetes.io/os: linux
      beta.kubernetes.io/arch: amd64
      topology.kubernetes.io/region: fsn1
      failure-domain.beta.kubernetes.io/region: fsn1
      topology.kubernetes.io/zone: fsn1-dc14
      failure-domain.beta.kubernetes.io/zone: fsn1-dc14
      node.kubernetes.io/instance-type: cx33
      beta.kubernetes.io/instance-type: cx33
      instance.hetzner.cloud/provided-by: cloud
      csi.hetzner.cloud/location: fsn1
      hetzner-autoscaler/cluster: prod
      hetzner-autoscaler/pool: plain
      hcloud/node-group: plain
    annotations:
      hetzner-autoscaler/applied.v1: '{"labels":{"hetzner-autoscaler/cluster":"prod","hetzner-autoscaler/pool":"plain","hcloud/node-group":"plain"},"taints":[]}'
      hetzner-autoscaler/joined: 2026-12-01T12:02:00.000Z
  prod-tuned-bt99lx1q:
    labels:
      kubernetes.io/hostname: prod-tuned-bt99lx1q
      kubernetes.io/os: linux
      kubernetes.io/arch: amd64
      beta.kubernetes.io/os: linux
      beta.kubernetes.io/arch: amd64
      disk: fast
      hcloud/node-group: tuned
      hetzner-autoscaler/cluster: prod
      hetzner-autoscaler/pool: tuned
      topology.kubernetes.io/region: hel1
      failure-domain.beta.kubernetes.io/region: hel1
      topology.kubernetes.io/zone: hel1-dc2
      failure-domain.beta.kubernetes.io/zone: hel1-dc2
      node.kubernetes.io/instance-type: cx33
      beta.kubernetes.io/instance-type: cx33
      instance.hetzner.cloud/provided-by: cloud
      csi.hetzner.cloud/location: hel1
    annotations:
      hetzner-autoscaler/applied.v1: '{"labels":{"disk":"fast","hetzner-autoscaler/cluster":"prod","hetzner-autoscaler/pool":"tuned","hcloud/node-group":"tuned"},"taints":[]}'
      hetzner-autoscaler/joined: 2026-12-01T12:00:31.200Z
  prod-placed-rsgqkgsd:
    labels:
      kubernetes.io/hostname: prod-placed-rsgqkgsd
      kubernetes.io/os: linux
      kubernetes.io/arch: amd64
      beta.kubernetes.io/os: linux
      beta.kubernetes.io/arch: amd64
      hcloud/node-group: placed
      hetzner-autoscaler/cluster: prod
      hetzner-autoscaler/pool: placed
      tag.geass.dev/compute: "true"
      team: a
      topology.kubernetes.io/region: eu
      topology.kubernetes.io/zone: hetzner-nbg1
      failure-domain.beta.kubernetes.io/region: eu
      failure-domain.beta.kubernetes.io/zone: hetzner-nbg1
      node.kubernetes.io/instance-type: cx43
      beta.kubernetes.io/instance-type: cx43
      instance.hetzner.cloud/provided-by: cloud
      csi.hetzner.cloud/location: nbg1
    annotations:
      hetzner-autoscaler/applied.v1: '{"labels":{"team":"a","hetzner-autoscaler/cluster":"prod","hetzner-autoscaler/pool":"placed","hcloud/node-group":"placed","topology.kubernetes.io/region":"eu","topology.kubernetes.io/zone":"hetzner-nbg1","tag.geass.dev/compute":"true"},"taints":[{"key":"team","value":"a","effect":"NoSchedule"}]}'
      hetzner-autoscaler/joined: 2026-12-01T12:01:31.450Z
      hetzner-autoscaler/placement-group: prod-placed-p3lhcqw3
    taints:
      - key: team
        value: a
        effect: NoSchedule
  prod-apps-9k2gmqkg:
    labels:
      kubernetes.io/hostname: prod-apps-9k2gmqkg
      kubernetes.io/os: linux
      kubernetes.io/arch: amd64
      beta.kubernetes.io/os: linux
      beta.kubernetes.io/arch: amd64
      hcloud/node-group: apps
      hetzner-autoscaler/cluster: prod
      hetzner-autoscaler/pool: apps
      topology.kubernetes.io/region: apps
      topology.kubernetes.io/zone: hetzner-nbg1
      failure-domain.beta.kubernetes.io/region: apps
      failure-domain.beta.kubernetes.io/zone: hetzner-nbg1
      node.kubernetes.io/instance-type: cx43
      beta.kubernetes.io/instance-type: cx43
      instance.hetzner.cloud/provided-by: cloud
      csi.hetzner.cloud/location: nbg1
    annotations:
      hetzner-autoscaler/applied.v1: '{"labels":{"hetzner-autoscaler/cluster":"prod","hetzner-autoscaler/pool":"apps","hcloud/node-group":"apps","topology.kubernetes.io/region":"apps","topology.kubernetes.io/zone":"hetzner-nbg1"},"taints":[]}'
      hetzner-autoscaler/joined: 2026-12-01T12:02:46.200Z
lease:
  holderIdentity: provider
  acquireTime: 2026-12-01T12:00:00.000000Z
  renewTime: 2026-12-01T14:32:05.000000Z
  leaseDurationSeconds: 60
configMap:
  images.v1: '{"placed/amd64":101,"plain/amd64":101,"tuned/amd64":101,"apps/amd64":101}'
  registered.v1: '{"placed":[{"labels":["failure-domain.beta.kubernetes.io/region","failure-domain.beta.kubernetes.io/zone","hcloud/node-group","hetzner-autoscaler/cluster","hetzner-autoscaler/pool","tag.geass.dev/compute","team","topology.kubernetes.io/region","topology.kubernetes.io/zone"],"taints":["team:NoSchedule"]}],"plain":[{"labels":["hcloud/node-group","hetzner-autoscaler/cluster","hetzner-autoscaler/pool"],"taints":[]}],"tuned":[{"labels":["disk","hcloud/node-group","hetzner-autoscaler/cluster","hetzner-autoscaler/pool"],"taints":[]}],"apps":[{"labels":["failure-domain.beta.kubernetes.io/region","failure-domain.beta.kubernetes.io/zone","hcloud/node-group","hetzner-autoscaler/cluster","hetzner-autoscaler/pool","topology.kubernetes.io/region","topology.kubernetes.io/zone"],"taints":[]}]}'
  rollout.v1: '{"state":"idle","remaining":0,"nodes":[],"target":"5acdac82cf9c321a","answered":0}'
  capacities.v1: '{"cx33":{"millicores":4000,"memoryBytes":8127717376,"storageBytes":78389387264},"cx43":{"millicores":8000,"memoryBytes":16372285440,"storageBytes":158389387264}}'
  bills.v1: '{"at":1796133780000,"pools":{"tuned":{"hours":3,"cost":"0.0432"},"placed":{"hours":4,"cost":"0.1056"},"plain":{"hours":3,"cost":"0.0432"},"apps":{"hours":3,"cost":"0.0792"}}}'
  geass-receipts.v1: '{"689ea33c7a5d46ea":{"wanted":1,"servers":["prod-apps-9k2gmqkg"],"retried":false}}'
geassAppUid: 00000000-0000-4000-8000-000000000057
groups:
  placed: 0
  placed/cx43/nbg1: 1
  plain: 1
  tuned: 1
  apps: 1
billed:
  placed: 4 h, 0.1056
  plain: 3 h, 0.0432
  tuned: 3 h, 0.0432
  apps: 3 h, 0.0792
billedThreeHoursLater:
  placed: 7 h, 0.1848
  plain: 6 h, 0.0864
  tuned: 6 h, 0.0864
  apps: 6 h, 0.1584
