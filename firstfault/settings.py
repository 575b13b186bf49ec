"""Every setting comes from the environment; docs/reference/settings.md lists them."""

import re
from datetime import timedelta
from pathlib import Path
from typing import Any, get_args
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from diagnosis import owners, tracking
from diagnosis.patience import Patience
from firstfault import environment as env
from firstfault import redis_url, site_setting

# Storage and workers

HOME = env.home()
DATABASE_URL = env.text("DATABASE_URL")
REDIS_URL = env.text("REDIS_URL")
if bool(DATABASE_URL) != bool(REDIS_URL):
    raise ImproperlyConfigured("Set both DATABASE_URL and REDIS_URL, or neither to run as one process on SQLite.")
EMBEDDED = not DATABASE_URL
DEMO = env.flag("FIRSTFAULT_DEMO")  # set by `firstfault demo`

DATABASES: dict[str, dict[str, Any]]
CHANNEL_LAYERS: dict[str, dict[str, Any]]
if EMBEDDED:
    env.make_home(HOME)
    DATABASES = {
        "default": {
            "ENGINE": "history.backends.sqlite3",
            "NAME": HOME / "firstfault.sqlite3",
            "OPTIONS": {
                "transaction_mode": "IMMEDIATE",
                "timeout": 30,
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
            },
        }
    }
    CHANNEL_LAYERS = {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}}
else:
    REDIS_URL = redis_url.checked(REDIS_URL)
    DATABASES = {"default": env.postgres(DATABASE_URL) | {"ENGINE": "history.backends.postgresql"}}
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 10)
    DATABASES["default"]["CONN_HEALTH_CHECKS"] = True  # the web server and the workers add a pool
    CHANNEL_LAYERS = {
        "default": {
            "BACKEND": "channels_redis.core.RedisChannelLayer",
            "CONFIG": {"hosts": [redis_url.for_channels(REDIS_URL)]},
        }
    }

# What to watch

try:
    site_setting.apply()  # FIRSTFAULT_SITE. Set here, so that it comes before any app is loaded
except ValueError as error:
    raise ImproperlyConfigured(str(error)) from None
CLUSTERS = env.text("FIRSTFAULT_CLUSTERS")  # YAML, for several clusters or shards
CLUSTER_NAME = env.text("FIRSTFAULT_CLUSTER_NAME")
if "#" in CLUSTER_NAME or not CLUSTER_NAME.isprintable():  # a shard is named CLUSTER#2
    raise ImproperlyConfigured("FIRSTFAULT_CLUSTER_NAME must be one line, without #.")
KUBE_CONTEXT = env.text("FIRSTFAULT_CONTEXT")
NAMESPACES = env.words("FIRSTFAULT_NAMESPACES")
TRACK_JOBS: Any = env.choice("FIRSTFAULT_TRACK_JOBS", "training", get_args(tracking.Rule))
OWNER_KEYS = env.words_like(
    "FIRSTFAULT_OWNER_KEYS",
    owners.DEFAULT_KEYS,
    pattern=r"([\w.-]+/)?[\w.-]+",
    what="the key of a label or an annotation",
)

# Evidence

LOG_STREAMS = env.number("FIRSTFAULT_LOG_STREAMS", 64, most=1024)
LOG_REQUESTS = env.number("FIRSTFAULT_LOG_REQUESTS", 8, most=256)
ERROR_LOCATIONS = env.words("FIRSTFAULT_ERROR_LOCATIONS")
PENDING_AFTER = env.number("FIRSTFAULT_PENDING_SECONDS", int(Patience().pending), most=365 * 24 * 3600)
STALLED_AFTER = env.number("FIRSTFAULT_STALLED_SECONDS", int(Patience().silence), most=365 * 24 * 3600)
PROGRESS_EVERY = env.number("FIRSTFAULT_PROGRESS_SECONDS", 15, most=24 * 3600)
KEEP_LOGS_DAYS = env.number("FIRSTFAULT_KEEP_LOGS_DAYS", 30, most=36_500)
KEEP_JOBS_DAYS = env.number("FIRSTFAULT_KEEP_JOBS_DAYS", 180, most=36_500)

# GPU metrics

PROMETHEUS_URL = env.text("FIRSTFAULT_PROMETHEUS_URL")
PROMETHEUS_TOKEN, PROMETHEUS_TOKEN_FILE = env.text_or_path("FIRSTFAULT_PROMETHEUS_TOKEN")
PROMETHEUS_CA, PROMETHEUS_CA_FILE = env.text_or_path("FIRSTFAULT_PROMETHEUS_CA")
PROMETHEUS_LABELS = env.words_like("FIRSTFAULT_PROMETHEUS_LABELS", pattern=r"[a-z_]\w*=.+", what="like cluster=prod")

# The dashboard and alerts

PUBLIC_URL = env.url("FIRSTFAULT_URL")
URL_PREFIX = urlsplit(PUBLIC_URL).path  # reverse() includes it, so a full link is PUBLIC_ORIGIN + reverse(...)
PUBLIC_ORIGIN = PUBLIC_URL.removesuffix(URL_PREFIX)
LISTEN_HOST = env.text("FIRSTFAULT_LISTEN_HOST", "127.0.0.1")  # set by `serve --host`
LINKS = env.text("FIRSTFAULT_LINKS")  # YAML: links out of a job's page
SLACK_WEBHOOK_URL = env.text("SLACK_WEBHOOK_URL")
ROUTES = env.text("FIRSTFAULT_ROUTES", is_yaml=True)  # see alerts.configured
SLACK_IDS = env.text("FIRSTFAULT_SLACK_IDS", is_yaml=True)  # each owner's id in Slack

# Signing in

OIDC_ISSUER = env.url("FIRSTFAULT_OIDC_ISSUER")
OIDC_CLIENT_ID = env.text("FIRSTFAULT_OIDC_CLIENT_ID")
OIDC_CLIENT_SECRET = env.text("FIRSTFAULT_OIDC_CLIENT_SECRET")
OIDC_SCOPES = env.words_like(
    "FIRSTFAULT_OIDC_SCOPES", "openid profile email", pattern=r"[!#-\[\]-~]+", what="a scope, without quotes"
)
OIDC_GROUPS_CLAIM = env.text("FIRSTFAULT_OIDC_GROUPS_CLAIM", "groups")
OIDC_ADMIN_GROUP = env.text("FIRSTFAULT_OIDC_ADMIN_GROUP")
if bool(OIDC_ISSUER) != bool(OIDC_CLIENT_ID):
    raise ImproperlyConfigured("Set both FIRSTFAULT_OIDC_ISSUER and FIRSTFAULT_OIDC_CLIENT_ID, or neither.")

LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "jobs"
SESSION_COOKIE_AGE = 3600 * env.number("FIRSTFAULT_SESSION_HOURS", 24 if OIDC_ISSUER else 14 * 24, least=1, most=8760)
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=10)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]  # by address alone, one typist would lock out a whole proxy
AXES_LOCKOUT_CALLABLE = "dashboard.access.signing_in.locked_out"
AXES_SENSITIVE_PARAMETERS = ["username"]  # kept out of the log, since people mistype passwords there
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = AXES_VERBOSE = False

# Hosts, cookies and HTTPS

SECRET_KEY = env.text("FIRSTFAULT_SECRET_KEY") or env.generated_key(HOME)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
ALLOWED_HOSTS += env.words_like(
    "FIRSTFAULT_ALLOWED_HOSTS",
    pattern=r"\*|[\w.-]+|\[[0-9a-f:.]+\]",
    what="a host with no scheme or port, .example.com for a whole domain, or *",
)
if PUBLIC_URL:
    ALLOWED_HOSTS.append(re.sub(r":\d+$", "", urlsplit(PUBLIC_URL).netloc))
    CSRF_TRUSTED_ORIGINS = [PUBLIC_ORIGIN]
elif LISTEN_HOST in ("0.0.0.0", "::"):
    ALLOWED_HOSTS.append("*")  # we cannot know by which name we are reached
else:
    ALLOWED_HOSTS.append(f"[{LISTEN_HOST}]" if ":" in LISTEN_HOST else LISTEN_HOST)

# Cookies ignore the port, so the demo's have names of their own.
SESSION_COOKIE_NAME = "firstfault_demo_session" if DEMO else "firstfault_session"
CSRF_COOKIE_NAME = "firstfault_demo_csrf" if DEMO else "firstfault_csrf"
SESSION_COOKIE_PATH = CSRF_COOKIE_PATH = f"{URL_PREFIX}/"
CSRF_COOKIE_HTTPONLY = True
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

if PUBLIC_URL.startswith("https://"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    # Callers inside the cluster use plain HTTP, and no cookies.
    SECURE_REDIRECT_EXEMPT = [f"^{re.escape(f'{URL_PREFIX}/'[1:])}(api/v1/|healthz$|readyz$|metrics$)"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # HSTS for subdomains, and preloading, are for the domain's owner to decide.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

# The REST API

API_RATE = env.number("FIRSTFAULT_API_REQUESTS_PER_MINUTE", 1200, least=1, most=1_000_000)
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "dashboard.api.authentication.BearerToken",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["dashboard.api.authentication.ReadsOrMayPost"],
    "DEFAULT_THROTTLE_CLASSES": ["dashboard.api.authentication.RatePerPrincipal"],
    "DEFAULT_RENDERER_CLASSES": ["dashboard.api.rendering.StructRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "dashboard.api.rendering.NoNegotiation",
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_SCHEMA_CLASS": "dashboard.api.schema.EndpointSchema",
    "EXCEPTION_HANDLER": "dashboard.api.errors.handle",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "firstfault",
    "DESCRIPTION": "Which pod of a training job on Kubernetes failed first, why, and how much backoff is spent.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "AUTHENTICATION_WHITELIST": ["dashboard.api.authentication.BearerToken"],
    "PREPROCESSING_HOOKS": ["dashboard.api.schema.only_the_api"],
    "POSTPROCESSING_HOOKS": ["dashboard.api.schema.add_components"],
}

# Logs

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
        "json": {"()": "firstfault.logformat.JsonFormatter"},
    },
    "handlers": {
        "stderr": {
            "class": "logging.StreamHandler",
            "formatter": env.choice("FIRSTFAULT_LOG_FORMAT", "text", ("text", "json")),
        }
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},  # a 404 is not news
        "urllib3": {"level": "ERROR"},  # its warnings quote a URL, and that of an Apprise route is a secret
        **{
            package: {
                "level": env.choice("FIRSTFAULT_LOG_LEVEL", "info", ("debug", "info", "warning", "error")).upper()
            }
            for package in ("firstfault", "dashboard", "alerts", "ingest", "history")
        },
    },
}

# Django

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.contrib.humanize",
    "axes",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "history",
    "history.fleet",
    "history.outbreaks",
    "ingest",
    "ingest.documents",
    "ingest.prometheus",
    "alerts",
    "dashboard",
]
MIDDLEWARE = [
    "dashboard.access.headers.middleware",
    "dashboard.access.hosts.middleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.gzip.GZipMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "dashboard.live.access.Middleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "dashboard.full_disk.Middleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "firstfault.urls"
ASGI_APPLICATION = "firstfault.asgi.application"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
USE_TZ = True
TIME_ZONE = "UTC"

# A wheel has templates/ and static/ inside the package; a checkout has them beside it.
_PACKAGE = Path(__file__).parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
STATICFILES_DIRS = [_ASSETS / "static"]
STATIC_URL = f"{URL_PREFIX}/static/"
WHITENOISE_USE_FINDERS = True  # so there is no collectstatic step
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "dashboard.context.common",
            ]
        },
    }
]
