"""Declares every environment variable that configures firstfault, with its type, default and description.

`settings.py` reads them, and `make docs` writes the tables of docs/reference/settings.md from them.
"""

from typing import get_args

from diagnosis import owners, tracking
from diagnosis.patience import Patience
from firstfault import redis_url, variables
from firstfault.variables import Choice, Number, Section, WordsLike

_DAY = 24 * 3600

_storage = Section("Storage")
HOME = _storage.add(
    "FIRSTFAULT_HOME",
    variables.text,
    "The folder for the SQLite database and the generated secret key. The default follows `XDG_DATA_HOME`",
    if_unset="`~/.local/share/firstfault`",
)
DATABASE_URL = _storage.add(
    "DATABASE_URL",
    variables.postgres_url,
    "`postgres://user:password@host/name`, with any of libpq's options, such as `?sslmode=require`. Set it with "
    "`REDIS_URL` to run on Postgres and Celery. A web process uses up to 10 connections",
)
REDIS_URL = _storage.add(
    "REDIS_URL",
    redis_url.checked,
    "`redis://:password@host:6379/0`, or `rediss://` for [TLS](#redis-with-tls), with any of redis-py's options. An "
    "option that cannot work, such as `decode_responses`, is refused by name. Celery and live updates wait at least "
    f"{redis_url.LEAST_TIMEOUT} s for an answer, even if `socket_timeout` is shorter",
)
KEEP_LOGS_DAYS = _storage.add(
    "FIRSTFAULT_KEEP_LOGS_DAYS",
    Number(0, 36_500),
    "How long a job's logs are kept after it ends. With 0, as long as the job is kept",
    default=30,
)
KEEP_JOBS_DAYS = _storage.add(
    "FIRSTFAULT_KEEP_JOBS_DAYS",
    Number(0, 36_500),
    "How long a job is kept after it ends. With 0, for ever",
    default=180,
)

_watching = Section("What to watch")
_watching.add(  # read by ingest/cluster/credentials.py
    "KUBECONFIG",
    variables.text,
    "The kubeconfig, as for kubectl. It has no `_FILE` form. `serve --kubeconfig` overrides it",
    if_unset="`~/.kube/config`, or else the pod's service account",
)
CONTEXT = _watching.add(
    "FIRSTFAULT_CONTEXT", variables.text, "The kube context. `serve --context` overrides it", if_unset="the current one"
)
NAMESPACES = _watching.add(
    "FIRSTFAULT_NAMESPACES", variables.words, "A list of namespaces. `serve --namespace` overrides it", if_unset="all"
)
CLUSTER_NAME = _watching.add(
    "FIRSTFAULT_CLUSTER_NAME",
    variables.cluster_name,
    "The cluster's name in pages, grants and alerts. It cannot contain `#`",
    if_unset="the context's name",
)
CLUSTERS = _watching.add(
    "FIRSTFAULT_CLUSTERS",
    variables.text,
    "To watch [several clusters](../cluster/watching.md), or to split one among workers: a YAML list of "
    "`{name, kubeconfig, context, namespaces, shards, prometheus}`",
)
TRACK_JOBS = _watching.add(
    "FIRSTFAULT_TRACK_JOBS",
    Choice(get_args(tracking.Rule)),
    "Which plain Jobs are tracked. `training`: those that ask for an accelerator, run pods in parallel, or belong to "
    "Flyte or Metaflow. `all`: every one. `labelled`: only labelled ones, and the same for a workflow's bare pods. "
    'The label `firstfault/track: "true"` or `"false"` always decides',
    default="training",
)
OWNER_KEYS = _watching.add(
    "FIRSTFAULT_OWNER_KEYS",
    WordsLike(r"([\w.-]+/)?[\w.-]+", "the key of a label or an annotation"),
    "A list of the labels or annotations that name a job's owner. The first that a job has is used",
    default=owners.DEFAULT_KEYS,
)

_evidence = Section("Evidence and findings")
_evidence.add(  # read by site_setting.py, since `explain` needs it without Django
    "FIRSTFAULT_SITE",
    variables.yaml_text,
    "[The site file](../cluster/site.md), in YAML: your own errors, node conditions, progress formats and job kinds. "
    "`explain` reads it too",
)
LOG_STREAMS = _evidence.add(
    "FIRSTFAULT_LOG_STREAMS",
    Number(0, 1024),
    "How many logs of running pods are followed at once, for each cluster or shard",
    default=64,
)
LOG_REQUESTS = _evidence.add(
    "FIRSTFAULT_LOG_REQUESTS",
    Number(0, 256),
    "How many logs are fetched at once, for each cluster or shard. With 0, none is fetched",
    default=8,
)
ERROR_LOCATIONS = _evidence.add(
    "FIRSTFAULT_ERROR_LOCATIONS",
    variables.words,
    "A list of the buckets and folders that [error documents](../cluster/error-documents.md) may be read from. "
    "`NAMESPACE=LOCATION` allows one for a single namespace",
)
PENDING_SECONDS = _evidence.add(
    "FIRSTFAULT_PENDING_SECONDS",
    Number(0, 365 * _DAY),
    "How long a pod may wait to be scheduled before its job is called stuck",
    default=int(Patience().pending),
)
STALLED_SECONDS = _evidence.add(
    "FIRSTFAULT_STALLED_SECONDS",
    Number(0, 365 * _DAY),
    "How long a running job's logs may be silent before it is called stalled. With 0, for ever",
    default=int(Patience().silence),
)
PROGRESS_SECONDS = _evidence.add(
    "FIRSTFAULT_PROGRESS_SECONDS",
    Number(0, _DAY),
    "The shortest time between two reads of a running job's log for its [progress](../jobs/progress.md). With 0, "
    "progress comes only from logs that are fetched anyway",
    default=15,
)

_metrics = Section("GPU metrics", "[GPU metrics](../cluster/prometheus.md) says what is read from Prometheus.")
PROMETHEUS_URL = _metrics.add(
    "FIRSTFAULT_PROMETHEUS_URL",
    variables.text,
    "The Prometheus that scrapes dcgm-exporter, such as `http://prometheus.monitoring:9090`. It may hold "
    "`user:password@`. With several clusters, each names its own in `FIRSTFAULT_CLUSTERS`",
)
PROMETHEUS_TOKEN = _metrics.add(
    "FIRSTFAULT_PROMETHEUS_TOKEN",
    variables.text,
    "A bearer token. Its `_FILE` is read at each use, and only by the workers",
)
PROMETHEUS_CA = _metrics.add(
    "FIRSTFAULT_PROMETHEUS_CA",
    variables.text,
    "The certificate authority, in PEM. Its `_FILE` is read at each use, and only by the workers",
    if_unset="the system's",
)
PROMETHEUS_LABELS = _metrics.add(
    "FIRSTFAULT_PROMETHEUS_LABELS",
    WordsLike(r"[a-z_]\w*=.+", "like cluster=prod"),
    "A list such as `cluster=prod`, which picks this cluster's series where several clusters share a store",
)

_dashboard = Section("The dashboard and the API")
URL = _dashboard.add(
    "FIRSTFAULT_URL",
    variables.web_url,
    "The address that people use, such as `https://ml.example.com/firstfault`. It sets the allowed host, the URL "
    "prefix, and the links in alerts and in the API. `https` also turns on "
    "[secure cookies and HSTS](../cluster/security.md#behind-a-proxy)",
)
ALLOWED_HOSTS = _dashboard.add(
    "FIRSTFAULT_ALLOWED_HOSTS",
    WordsLike(r"\*|[\w.-]+|\[[0-9a-f:.]+\]", "a host with no scheme or port, .example.com for a whole domain, or *"),
    "A list of other names that the server answers to, such as its Service's, with no scheme or port. `.example.com` "
    "allows a whole domain, and `*` any name. Loopback is always allowed. Without `FIRSTFAULT_URL`, so is the `--host` "
    "of `serve`, and `--host 0.0.0.0` allows any name",
)
LINKS = _dashboard.add(
    "FIRSTFAULT_LINKS",
    variables.text,
    "Links from a job's page to your other tools: a [YAML list](../jobs/dashboard.md#links-out) of "
    "`{name, url, clusters}`",
)
API_REQUESTS_PER_MINUTE = _dashboard.add(
    "FIRSTFAULT_API_REQUESTS_PER_MINUTE",
    Number(1, 1_000_000),
    "The API's rate limit for each token or person, in each web process",
    default=1200,
)

_alerts = Section("Alerts")
SLACK_WEBHOOK_URL = _alerts.add("SLACK_WEBHOOK_URL", variables.text, "A Slack incoming webhook to send alerts to")
ROUTES = _alerts.add(
    "FIRSTFAULT_ROUTES",
    variables.yaml_text,
    "[Alert routes](../cluster/alerts.md#routes-as-configuration) to Slack, webhooks, PagerDuty and Apprise, in YAML",
)
SLACK_IDS = _alerts.add(
    "FIRSTFAULT_SLACK_IDS",
    variables.yaml_text,
    "Each job owner's [id in Slack](../cluster/alerts.md#mentions), in YAML, so that alerts mention them",
)

_signing_in = Section("Signing in")
SECRET_KEY = _signing_in.add(
    "FIRSTFAULT_SECRET_KEY",
    variables.text,
    "Signs sessions and sign-in links, and encrypts stored webhooks. Set it to 50 random characters or more unless "
    "all processes share one lasting `FIRSTFAULT_HOME`, which on Kubernetes they do not",
    if_unset="generated into `FIRSTFAULT_HOME`",
)
SESSION_HOURS = _signing_in.add(
    "FIRSTFAULT_SESSION_HOURS", Number(1, 8760), "How long a sign-in lasts", if_unset="336, or 24 with single sign-on"
)
OIDC_ISSUER = _signing_in.add(
    "FIRSTFAULT_OIDC_ISSUER",
    variables.web_url,
    "The provider's issuer URL. It turns on [single sign-on](../cluster/security.md#single-sign-on)",
)
OIDC_CLIENT_ID = _signing_in.add(
    "FIRSTFAULT_OIDC_CLIENT_ID", variables.text, "firstfault's client ID at the provider. The issuer needs it"
)
OIDC_CLIENT_SECRET = _signing_in.add(
    "FIRSTFAULT_OIDC_CLIENT_SECRET", variables.text, "The client's secret. Leave it unset for a public client"
)
OIDC_SCOPES = _signing_in.add(
    "FIRSTFAULT_OIDC_SCOPES",
    WordsLike(r"[!#-\[\]-~]+", "a scope, without quotes"),
    "A list of the scopes to ask for. Add `groups` if the provider sends groups only when asked, as Dex and Okta do",
    default="openid profile email",
)
OIDC_GROUPS_CLAIM = _signing_in.add(
    "FIRSTFAULT_OIDC_GROUPS_CLAIM",
    variables.text,
    "The claim that lists a person's groups. Use dots for a nested claim, as in `realm_access.roles`",
    default="groups",
)
OIDC_ADMIN_GROUP = _signing_in.add(
    "FIRSTFAULT_OIDC_ADMIN_GROUP",
    variables.text,
    "The group whose members are administrators. Once it is set, nobody else who uses single sign-on is one",
)

_logging = Section("firstfault's own log")
LOG_FORMAT = _logging.add(
    "FIRSTFAULT_LOG_FORMAT",
    Choice(("text", "json")),
    "`text`, or `json` for one object a line with `time`, `level`, `logger`, `message` and any `exception`",
    default="text",
)
LOG_LEVEL = _logging.add(
    "FIRSTFAULT_LOG_LEVEL",
    Choice(("debug", "info", "warning", "error")),
    "`debug`, `info`, `warning` or `error`",
    default="info",
)

_internal = Section(
    "Internal", "Do not set these. The commands set them for their own processes, and any release may change them."
)
LISTEN_HOST = _internal.add(
    "FIRSTFAULT_LISTEN_HOST", variables.text, "The `--host` of `serve` or `demo`", default="127.0.0.1"
)
DEMO = _internal.add("FIRSTFAULT_DEMO", variables.boolean, "True under `firstfault demo`", default="false")

SECTIONS = (_storage, _watching, _evidence, _metrics, _dashboard, _alerts, _signing_in, _logging, _internal)


def text(name: str) -> str:
    """Reads a variable by name, for code that runs without Django's settings."""
    return variables.read(name, variables.text)


def url(name: str) -> str:
    return variables.read(name, variables.web_url)
