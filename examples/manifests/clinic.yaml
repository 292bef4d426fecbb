# A Geass project whose data has to stay on hipaa nodes, with an app and an HA database.
# hetzner-autoscaler geass check --config examples/placement.yaml -f examples/manifests/clinic.yaml
apiVersion: geass.geass.dev/v1alpha1
kind: GeassProject
metadata:
  name: clinic
  namespace: geass-system
spec:
  clusterRef: { name: default }
  environments: [production]
  region: eu
  requiredTags: [hipaa]
---
apiVersion: geass.geass.dev/v1alpha1
kind: GeassApp
metadata:
  name: portal
  namespace: geass-system
spec:
  project: clinic
  environment: production
  source:
    image: { image: registry.example/portal:1.0 }
  deploy: { enabled: true }
  replicas: 2
  resources:
    requests: { cpu: 500m, memory: 1Gi }
---
apiVersion: geass.geass.dev/v1alpha1
kind: GeassDatabase
metadata:
  name: records
  namespace: geass-system
spec:
  project: clinic
  environment: production
  engine: Postgres
  highAvailability: true
  deploy: { enabled: true }
