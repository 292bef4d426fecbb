# yaml-language-server: $schema=../../config.schema.json
# Goes on top of the KSail file:
#   hetzner-autoscaler validate --config ksail.yaml --config autoscaler.yaml
enabled: true

limits:
  maxMonthlyCost: 150

talos:
  machineConfig: ../worker.yaml
  buildSnapshots: true

hetzner:
  # The names that KSail's autoscaler gives.
  serverName: "{pool}-{hex}"

# Pools merge by name, so this adds placement to one that the KSail file defines.
pools:
  - name: autoscale-cx43
    placement:
      region: eu
      tags: [compute]
