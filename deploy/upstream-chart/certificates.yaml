# For cert-manager. The authority signs nothing else, since whoever holds one of its certificates
# can buy and delete servers.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: { name: hetzner-autoscaler-self-signed, namespace: kube-system }
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: { name: hetzner-autoscaler-authority, namespace: kube-system }
spec:
  isCA: true
  commonName: hetzner-autoscaler authority
  secretName: hetzner-autoscaler-authority
  duration: 87600h
  issuerRef: { name: hetzner-autoscaler-self-signed }
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: { name: hetzner-autoscaler, namespace: kube-system }
spec:
  ca: { secretName: hetzner-autoscaler-authority }
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: { name: hetzner-autoscaler-server, namespace: kube-system }
spec:
  secretName: hetzner-autoscaler-server
  dnsNames: [hetzner-autoscaler.kube-system.svc]
  usages: [digital signature, server auth]
  issuerRef: { name: hetzner-autoscaler }
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: { name: hetzner-autoscaler-client, namespace: kube-system }
spec:
  secretName: hetzner-autoscaler-client
  commonName: cluster-autoscaler
  # Long, because the cluster-autoscaler reads its certificate only when it starts.
  duration: 43800h
  usages: [digital signature, client auth]
  issuerRef: { name: hetzner-autoscaler }
