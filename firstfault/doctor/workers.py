"""Checks Redis, the Celery workers and beat."""

import time
from collections.abc import Iterator
from typing import Any

import redis
from celery import Celery
from django.conf import settings
from kombu.exceptions import KombuError

from diagnosis.masking import mask
from firstfault import queues, redis_url
from firstfault.doctor.results import Result, fault, ok

REPLY_SECONDS = 2
WAIT_SECONDS = 8  # beat sends something every second


def check() -> Iterator[Result]:
    try:
        with (
            redis.from_url(settings.REDIS_URL, socket_connect_timeout=5, socket_timeout=5, retry=None) as client,
            Celery(set_as_current=False, fixups=[]) as app,
        ):
            app.conf.update(redis_url.for_celery(settings.REDIS_URL))
            client.ping()
            yield ok("Redis answers.")
            yield from _celery(client, app)
    except (redis.RedisError, KombuError, ValueError) as error:
        yield fault(f"Redis cannot be used ({mask(str(error))}).", "Check REDIS_URL, and that Redis is running.")


def _celery(client: redis.Redis, app: Celery) -> Iterator[Result]:
    """Beat cannot be pinged, so it is detected by a growing queue or by the workers' task counts."""
    waiting: Any = client.llen(queues.DEFAULT)
    taken: dict[str, int] = {}
    sent, deadline = False, time.monotonic() + WAIT_SECONDS
    while not (taken and sent) and time.monotonic() < deadline:
        now = _taken(app)
        has_grown = client.llen(queues.DEFAULT) > waiting
        sent |= has_grown or any(count > taken.get(name, count) for name, count in now.items())
        taken |= now
    if taken:
        yield ok(f"Workers answer: {', '.join(sorted(taken))}.")
    else:
        yield fault("No worker answers.", "Start `celery -A firstfault worker` with these settings.")
    if taken and (idle := _queues_with_no_worker(app)):
        yield fault(f"No worker takes from {', '.join(idle)}.", "Start a worker with no --queues, or name these.")
    if sent:
        yield ok("Work is being sent to the workers.")
    else:
        yield fault("Beat sends no work.", "Start `celery -A firstfault beat` with these settings.")


def _taken(app: Celery) -> dict[str, int]:
    """How many tasks each worker has been given."""
    replies: Any = app.control.inspect(timeout=REPLY_SECONDS).stats() or {}
    totals = {name: stats.get("total", {}) for name, stats in replies.items()}
    ours = {name: [total[task] for task in total if task.startswith("firstfault.")] for name, total in totals.items()}
    return {name: sum(counts) for name, counts in ours.items() if counts}


def _queues_with_no_worker(app: Celery) -> list[str]:
    replies: Any = app.control.inspect(timeout=REPLY_SECONDS).active_queues() or {}
    taken = {queue["name"] for each in replies.values() for queue in each}
    return [name for name in queues.ALL if name not in taken] if replies else []
