"""/healthz and /readyz, for Kubernetes. They are public, so they name what is wrong and nothing more."""

import logging
from functools import cache

import redis
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import Error, connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_safe

logger = logging.getLogger(__name__)

REDIS_TIMEOUT = 2
CHECKS = ("database", "migrations", "redis")  # the same when embedded, so that one probe suits both modes


@login_not_required
@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    """Does not check the database, because restarting this process would not fix it."""
    return JsonResponse({"status": "ok"})


@login_not_required
@require_safe
def readyz(request: HttpRequest) -> HttpResponse:
    """Does not check the clusters, because the stored history can be served without them."""
    excluded = set(request.GET.getlist("exclude"))
    if not excluded.issubset(CHECKS):
        message = f"exclude must be one of {', '.join(CHECKS)}."
        return JsonResponse({"error": {"code": "invalid", "message": message}}, status=400)
    checks = _database() | ({} if settings.EMBEDDED else {"redis": _redis()})
    ready = all(result == "ok" for name, result in checks.items() if name not in excluded)
    return JsonResponse({"status": "ok" if ready else "unavailable", "checks": checks}, status=200 if ready else 503)


def _database() -> dict[str, str]:
    try:
        applied = MigrationRecorder(connection).applied_migrations()
        state = "read-only" if is_read_only() else "ok"
    except Error as error:
        logger.warning("The database cannot be reached: %s", error)
        return {"database": "unreachable", "migrations": "unknown"}
    return {"database": state, "migrations": "ok" if _newest_migrations() <= applied.keys() else "pending"}


def is_read_only() -> bool:
    """Whether Postgres refuses writes, as on a standby or with default_transaction_read_only."""
    if connection.vendor == "sqlite":
        return False
    with connection.cursor() as cursor:
        cursor.execute("SHOW transaction_read_only")
        return bool(cursor.fetchone()[0] == "on")


@cache
def _newest_migrations() -> set[tuple[str, str]]:
    return set(MigrationLoader(None).graph.leaf_nodes())


def _redis() -> str:
    try:
        with redis.from_url(
            settings.REDIS_URL, socket_connect_timeout=REDIS_TIMEOUT, socket_timeout=REDIS_TIMEOUT, retry=None
        ) as client:
            client.ping()
    except redis.RedisError as error:
        logger.warning("Redis cannot be reached: %s", error)
        return "unreachable"
    return "ok"
