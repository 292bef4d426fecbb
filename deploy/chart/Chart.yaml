apiVersion: v2
name: hetzner-autoscaler
description: The Kubernetes cluster-autoscaler with a Hetzner Cloud provider for Talos pools
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.31.0-0"
