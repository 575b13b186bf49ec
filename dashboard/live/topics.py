"""Shares one subscription to the channel layer, and each read of a version, among a process' sockets."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Hashable, Iterator
from contextlib import contextmanager, suppress

from channels.layers import get_channel_layer

from dashboard.live import announcing

logger = logging.getLogger(__name__)

REJOIN_SECONDS = 30  # in case Redis has lost the group
RETRY_SECONDS = 2


class Topic:
    """The changes of one job, or of the job list."""

    def __init__(self) -> None:
        self.hints = 0
        self.listeners = 0
        self._changed = asyncio.Event()
        self._reads: dict[Hashable, tuple[int, asyncio.Future[str | None]]] = {}

    def notify(self) -> None:
        self.hints += 1
        self._changed.set()
        self._changed.clear()

    async def next(
        self, hints: int, reach: Hashable, read: Callable[[], Awaitable[str | None]]
    ) -> tuple[int, str | None]:
        """Waits until the hint count passes `hints`, and returns the new count and the version.

        Listeners with the same `reach` share one read of the database.
        """
        while self.hints <= hints:
            await self._changed.wait()
        if reach not in self._reads or self._reads[reach][0] <= hints:
            self._reads[reach] = self.hints, asyncio.ensure_future(read())
        hints, reading = self._reads[reach]
        return hints, await asyncio.shield(reading)


_topics: dict[int | None, Topic] = {}
_subscription: list[asyncio.Task[None]] = []


@contextmanager
def listening(job_id: int | None) -> Iterator[Topic]:
    if not _topics:
        announcing.listen_on_this_loop()
        _subscription.append(asyncio.create_task(_subscribe()))
    topic = _topics.setdefault(job_id, Topic())
    topic.listeners += 1
    try:
        yield topic
    finally:
        topic.listeners -= 1
        if not topic.listeners:
            del _topics[job_id]
        if not _topics:
            _subscription.pop().cancel()


async def _subscribe() -> None:
    layer = get_channel_layer()
    channel = await layer.new_channel()
    try:
        while True:
            try:
                await layer.group_add(announcing.GROUP, channel)
                for topic in _topics.values():  # for what changed while we were not in the group
                    topic.notify()
                with suppress(TimeoutError):
                    async with asyncio.timeout(REJOIN_SECONDS):
                        while True:
                            hint = await layer.receive(channel)
                            job_ids = hint.get("jobs", [hint["job"]])
                            for topic in filter(None, map(_topics.get, (*job_ids, None))):
                                topic.notify()
            except Exception as error:  # pages still update at each heartbeat
                logger.debug("Cannot hear of changes: %r", error)
                await asyncio.sleep(RETRY_SECONDS)
    finally:
        with suppress(Exception):
            await layer.group_discard(announcing.GROUP, channel)
