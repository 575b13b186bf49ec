image:
  repository: firstfault  # no image is published: build the Dockerfile, and push it to your registry
  tag: ""                 # default: the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []         # names

# A Secret that you create. Every pod gets each of its keys as a variable, such as SLACK_WEBHOOK_URL.
# It must hold FIRSTFAULT_SECRET_KEY, DATABASE_URL and REDIS_URL. An embedded installation can do without it.
secretName: firstfault

url: ""            # the address that people use, such as https://ml.example.com/firstfault
allowedHosts: []   # other names that the server answers to; the Service's are added for you
clusterName: in-cluster
namespaces: []     # what is watched, and all that RBAC allows; empty for the whole cluster

# Any other setting of docs/reference/settings.md, such as `FIRSTFAULT_KEEP_LOGS_DAYS: 14`. Secrets are refused here.
settings:
  FIRSTFAULT_LOG_FORMAT: json
  # FIRSTFAULT_PROMETHEUS_URL: http://prometheus-operated.monitoring:9090  # for GPU faults: see docs/cluster/prometheus.md

# The site file of docs/cluster/site.md: your own signatures, node conditions and job kinds.
site: {}

# Alert routes, as in docs/cluster/alerts.md. Write a webhook or a key as "${NAME}", and put NAME in the Secret.
#   - {name: platform, type: pagerduty, secret: "${PAGERDUTY_KEY}", blame: cluster}
routes: []
# Whom Slack mentions for each owner of a job, such as {ada: U024BE7LH}.
slackIds: {}

rbac:
  create: true
  nodes: true  # with `namespaces`, this takes a ClusterRole for nodes and ResourceSlices, and a Role in `default`

serviceAccount:
  annotations: {}  # for a cloud identity that reads error documents

service:
  type: ClusterIP
  port: 80

ingress:
  enabled: false  # its host and path are those of `url`
  className: ""
  tlsSecretName: ""
  annotations: {}

# One pod with SQLite on a volume, in place of web, worker, beat, Postgres and Redis.
embedded:
  enabled: false
  size: 10Gi
  storageClassName: ""  # SQLite needs a block device, not NFS
  existingClaim: ""
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 2Gi}

web:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}

worker:
  replicas: 2  # without watchers, one of these also watches, and the other takes over if it stops
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 2Gi}

# Workers that only watch the cluster. Set 2 if your jobs have hundreds of pods: a large failure then cannot slow the
# watch, and `worker.replicas` scales the reading of logs and diagnosis. With 0, the workers above also watch.
watcher:
  replicas: 0
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 2Gi}

beat:
  resources:
    requests: {cpu: 10m, memory: 192Mi}
    limits: {memory: 384Mi}

# For every pod. On OpenShift, set runAsUser, runAsGroup and fsGroup to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}

# For the pods that read the cluster, which are the workers and watchers, or the embedded pod. Mount other clusters'
# kubeconfigs, Prometheus's token and authority, or a folder of error documents.
watcherVolumes: []
watcherVolumeMounts: []

# For every pod: a database's certificate authority, or files for NAME_FILE.
volumes: []
volumeMounts: []
