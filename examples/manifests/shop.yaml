# hetzner-autoscaler plan --config examples/config.yaml -f examples/manifests/shop.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 12
  selector:
    matchLabels: { app: shop }
  template:
    metadata:
      labels: { app: shop }
    spec:
      containers:
        - name: shop
          image: registry.example/shop:1.0
          resources:
            requests: { cpu: 1500m, memory: 2Gi }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: reindex
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: reindex
          image: registry.example/reindex:1.0
          resources:
            requests: { cpu: 10, memory: 20Gi }
