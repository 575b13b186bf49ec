"""Sends a hint through the channel layer. A lost hint costs one heartbeat's delay, and nothing else."""

import asyncio
import atexit
import logging
import threading
from functools import cache
from typing import Any

from channels.layers import InMemoryChannelLayer, get_channel_layer
from django.db import transaction

from history.models import Job

logger = logging.getLogger(__name__)

GROUP = "jobs"
SEND_SECONDS = 2

# The in-memory layer wakes a waiting consumer only when it is called on that consumer's loop.
_server_loop: asyncio.AbstractEventLoop | None = None
_sending = threading.Lock()


class _Unannounced(threading.local):
    def __init__(self) -> None:
        self.job_ids: list[int] = []


_unannounced = _Unannounced()


def listen_on_this_loop() -> None:
    global _server_loop
    _server_loop = asyncio.get_running_loop()


def announce_after_commit(job: Job, **_: Any) -> None:
    _unannounced.job_ids.append(job.id)
    transaction.on_commit(_announce)


def _announce() -> None:
    """Sends one hint for all the jobs that a transaction saved. A rolled-back job only causes a needless check."""
    job_ids, _unannounced.job_ids = _unannounced.job_ids, []
    if not job_ids:
        return
    layer = get_channel_layer()
    try:
        if not isinstance(layer, InMemoryChannelLayer):
            with _sending:
                _sender_loop().run_until_complete(_send(layer, job_ids))
        elif _server_loop and _server_loop.is_running():
            asyncio.run_coroutine_threadsafe(_send(layer, job_ids), _server_loop)
    except Exception as error:  # the verdict is already saved, so a Redis failure is only logged
        logger.warning("Cannot tell open pages of a change: %r", error)


@cache
def _sender_loop() -> asyncio.AbstractEventLoop:
    """One loop for the whole process, because a Redis connection lasts only as long as its loop."""
    loop = asyncio.new_event_loop()
    atexit.register(loop.close)
    return loop


async def _send(layer: Any, job_ids: list[int]) -> None:
    async with asyncio.timeout(SEND_SECONDS):
        # A web server of release 0.1 reads `job` alone.
        await layer.group_send(GROUP, {"type": "changed", "job": job_ids[-1], "jobs": job_ids})
