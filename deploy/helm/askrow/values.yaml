image:
  # Where you pushed the image that deploy/Dockerfile builds. Required.
  repository: ""
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The text of askrow.toml: --set-file config=askrow.toml. It becomes a ConfigMap, so refer to secrets as ${VARIABLES}.
config: ""

# Variables that are not secret, such as ASKROW_MODEL and ASKROW_WEAVIATE_URL.
env: {}

# The name of your own Secret, whose keys become variables. It or `secrets` must hold ASKROW_REDIS_URL.
existingSecret: ""
# Variables for a Secret that the chart makes. Helm keeps them in the release's history.
secrets: {}

bot:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    # The API draws charts and sends large results from the bot.
    limits: {memory: 512Mi}

worker:
  # Ignored when autoscaling is enabled.
  replicas: 2
  # Questions that one worker answers at once. Each is a thread, so more of them take little memory.
  concurrency: 64
  # Longer than budget.seconds, so that running questions finish.
  terminationGracePeriodSeconds: 150
  resources:
    # The memory limit also bounds the number of processes: three here, on a node with that many cores.
    requests: {cpu: "1", memory: 1536Mi}
    limits: {memory: 2Gi}

# Scales workers on askrow_queue_depth. Needs KEDA in the cluster, and no Prometheus.
autoscaling:
  enabled: false
  # At least 1, since workers also recover lost work and refresh the index.
  minReplicas: 2
  maxReplicas: 10

# Not needed for Slack in Socket Mode. It exposes only the paths that Slack and Teams post to.
ingress:
  enabled: false
  # Also the API and MCP, for which `config` must have a key or an issuer. Never /metrics.
  api: false
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}

# For a cloud identity, as a model provider or a warehouse may need.
serviceAccountName: ""
podAnnotations: {}
nodeSelector: {}
tolerations: []
# For files such as a dbt manifest or a database's CA certificate.
volumes: []
volumeMounts: []
