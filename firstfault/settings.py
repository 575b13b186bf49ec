"""Django's settings. All that a user can change comes from the variables that `environment.py` declares."""

import re
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from firstfault import __version__, data_folder, redis_url, site_setting
from firstfault import environment as env

# Storage and workers

HOME = data_folder.locate(env.HOME.read())
DATABASE_URL = env.text(env.DATABASE_URL.name)
REDIS_URL = env.REDIS_URL.read()
if bool(DATABASE_URL) != bool(REDIS_URL):
    raise ImproperlyConfigured("Set both DATABASE_URL and REDIS_URL, or neither to run as one process on SQLite.")
EMBEDDED = not DATABASE_URL
DEMO = env.DEMO.read()

DATABASES: dict[str, dict[str, Any]]
CHANNEL_LAYERS: dict[str, dict[str, Any]]
if EMBEDDED:
    data_folder.create(HOME)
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
    DATABASES = {"default": env.DATABASE_URL.read() | {"ENGINE": "history.backends.postgresql"}}
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 10)
    DATABASES["default"]["CONN_HEALTH_CHECKS"] = True  # the web server and the workers pool connections
    CHANNEL_LAYERS = {
        "default": {
            "BACKEND": "channels_redis.core.RedisChannelLayer",
            "CONFIG": {"hosts": [redis_url.for_channels(REDIS_URL)]},
        }
    }

# What to watch

try:
    site_setting.apply()  # here, because apps use the site file as they load
except ValueError as error:
    raise ImproperlyConfigured(str(error)) from None
CLUSTERS = env.CLUSTERS.read()
CLUSTER_NAME = env.CLUSTER_NAME.read()
KUBE_CONTEXT = env.CONTEXT.read()
NAMESPACES = env.NAMESPACES.read()
TRACK_JOBS: Any = env.TRACK_JOBS.read()
OWNER_KEYS = env.OWNER_KEYS.read()

# Evidence

LOG_STREAMS = env.LOG_STREAMS.read()
LOG_REQUESTS = env.LOG_REQUESTS.read()
ERROR_LOCATIONS = env.ERROR_LOCATIONS.read()
PENDING_AFTER = env.PENDING_SECONDS.read()
STALLED_AFTER = env.STALLED_SECONDS.read()
PROGRESS_EVERY = env.PROGRESS_SECONDS.read()
KEEP_LOGS_DAYS = env.KEEP_LOGS_DAYS.read()
KEEP_JOBS_DAYS = env.KEEP_JOBS_DAYS.read()

# GPU metrics

PROMETHEUS_URL = env.PROMETHEUS_URL.read()
PROMETHEUS_TOKEN, PROMETHEUS_TOKEN_FILE = env.PROMETHEUS_TOKEN.text_or_path()
PROMETHEUS_CA, PROMETHEUS_CA_FILE = env.PROMETHEUS_CA.text_or_path()
PROMETHEUS_LABELS = env.PROMETHEUS_LABELS.read()

# The dashboard and alerts

PUBLIC_URL = env.URL.read()
URL_PREFIX = urlsplit(PUBLIC_URL).path  # reverse() includes it, so a full link is PUBLIC_ORIGIN + reverse(...)
PUBLIC_ORIGIN = PUBLIC_URL.removesuffix(URL_PREFIX)
LISTEN_HOST = env.LISTEN_HOST.read()
LINKS = env.LINKS.read()
SLACK_WEBHOOK_URL = env.SLACK_WEBHOOK_URL.read()
ROUTES = env.ROUTES.read()
SLACK_IDS = env.SLACK_IDS.read()

# Signing in

OIDC_ISSUER = env.OIDC_ISSUER.read()
OIDC_CLIENT_ID = env.OIDC_CLIENT_ID.read()
OIDC_CLIENT_SECRET = env.OIDC_CLIENT_SECRET.read()
OIDC_SCOPES = env.OIDC_SCOPES.read()
OIDC_GROUPS_CLAIM = env.OIDC_GROUPS_CLAIM.read()
OIDC_ADMIN_GROUP = env.OIDC_ADMIN_GROUP.read()
if bool(OIDC_ISSUER) != bool(OIDC_CLIENT_ID):
    raise ImproperlyConfigured("Set both FIRSTFAULT_OIDC_ISSUER and FIRSTFAULT_OIDC_CLIENT_ID, or neither.")

LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "jobs"
SESSION_COOKIE_AGE = 3600 * env.SESSION_HOURS.read(default=24 if OIDC_ISSUER else 14 * 24)
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=10)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]  # by address alone, everyone behind a proxy is locked out
AXES_LOCKOUT_CALLABLE = "dashboard.access.signing_in.locked_out"
AXES_SENSITIVE_PARAMETERS = ["username"]  # not logged, since people type passwords there by mistake
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = AXES_VERBOSE = False

# Hosts, cookies and HTTPS

SECRET_KEY = env.SECRET_KEY.read() or data_folder.secret_key(HOME)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
ALLOWED_HOSTS += env.ALLOWED_HOSTS.read()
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

API_RATE = env.API_REQUESTS_PER_MINUTE.read()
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
    "VERSION": __version__,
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
            "formatter": env.LOG_FORMAT.read(),
        }
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},  # Django logs each 404 as a warning
        "urllib3": {"level": "ERROR"},  # its warnings quote URLs, and an Apprise route's URL is a secret
        **{
            package: {"level": env.LOG_LEVEL.read().upper()}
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
