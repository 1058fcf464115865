image:
  # Build it from the Dockerfile, and push it where your cluster can pull it.
  repository: rollcall
  # The chart's appVersion by default. Keep the quotes, or YAML reads 1.10 as 1.1.
  tag: ''
  pullPolicy: IfNotPresent
  pullSecrets: []

# Required: a Secret with the keys DATABASE_URL, REDIS_URL, ROLLCALL_ROOT_TOKEN and ROLLCALL_SEAL_KEYS.
existingSecret: ''

# Where clients reach the TLS port. By default the Ingress, else the Service's name inside the cluster.
publicUrl: ''

# A kubernetes.io/tls Secret for that port. By default Rollcall's own CA issues the certificate.
tlsSecret: ''

# A Secret whose key providers.yaml lists credential providers. The image must hold their plugins.
providerSecret: ''

# Any other setting, for every role, such as ROLLCALL_ALLOWED_CIDRS: 10.0.0.0/8
settings: {}

# For every role, as in a pod's spec: secret settings, a CA, a provider's files.
extraEnv: []
extraEnvFrom: []
extraVolumes: []
extraVolumeMounts: []

# runAsUser and runAsGroup are 1000 unless set here, or unless OpenShift is there to choose them.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: { type: RuntimeDefault }

serviceAccount:
  # Needed only for "rollcall cluster add --in-cluster".
  mountToken: false
  annotations: {}

service:
  type: ClusterIP
  # PreferDualStack, for an address in each family.
  ipFamilyPolicy: ''
  annotations: {}

ingress:
  enabled: false
  host: ''
  className: ''
  # A kubernetes.io/tls Secret for the host. By default the controller's own certificate.
  tlsSecret: ''
  annotations: {}

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
  # To scrape /v1/metrics: for each org, the Secret that holds a viewer's token.
  # For example, default: { name: rollcall-metrics, key: token }
  orgTokens: {}

api:
  replicas: 2
  # How long a pod that is told to stop goes on serving.
  preStopSeconds: 5
  resources: { requests: { cpu: 100m, memory: 256Mi } }
prober:
  # They share the fleet by themselves. 2 by default, or 1 for each partition.
  replicas: null
  # Where they run, such as eu-west. Set it if probers elsewhere use the same database.
  location: ''
  # From 1 to 24: a Deployment for each fixed part of the fleet, in place of sharing.
  partitions: null
  resources: { requests: { cpu: 250m, memory: 384Mi } }
notifier:
  replicas: 2
  resources: { requests: { cpu: 50m, memory: 192Mi } }
bridge:
  replicas: 1
  resources: { requests: { cpu: 50m, memory: 256Mi } }

nodeSelector: {}
tolerations: []
