"""The reports that streams send to the shard's single writer, and the queue that keeps them in order."""

import queue
import threading
from typing import NamedTuple

from diagnosis.objects.observing import Observation
from ingest.watch.plan import Scope

BACKLOG = 4000  # when the database is slow or down, streams stop reading here and the API server keeps the rest


class Stopped(Exception):
    pass


class WatchGap(NamedTuple):
    start: float
    end: float
    lost: bool


class Report(NamedTuple):
    """A field left at None is unchanged."""

    scope: Scope
    observation: Observation | None = None
    version: str | None = None
    heard: float | None = None
    reached: float | None = None
    state: str | None = None
    detail: str = ""  # explains the state
    malformed: int = 0
    present: frozenset[str] | None = None  # the UIDs of a list that is now complete
    gap: WatchGap | None = None


class Inbox:
    def __init__(self) -> None:
        self.closed = threading.Event()
        self._queue: queue.Queue[Report] = queue.Queue(BACKLOG)

    @property
    def waiting(self) -> bool:
        return not self._queue.empty()

    def put(self, report: Report) -> None:
        while not self.closed.is_set():
            try:
                return self._queue.put(report, timeout=0.5)
            except queue.Full:
                continue
        raise Stopped

    def take(self, most: int, wait: float) -> list[Report]:
        batch: list[Report] = []
        try:
            while len(batch) < most:
                batch.append(self._queue.get(block=not batch, timeout=wait))
        except queue.Empty:
            pass
        return batch
