apiVersion: v2
name: rollcall
description: A registry of Kubernetes clusters, on your own PostgreSQL and Redis.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: '>=1.25.0-0'
