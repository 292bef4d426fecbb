# For this project's chart, on top of your own values: the provider alone, behind mutual TLS.
autoscaler:
  enabled: false
tls:
  secretName: hetzner-autoscaler-server
