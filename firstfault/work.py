"""All background work. Embedded, each periodic task has a thread; otherwise beat sends it to the Celery workers."""

import ctypes
import gc
import logging
import math
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.db import DatabaseError, InterfaceError, connection
from django.dispatch import Signal

from alerts import delivery, outbox
from alerts.subjects import open_pages, outbreaks, suspect_nodes, weeks
from dashboard.corrections import notes
from firstfault import outages
from history import compaction, redo, retention, vacuum, verdicts
from history.fleet.nodes import read_changed
from history.outbreaks import regrouping
from history.signals import jobs_marked
from ingest.documents import polling
from ingest.prometheus import checking
from ingest.watch import plan, shards

logger = logging.getLogger(__name__)

SESSION_SECONDS = 600  # how long one Celery task watches before it offers the shard to another
_M_ARENA_MAX = -8


class PeriodicTask(NamedTuple):
    """A task that finds its own work in the database, so a lost or repeated call does no harm."""

    name: str
    do: Callable[[], int]  # returns 0 when nothing is left to do
    every: float  # seconds
    woken_by: Signal | None = None
    at_once: int = 1  # how many calls one process may be making


def periodic_tasks(stop: threading.Event, *, watch: bool = True) -> list[PeriodicTask]:
    session_seconds = math.inf if settings.EMBEDDED else SESSION_SECONDS
    return [
        *(
            # Calls overlap so that one can take the shard over. The others find it held, and return.
            PeriodicTask(f"watch-{number}", partial(shards.watch, shard, stop, session_seconds), every=5, at_once=3)
            for number, shard in enumerate(plan.shard_configs() if watch else [])
        ),
        PeriodicTask("diagnose", verdicts.run_once, every=1, woken_by=jobs_marked),
        PeriodicTask("outbreaks", regrouping.run_once, every=1),
        PeriodicTask("error-documents", polling.poll_due, every=2),
        PeriodicTask("gpu-metrics", checking.run_due, every=1),
        PeriodicTask("alerts", partial(delivery.send_due, stop), every=1),
        PeriodicTask("open-pages", open_pages.review, every=60),
        PeriodicTask("outbreak-alerts", outbreaks.review, every=10),
        PeriodicTask("weekly-summary", weeks.announce, every=600),
        PeriodicTask("outages", outages.report, every=10),
        PeriodicTask("node-faults", read_changed, every=1),
        PeriodicTask("suspect-nodes", suspect_nodes.review, every=60),
        PeriodicTask("compaction", compaction.compact_due, every=60),
        PeriodicTask("redo", redo.run_once, every=2),
        PeriodicTask("retention", retention.trim, every=600),
        *([PeriodicTask("vacuum", vacuum.run_once, every=1)] if settings.EMBEDDED else []),
        PeriodicTask("tidy-sessions", _clear_sessions, every=3600),
        PeriodicTask("tidy-alerts", outbox.tidy, every=3600),
        PeriodicTask("mask-notes", notes.mask_again, every=3600),
    ]


Chore, chores = PeriodicTask, periodic_tasks  # their names in release 0.1


def tune_memory() -> None:
    """Call it after all imports, and before the threads start."""
    gc.freeze()
    gc.set_threshold(20_000)  # facts are made by the ten thousand, and hold no reference cycles
    with suppress(AttributeError):  # glibc gives each thread a heap, which stays as large as its largest batch
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def _clear_sessions() -> int:
    SessionStore.clear_expired()
    return 0


def attempt(task: PeriodicTask) -> bool:
    """Runs a task once and logs any error. Returns whether there may be more to do."""
    try:
        return bool(task.do())
    except (DatabaseError, InterfaceError) as error:
        logger.warning("%s waits for the database: %s", task.name, " ".join(str(error).split()))
    except Exception:
        logger.exception("%s failed, and will be tried again", task.name)
    connection.close()
    return False


class Wakeup(threading.Event):
    """An event that the task's `woken_by` signal sets."""

    def __init__(self, task: PeriodicTask) -> None:
        super().__init__()
        if task.woken_by:
            task.woken_by.connect(self._wake)

    def _wake(self, **_: object) -> None:
        self.set()


class Threads:
    def __init__(self, stop: threading.Event, *, watch: bool) -> None:
        self._stop = stop
        self._wakeups = {task: Wakeup(task) for task in periodic_tasks(stop, watch=watch)}
        self._threads = [
            threading.Thread(target=self._repeat, args=[task], name=task.name, daemon=True) for task in self._wakeups
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stop.set()
        for wakeup in self._wakeups.values():
            wakeup.set()
        for thread in self._threads:
            thread.join(10)

    def _repeat(self, task: PeriodicTask) -> None:
        wakeup = self._wakeups[task]
        while not self._stop.is_set():
            if not attempt(task):
                wakeup.wait(task.every)
                wakeup.clear()
        connection.close()
