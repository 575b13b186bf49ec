"""Every setting comes from the environment; docs/settings.md lists them."""

from pathlib import Path
from typing import Any, get_args

import environ
from django.core.exceptions import ImproperlyConfigured

from diagnosis import tracking
from diagnosis.patience import Patience
from firstfault import environment as env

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
    HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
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
    if not DATABASE_URL.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured("DATABASE_URL must begin with postgres://.")
    if not REDIS_URL.startswith(("redis://", "rediss://")):
        raise ImproperlyConfigured("REDIS_URL must begin with redis:// or rediss://.")
    DATABASES = {"default": environ.Env.db_url_config(DATABASE_URL)}
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 10)
    CHANNEL_LAYERS = {
        "default": {
            "BACKEND": "channels_redis.core.RedisChannelLayer",
            # An idle receive blocks for 5 s, which is also the Redis client's default timeout.
            "CONFIG": {"hosts": [{"address": REDIS_URL, "socket_timeout": 15}]},
        }
    }

# What to watch

CLUSTERS = env.text("FIRSTFAULT_CLUSTERS")  # YAML, for several clusters or shards
CLUSTER_NAME = env.text("FIRSTFAULT_CLUSTER_NAME")
KUBE_CONTEXT = env.text("FIRSTFAULT_CONTEXT")
NAMESPACES = env.words("FIRSTFAULT_NAMESPACES")
TRACK_JOBS: Any = env.choice("FIRSTFAULT_TRACK_JOBS", "training", get_args(tracking.Rule))
OWNER_KEYS = env.words("FIRSTFAULT_OWNER_KEYS", "firstfault/owner owner user metaflow/user")

# Evidence

LOG_STREAMS = env.number("FIRSTFAULT_LOG_STREAMS", 64)
LOG_REQUESTS = env.number("FIRSTFAULT_LOG_REQUESTS", 8)
ERROR_LOCATIONS = env.words("FIRSTFAULT_ERROR_LOCATIONS")
PENDING_AFTER = env.number("FIRSTFAULT_PENDING_SECONDS", int(Patience().pending))
STALLED_AFTER = env.number("FIRSTFAULT_STALLED_SECONDS", int(Patience().silence))
KEEP_LOGS_DAYS = env.number("FIRSTFAULT_KEEP_LOGS_DAYS", 30)
KEEP_JOBS_DAYS = env.number("FIRSTFAULT_KEEP_JOBS_DAYS", 180)

# The dashboard and alerts

PUBLIC_URL = env.text("FIRSTFAULT_URL").rstrip("/")  # its path is the URL prefix
LINKS = env.text("FIRSTFAULT_LINKS")  # YAML: links out of a job's page
SLACK_WEBHOOK_URL = env.text("SLACK_WEBHOOK_URL")

# Django

SECRET_KEY = env.text("FIRSTFAULT_SECRET_KEY") or env.generated_key(HOME)
INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.contrib.humanize",
    "history",
    "ingest",
    "alerts",
    "dashboard",
]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
USE_TZ = True
TIME_ZONE = "UTC"

# A wheel has templates/ and static/ inside the package; a checkout has them beside it.
_PACKAGE = Path(__file__).parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
STATICFILES_DIRS = [_ASSETS / "static"]
STATIC_URL = "static/"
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
            ]
        },
    }
]
