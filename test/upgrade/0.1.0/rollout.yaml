# What release 0.1.0 stored in the sandbox. It is a recording, so never edit it to pass a test.
# Each scene is a JSON merge patch on the scene that its `after` names.
settled:
  at: 2026-12-01T12:03:06.000Z
  config:
    talos:
      version: v1.12.6
    pools:
      - name: workers
        serverType: cx43
        location: fsn1
        min: 0
        max: 3
  servers:
    prod-workers-bt99lx1q:
      serverType: cx43
      location: fsn1
      created: 2026-12-01T12:00:00.000Z
      image: 101
      labels:
        hetzner-autoscaler/cluster: prod
        hetzner-autoscaler/cluster-uid: 5f0c2a1e-0000-4000-8000-000000000001
        hetzner-autoscaler/pool: workers
        hcloud/node-group: workers
        hetzner-autoscaler/format: "1"
        hetzner-autoscaler/talos: v1.12.6
        hetzner-autoscaler/image: "101"
        hetzner-autoscaler/kubernetes: v1.34.3
        hetzner-autoscaler/config: 1018b7b2379d533ca815da99b21dfc0f
        hetzner-autoscaler/network: 08280f7ab8421dac
        hetzner-autoscaler/hourly: "0.0264"
        hetzner-autoscaler/monthly: "16.49"
    prod-workers-9rsgqkgs:
      serverType: cx43
      location: fsn1
      created: 2026-12-01T12:00:33.000Z
      image: 101
      labels:
        hetzner-autoscaler/cluster: prod
        hetzner-autoscaler/cluster-uid: 5f0c2a1e-0000-4000-8000-000000000001
        hetzner-autoscaler/pool: workers
        hcloud/node-group: workers
        hetzner-autoscaler/format: "1"
        hetzner-autoscaler/talos: v1.12.6
        hetzner-autoscaler/image: "101"
        hetzner-autoscaler/kubernetes: v1.34.3
        hetzner-autoscaler/config: 1018b7b2379d533ca815da99b21dfc0f
        hetzner-autoscaler/network: 08280f7ab8421dac
        hetzner-autoscaler/hourly: "0.0264"
        hetzner-autoscaler/monthly: "16.49"
  nodes:
    prod-workers-bt99lx1q:
      labels:
        kubernetes.io/hostname: prod-workers-bt99lx1q
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
        beta.kubernetes.io/os: linux
        beta.kubernetes.io/arch: amd64
        hcloud/node-group: workers
        hetzner-autoscaler/cluster: prod
        hetzner-autoscaler/pool: workers
        topology.kubernetes.io/region: fsn1
        failure-domain.beta.kubernetes.io/region: fsn1
        topology.kubernetes.io/zone: fsn1-dc14
        failure-domain.beta.kubernetes.io/zone: fsn1-dc14
        node.kubernetes.io/instance-type: cx43
        beta.kubernetes.io/instance-type: cx43
        instance.hetzner.cloud/provided-by: cloud
        csi.hetzner.cloud/location: fsn1
      annotations:
        hetzner-autoscaler/applied.v1: '{"labels":{"hetzner-autoscaler/cluster":"prod","hetzner-autoscaler/pool":"workers","hcloud/node-group":"workers"},"taints":[]}'
        hetzner-autoscaler/joined: 2026-12-01T12:00:31.200Z
    prod-workers-9rsgqkgs:
      labels:
        kubernetes.io/hostname: prod-workers-9rsgqkgs
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
        beta.kubernetes.io/os: linux
        beta.kubernetes.io/arch: amd64
        hcloud/node-group: workers
        hetzner-autoscaler/cluster: prod
        hetzner-autoscaler/pool: workers
        topology.kubernetes.io/region: fsn1
        failure-domain.beta.kubernetes.io/region: fsn1
        topology.kubernetes.io/zone: fsn1-dc14
        failure-domain.beta.kubernetes.io/zone: fsn1-dc14
        node.kubernetes.io/instance-type: cx43
        beta.kubernetes.io/instance-type: cx43
        instance.hetzner.cloud/provided-by: cloud
        csi.hetzner.cloud/location: fsn1
      annotations:
        hetzner-autoscaler/applied.v1: '{"labels":{"hetzner-autoscaler/cluster":"prod","hetzner-autoscaler/pool":"workers","hcloud/node-group":"workers"},"taints":[]}'
        hetzner-autoscaler/joined: 2026-12-01T12:01:04.200Z
  web:
    uid: 00000000-0000-4000-8000-000000000046
    maxUnavailable: 1
    on:
      - prod-workers-bt99lx1q
      - prod-workers-9rsgqkgs
  lease:
    holderIdentity: provider
    acquireTime: 2026-12-01T12:00:00.000000Z
    renewTime: 2026-12-01T12:03:05.000000Z
    leaseDurationSeconds: 60
  configMap:
    images.v1: '{"workers/amd64":101}'
    registered.v1: '{"workers":[{"labels":["hcloud/node-group","hetzner-autoscaler/cluster","hetzner-autoscaler/pool"],"taints":[]}]}'
    rollout.v1: '{"state":"idle","remaining":0,"nodes":[],"target":"6751d478d93f298b","answered":0}'
    capacities.v1: '{"cx43":{"millicores":8000,"memoryBytes":16372285440,"storageBytes":158389387264}}'
    bills.v1: '{"at":1796126460000,"pools":{"workers":{"hours":2,"cost":"0.0528"}}}'
replacing, before its server:
  after: settled
  config:
    talos:
      version: v1.12.7
  nodes:
    prod-workers-9rsgqkgs:
      annotations:
        hetzner-autoscaler/recycle.v1: '{"step":"replacing","since":1796126586000,"began":1796126586000,"keepThree":true}'
replacing, with its server:
  after: replacing, before its server
  at: 2026-12-01T12:03:26.000Z
  servers:
    prod-workers-lhcqw3lj:
      serverType: cx43
      location: fsn1
      created: 2026-12-01T12:03:16.000Z
      image: 102
      labels:
        hetzner-autoscaler/cluster: prod
        hetzner-autoscaler/cluster-uid: 5f0c2a1e-0000-4000-8000-000000000001
        hetzner-autoscaler/pool: workers
        hcloud/node-group: workers
        hetzner-autoscaler/format: "1"
        hetzner-autoscaler/talos: v1.12.7
        hetzner-autoscaler/image: "102"
        hetzner-autoscaler/kubernetes: v1.34.3
        hetzner-autoscaler/config: 1018b7b2379d533ca815da99b21dfc0f
        hetzner-autoscaler/network: 08280f7ab8421dac
        hetzner-autoscaler/hourly: "0.0264"
        hetzner-autoscaler/monthly: "16.49"
        hetzner-autoscaler/ordered-by: provider
        hetzner-autoscaler/replaces: prod-workers-9rsgqkgs
      userData: |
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
              node-labels: "hcloud/node-group=workers,hetzner-autoscaler/cluster=prod,hetzner-autoscaler/pool=workers"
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
  nodes:
    prod-workers-9rsgqkgs:
      annotations:
        cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"
        hetzner-autoscaler/holds-scale-down: "true"
  lease:
    renewTime: 2026-12-01T12:03:25.000000Z
  configMap:
    images.v1: '{"workers/amd64":102}'
    rollout.v1: '{"state":"running","remaining":2,"nodes":[{"name":"prod-workers-9rsgqkgs","pool":"workers","cause":"outdated","why":"Talos v1.12.6 is to become v1.12.7","step":"replacing","detail":"its replacement prod-workers-lhcqw3lj is not Ready yet"},{"name":"prod-workers-bt99lx1q","pool":"workers","cause":"outdated","why":"Talos v1.12.6 is to become v1.12.7","step":"waiting","detail":"it waits for its turn"}],"target":"9eaf37ce7657f8b5","answered":0}'
cordoned:
  after: replacing, with its server
  at: 2026-12-01T12:03:48.000Z
  servers:
    prod-workers-lhcqw3lj:
      userData: null
  nodes:
    prod-workers-9rsgqkgs:
      labels:
        node.kubernetes.io/exclude-from-external-load-balancers: "true"
      annotations:
        hetzner-autoscaler/recycle.v1: '{"step":"draining","since":1796126628000,"began":1796126586000,"keepThree":true,"cordoned":true,"excluded":true}'
      unschedulable: true
    prod-workers-lhcqw3lj:
      labels:
        kubernetes.io/hostname: prod-workers-lhcqw3lj
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
        beta.kubernetes.io/os: linux
        beta.kubernetes.io/arch: amd64
        hcloud/node-group: workers
        hetzner-autoscaler/cluster: prod
        hetzner-autoscaler/pool: workers
        topology.kubernetes.io/region: fsn1
        failure-domain.beta.kubernetes.io/region: fsn1
        topology.kubernetes.io/zone: fsn1-dc14
        failure-domain.beta.kubernetes.io/zone: fsn1-dc14
        node.kubernetes.io/instance-type: cx43
        beta.kubernetes.io/instance-type: cx43
        instance.hetzner.cloud/provided-by: cloud
        csi.hetzner.cloud/location: fsn1
      annotations:
        hetzner-autoscaler/applied.v1: '{"labels":{"hetzner-autoscaler/cluster":"prod","hetzner-autoscaler/pool":"workers","hcloud/node-group":"workers"},"taints":[]}'
        hetzner-autoscaler/joined: 2026-12-01T12:03:47.200Z
        cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"
        hetzner-autoscaler/holds-scale-down: "true"
  lease:
    renewTime: 2026-12-01T12:03:45.000000Z
draining:
  after: cordoned
  nodes:
    prod-workers-9rsgqkgs:
      taints:
        - key: node.kubernetes.io/unschedulable
          effect: NoSchedule
  web:
    on:
      - prod-workers-bt99lx1q
      - prod-workers-lhcqw3lj
  configMap:
    rollout.v1: '{"state":"running","remaining":2,"nodes":[{"name":"prod-workers-9rsgqkgs","pool":"workers","cause":"outdated","why":"Talos v1.12.6 is to become v1.12.7","step":"draining","detail":"pod default/web-00048 is still terminating"},{"name":"prod-workers-bt99lx1q","pool":"workers","cause":"outdated","why":"Talos v1.12.6 is to become v1.12.7","step":"waiting","detail":"it waits for its turn"}],"target":"9eaf37ce7657f8b5","answered":0}'
    evicted.v1: '[{"node":"prod-workers-9rsgqkgs","since":1796126628000,"owners":{"00000000-0000-4000-8000-000000000046":0}}]'
deleting:
  after: draining
  at: 2026-12-01T12:03:54.000Z
  nodes:
    prod-workers-lhcqw3lj:
      annotations:
        cluster-autoscaler.kubernetes.io/scale-down-disabled: null
        hetzner-autoscaler/holds-scale-down: null
  lease:
    renewTime: 2026-12-01T12:03:50.000000Z
  configMap:
    rollout.v1: '{"state":"running","remaining":3,"nodes":[{"name":"prod-workers-9rsgqkgs","pool":"workers","cause":"drained","why":"it is drained","step":"deleting","detail":"its server is being deleted"},{"name":"prod-workers-9rsgqkgs","pool":"workers","cause":"outdated","why":"Talos v1.12.6 is to become v1.12.7","step":"deleting","detail":"its server is being deleted"},{"name":"prod-workers-bt99lx1q","pool":"workers","cause":"outdated","why":"Talos v1.12.6 is to become v1.12.7","step":"waiting","detail":"it waits for its turn"}],"target":"9eaf37ce7657f8b5","answered":0}'
deleted, but for its Node:
  after: deleting
  at: 2026-12-01T12:04:34.641Z
  servers:
    prod-workers-9rsgqkgs: null
  lease:
    renewTime: 2026-12-01T12:04:30.000000Z
  configMap:
    rollout.v1: '{"state":"running","remaining":2,"nodes":[{"name":"prod-workers-9rsgqkgs","pool":"workers","cause":"drained","why":"it is drained","step":"deleting","detail":"its server is being deleted"},{"name":"prod-workers-bt99lx1q","pool":"workers","cause":"outdated","why":"Talos v1.12.6 is to become v1.12.7","step":"waiting","detail":"it waits for its turn"}],"target":"9eaf37ce7657f8b5","answered":0}'
    bills.v1: '{"at":1796126640000,"pools":{"workers":{"hours":3,"cost":"0.0792"}}}'
draining at a ceiling:
  after: settled
  at: 2026-12-01T12:03:06.100Z
  config:
    talos:
      version: v1.12.7
    pools:
      - name: workers
        serverType: cx43
        location: fsn1
        min: 0
        max: 2
  nodes:
    prod-workers-9rsgqkgs:
      labels:
        node.kubernetes.io/exclude-from-external-load-balancers: "true"
      annotations:
        hetzner-autoscaler/recycle.v1: '{"step":"draining","since":1796126586000,"began":1796126586000,"keepThree":true,"cordoned":true,"excluded":true}'
        cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"
        hetzner-autoscaler/holds-scale-down: "true"
      taints:
        - key: node.kubernetes.io/unschedulable
          effect: NoSchedule
      unschedulable: true
  web:
    on:
      - prod-workers-bt99lx1q
      - ""
  configMap:
    images.v1: '{"workers/amd64":102}'
    rollout.v1: '{"state":"running","remaining":2,"nodes":[{"name":"prod-workers-9rsgqkgs","pool":"workers","cause":"outdated","why":"Talos v1.12.6 is to become v1.12.7","step":"draining","detail":"pod default/web-00048 is still terminating"},{"name":"prod-workers-bt99lx1q","pool":"workers","cause":"outdated","why":"Talos v1.12.6 is to become v1.12.7","step":"waiting","detail":"it waits for its turn"}],"target":"c98dd6602a1ffa81","answered":0}'
    evicted.v1: '[{"node":"prod-workers-9rsgqkgs","since":1796126586000,"owners":{"00000000-0000-4000-8000-000000000046":0}}]'
blocked:
  after: cordoned
  at: 2026-12-01T12:19:48.000Z
  nodes:
    prod-workers-9rsgqkgs:
      labels:
        node.kubernetes.io/exclude-from-external-load-balancers: null
      annotations:
        hetzner-autoscaler/recycle.v1: '{"step":"blocked","since":1796127528000,"began":1796126586000,"keepThree":true,"obstacle":"its drain was given up after 15m: pod default/web-00048 may not be evicted under disruption budget default/web"}'
        cluster-autoscaler.kubernetes.io/scale-down-disabled: null
        hetzner-autoscaler/holds-scale-down: null
      unschedulable: null
    prod-workers-lhcqw3lj:
      annotations:
        cluster-autoscaler.kubernetes.io/scale-down-disabled: null
        hetzner-autoscaler/holds-scale-down: null
  web:
    maxUnavailable: 0
  lease:
    renewTime: 2026-12-01T12:19:45.000000Z
  configMap:
    rollout.v1: '{"state":"blocked","remaining":2,"nodes":[{"name":"prod-workers-9rsgqkgs","pool":"workers","cause":"outdated","why":"Talos v1.12.6 is to become v1.12.7","step":"blocked","detail":"its drain was given up after 15m: pod default/web-00048 may not be evicted under disruption budget default/web; now disruption budget default/web allows 0 evictions, and covers pod default/web-00048"},{"name":"prod-workers-bt99lx1q","pool":"workers","cause":"outdated","why":"Talos v1.12.6 is to become v1.12.7","step":"waiting","detail":"disruption budget default/web allows 0 evictions, and covers pod default/web-00047"}],"target":"9eaf37ce7657f8b5","answered":0}'
    bills.v1: '{"at":1796126640000,"pools":{"workers":{"hours":3,"cost":"0.0792"}}}'
    evicted.v1: "[]"
paused:
  after: settled
  at: 2026-12-01T12:05:06.000Z
  config:
    talos:
      version: v1.12.7
  lease:
    renewTime: 2026-12-01T12:05:05.000000Z
  configMap:
    images.v1: '{"workers/amd64":102}'
    rollout.v1: '{"state":"paused","remaining":2,"nodes":[{"name":"prod-workers-9rsgqkgs","pool":"workers","cause":"outdated","why":"Talos v1.12.6 is to become v1.12.7","step":"waiting","detail":"recycling is paused; `recycle resume` goes on"},{"name":"prod-workers-bt99lx1q","pool":"workers","cause":"outdated","why":"Talos v1.12.6 is to become v1.12.7","step":"waiting","detail":"recycling is paused; `recycle resume` goes on"}],"target":"9eaf37ce7657f8b5","answered":0}'
    paused.v1: "true"
requested:
  after: settled
  at: 2026-12-01T12:05:06.000Z
  nodes:
    prod-workers-bt99lx1q:
      annotations:
        hetzner-autoscaler/recycle-requested: 2026-12-01T12:04:06.000Z
  lease:
    renewTime: 2026-12-01T12:05:05.000000Z
  configMap:
    rollout.v1: '{"state":"paused","remaining":1,"nodes":[{"name":"prod-workers-bt99lx1q","pool":"workers","cause":"outdated","why":"an operator asked for it","step":"waiting","detail":"recycling is paused; `recycle resume` goes on"}],"target":"6751d478d93f298b","answered":0}'
    paused.v1: "true"
shrinking:
  after: settled
  at: 2026-12-01T12:08:06.000Z
  config:
    pools:
      - name: workers
        serverType: cx43
        location: fsn1
        min: 0
        max: 1
  web:
    on:
      - prod-workers-bt99lx1q
  lease:
    renewTime: 2026-12-01T12:08:05.000000Z
  configMap:
    rollout.v1: '{"state":"waiting","remaining":1,"nodes":[{"name":"prod-workers-9rsgqkgs","pool":"workers","cause":"surplus","why":"the max of pool workers is now 1","step":"waiting","detail":"the max of pool workers is now 1, which can be undone until 2026-12-01T12:13:06.000Z"}],"target":"e34cff23b071f982","answered":0}'
    shrinking.v1: '{"workers":{"since":1796126586000,"max":1}}'
