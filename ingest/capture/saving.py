"""Summarises and stores fetched logs on a thread of its own, so that fetching does not wait for either."""

import logging
import queue
import threading
from collections.abc import Callable
from typing import NamedTuple

from django.db import DatabaseError, InterfaceError, connection

from diagnosis.logs.summary import Summary
from diagnosis.progress.series import Series
from history import dirty
from history.models import Log
from ingest.capture import storing
from ingest.capture.storing import FetchedLog
from ingest.watch.leases import Lease

logger = logging.getLogger(__name__)

BACKLOG = 40  # logs waiting to be saved. When it is full, fetching blocks
BATCH = 40

OnRead = Callable[[Summary], None]


class _Waiting(NamedTuple):
    fetched: FetchedLog
    on_read: OnRead | None


class Saver:
    def __init__(
        self, lease: Lease, on_hidden_failure: Callable[[int], None], on_progress: Callable[[int, Series], bool]
    ) -> None:
        """Each callback gets the id of a job.

        `on_hidden_failure` is called when a launcher reports a failure that Kubernetes did not see. `on_progress` also
        gets the job's series, and returns whether the job needs a new diagnosis.
        """
        self._lease, self._on_hidden_failure, self._on_progress = lease, on_hidden_failure, on_progress
        self._queue: queue.Queue[_Waiting] = queue.Queue(BACKLOG)
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="save logs", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def put(self, fetched: FetchedLog, on_read: OnRead | None = None) -> None:
        while not self._closed.is_set():
            try:
                self._queue.put(_Waiting(fetched, on_read), timeout=0.5)
                return
            except queue.Full:
                continue

    def close(self, patience: float) -> None:
        self._closed.set()
        self._thread.join(patience)

    def _run(self) -> None:
        while (batch := self._take()) or not self._closed.is_set():
            while batch:
                try:
                    self._save(batch)
                    break
                except Log.DoesNotExist:  # compaction or retention deleted it while we read it
                    continue
                except (DatabaseError, InterfaceError) as error:
                    logger.debug("Cannot save logs yet: %s", error)
                    connection.close()
                    if self._closed.wait(1):
                        return
                except Exception:  # if this thread died, every fetch would soon block
                    logger.exception("Cannot save %d logs", len(batch))
                    break
        connection.close()

    def _take(self) -> list[_Waiting]:
        batch: list[_Waiting] = []
        try:
            while len(batch) < BATCH:
                batch.append(self._queue.get(block=not batch, timeout=0.1))
        except queue.Empty:
            pass
        return batch

    def _save(self, batch: list[_Waiting]) -> None:
        stored = storing.store([fetched for fetched, _ in batch], self._lease)
        due = {job_id for job_id, series in stored.series.items() if self._on_progress(job_id, series)}
        dirty.mark(due - {key.job_id for key in stored.summaries})
        for job_id in stored.hidden_failures:
            self._on_hidden_failure(job_id)
        for fetched, on_read in batch:
            if on_read and fetched.key in stored.summaries:
                on_read(stored.summaries[fetched.key])
