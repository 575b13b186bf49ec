"""One page's WebSocket. Each heartbeat reads the version and the user's permissions from the database again."""

import asyncio
import logging
import random
import time
from functools import lru_cache, partial
from importlib import import_module
from types import SimpleNamespace
from typing import Any, NamedTuple, cast

from asgiref.sync import sync_to_async
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.conf import settings
from django.contrib import auth
from django.db import connection
from django.http import HttpRequest

from dashboard.access import scope
from dashboard.context import watch_problems
from dashboard.live import access, topics, versions
from history import dirty
from history.models import JobQuerySet

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 5  # on average. Jitter spreads out sockets that connect together, as after a restart
PAUSE_SECONDS = 0.25  # between messages, however many changes there are
# Close codes that static/js/live.js knows.
SIGNED_OUT, NOT_FOUND, TRY_AGAIN = 4401, 4404, 4500
# Channels closes the connection after each call. Postgres has a pool, but SQLite would read its whole schema again.
_on_a_thread: Any = sync_to_async if connection.vendor == "sqlite" else database_sync_to_async


class Viewer(NamedTuple):
    access: access.Access
    jobs: JobQuerySet
    problems: list[str]


class PageConsumer(AsyncJsonWebsocketConsumer):  # type: ignore[misc]
    channel_layer_alias = None  # hints come by way of `topics`
    reporting: asyncio.Task[None] | None = None

    async def __call__(self, *args: Any, **kwargs: Any) -> None:
        try:
            await super().__call__(*args, **kwargs)
        finally:
            if self.reporting:
                self.reporting.cancel()

    async def connect(self) -> None:
        self.job_id: int | None = self.scope["url_route"]["kwargs"].get("job_id")
        await self.accept()
        self.reporting = asyncio.create_task(self.report())

    async def receive(self, *args: Any, **kwargs: Any) -> None:
        """Messages from the browser are ignored."""

    async def report(self) -> None:
        with topics.listening(self.job_id) as topic:
            try:
                code = await self.beat(topic)
            except OSError:  # the page has just gone
                return
            except Exception as error:
                logger.warning("Cannot read a page's state: %r", error)
                code = TRY_AGAIN
        await self.close(code)

    async def beat(self, topic: topics.Topic) -> int:
        """Sends versions until the socket must close, and returns the close code. Heartbeats do not delay updates."""
        viewer = await self.viewer_after(0)
        while viewer:
            updates = asyncio.create_task(self.send_versions(topic, viewer))
            heartbeat = asyncio.create_task(self.viewer_after(HEARTBEAT_SECONDS * random.uniform(0.5, 1.5)))
            try:
                await asyncio.wait([updates, heartbeat], return_when=asyncio.FIRST_COMPLETED)
            finally:
                updates.cancel()
                heartbeat.cancel()
            if updates.done():
                return updates.result()
            viewer = heartbeat.result()
        return SIGNED_OUT

    async def send_versions(self, topic: topics.Topic, viewer: Viewer) -> int:
        """Sends the state, and then each new version. Returns only if the job can no longer be seen."""
        hints = topic.hints
        # On a thread of its own, or updates would queue behind everyone's heartbeats.
        read = _on_a_thread(partial(_version, viewer.jobs, self.job_id), thread_sensitive=False)
        version = await read()
        while version is not None:
            await self.send_json({"version": version, "problems": viewer.problems, "access": viewer.access.digest})
            sent = version
            while version == sent:
                await asyncio.sleep(PAUSE_SECONDS)
                hints, version = await topic.next(hints, viewer.access.reach, read)
        return NOT_FOUND

    async def viewer_after(self, seconds: float) -> Viewer | None:
        await asyncio.sleep(seconds)
        viewer: Viewer | None = await _on_a_thread(self.viewer)()
        return viewer

    def viewer(self) -> Viewer | None:
        session = import_module(settings.SESSION_ENGINE).SessionStore(self.scope["session"].session_key)
        user = auth.get_user(cast(HttpRequest, SimpleNamespace(session=session)))
        if not user.is_authenticated:
            return None
        held = access.of_user(user)
        return Viewer(held, scope.jobs_within(held.reach), _problems(held.reach, int(time.monotonic())))


@lru_cache(maxsize=256)
def _problems(reach: frozenset[scope.Place], second: int) -> list[str]:
    """Cached for a second, and shared by all users with the same permissions."""
    return watch_problems(reach)


def _version(jobs: JobQuerySet, job_id: int | None) -> str | None:
    if job_id is None:
        return versions.of_list(jobs)
    if (job := jobs.filter(id=job_id).only("version", "viewed_until").first()) is None:
        return None
    dirty.note_viewer(job)
    return versions.of_job(job)
