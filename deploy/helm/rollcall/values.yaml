image:
  # Build it from the Dockerfile, and push it where your cluster can pull it.
  repository: rollcall
  # The chart's appVersion by default.
  tag: ''
  pullPolicy: IfNotPresent
  pullSecrets: []

# Required: a Secret with the keys DATABASE_URL, REDIS_URL, ROLLCALL_ROOT_TOKEN and ROLLCALL_SEAL_KEYS.
existingSecret: ''

# Where clients reach the TLS port. By default, the Service's name inside the cluster.
publicUrl: ''

# A kubernetes.io/tls Secret for that port. By default Rollcall's own CA issues the certificate.
tlsSecret: ''

# A Secret whose key providers.yaml lists credential providers. The image must hold their plugins.
providerSecret: ''

# Any other setting, for every role, such as ROLLCALL_ALLOWED_CIDRS: 10.0.0.0/8
settings: {}

serviceAccount:
  # Needed only for "rollcall cluster add --in-cluster".
  mountToken: false
  annotations: {}

service:
  type: ClusterIP
  annotations: {}

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

api:
  replicas: 2
  resources: { requests: { cpu: 100m, memory: 256Mi } }
prober:
  # One Deployment for each. Its replicas cover for each other.
  partitions: 1
  replicas: 1
  resources: { requests: { cpu: 250m, memory: 384Mi } }
notifier:
  replicas: 2
  resources: { requests: { cpu: 50m, memory: 192Mi } }
bridge:
  replicas: 1
  resources: { requests: { cpu: 50m, memory: 256Mi } }

nodeSelector: {}
tolerations: []
