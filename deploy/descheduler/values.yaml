# Values for the descheduler's own Helm chart, version 0.36. See docs/install.md.
#
# The autoscaler adds and removes nodes, but never moves a pod to a better one. The descheduler
# evicts pods that are badly placed, and the autoscaler then removes the nodes that this empties.
kind: Deployment
replicas: 1
deschedulingInterval: 30m

nodeSelector:
  node-role.kubernetes.io/control-plane: ""
tolerations:
  - key: node-role.kubernetes.io/control-plane
    operator: Exists
    effect: NoSchedule

deschedulerPolicy:
  # For each pass. Disruption budgets hold as well, since pods leave through the eviction API.
  maxNoOfPodsToEvictPerNode: 2
  maxNoOfPodsToEvictPerNamespace: 2
  profiles:
    - name: default
      pluginConfig:
        - name: DefaultEvictor
          args:
            # Without this, an evicted pod could go Pending and buy a new server.
            nodeFit: true
            podProtections:
              # On top of the defaults: DaemonSet, system-critical, local-storage and failed bare pods.
              extraEnabled: [PodsWithPVC]
        - name: RemovePodsViolatingNodeAffinity
          args:
            nodeAffinityType: [requiredDuringSchedulingIgnoredDuringExecution]
        - name: RemovePodsViolatingNodeTaints
        - name: RemovePodsViolatingInterPodAntiAffinity
        - name: RemovePodsViolatingTopologySpreadConstraint
          args:
            constraints: [DoNotSchedule]
        - name: RemoveDuplicates
        - name: HighNodeUtilization
          args:
            # Percent requested. The default scheduler favours empty nodes, so a higher threshold
            # only moves pods back and forth.
            thresholds:
              cpu: 15
              memory: 15
      plugins:
        deschedule:
          enabled:
            - RemovePodsViolatingNodeAffinity
            - RemovePodsViolatingNodeTaints
            - RemovePodsViolatingInterPodAntiAffinity
        balance:
          enabled:
            - RemovePodsViolatingTopologySpreadConstraint
            - RemoveDuplicates
            - HighNodeUtilization
