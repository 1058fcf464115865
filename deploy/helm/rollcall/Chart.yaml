apiVersion: v2
name: rollcall
description: A registry of Kubernetes clusters, on your own PostgreSQL and Redis.
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: '>=1.25.0-0'
