"""One page's socket. Each message is read afresh from the database, with the access that the person has now."""

import asyncio
import logging
from contextlib import suppress
from importlib import import_module
from types import SimpleNamespace
from typing import Any, cast

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.conf import settings
from django.contrib import auth
from django.http import HttpRequest

from dashboard.access import scope
from dashboard.context import watch_problems
from dashboard.live import announcing, versions

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 5
PAUSE_SECONDS = 0.25  # between messages, however many changes there are
# Close codes that static/js/live.js knows.
SIGNED_OUT, NOT_FOUND, TRY_AGAIN = 4401, 4404, 4500


class PageConsumer(AsyncJsonWebsocketConsumer):  # type: ignore[misc]
    reporting: asyncio.Task[None] | None = None

    async def __call__(self, *args: Any, **kwargs: Any) -> None:
        try:
            await super().__call__(*args, **kwargs)
        finally:  # `disconnect` is not called when the channel layer fails
            if self.reporting:
                self.reporting.cancel()

    async def connect(self) -> None:
        self.job_id: int | None = self.scope["url_route"]["kwargs"].get("job_id")
        self.news = asyncio.Event()
        announcing.listen_on_this_loop()
        group = announcing.LISTS if self.job_id is None else announcing.group_of(self.job_id)
        await self.channel_layer.group_add(group, self.channel_name)  # before the first read, so nothing falls between
        self.groups = [group]
        await self.accept()
        self.reporting = asyncio.create_task(self.report())

    async def receive(self, *args: Any, **kwargs: Any) -> None:
        """Pages have nothing to say."""

    async def changed(self, message: dict[str, Any]) -> None:
        self.news.set()

    async def report(self) -> None:
        while True:
            self.news.clear()
            try:
                state = await database_sync_to_async(self.read)()
            except Exception as error:
                logger.warning("Cannot read a page's state: %r", error)
                state = TRY_AGAIN
            if isinstance(state, int):
                await self.close(state)
                return
            await self.send_json(state)
            await asyncio.sleep(PAUSE_SECONDS)
            with suppress(TimeoutError):
                await asyncio.wait_for(self.news.wait(), HEARTBEAT_SECONDS)

    def read(self) -> dict[str, Any] | int:
        """The message to send, or the code to close with."""
        session = import_module(settings.SESSION_ENGINE).SessionStore(self.scope["session"].session_key)
        user = auth.get_user(cast(HttpRequest, SimpleNamespace(session=session)))
        if not user.is_authenticated:
            return SIGNED_OUT
        jobs = scope.visible_jobs(user)
        if self.job_id is None:
            version = versions.of_list(jobs)
        elif job := jobs.filter(id=self.job_id).only("version").first():
            version = versions.of_job(job)
        else:
            return NOT_FOUND
        return {"version": version, "problems": watch_problems(user)}
