"""Follows logs while their containers run, so that we have them even if the pod is deleted the moment it fails."""

import heapq
import logging
import threading
import time
from collections import Counter
from collections.abc import Callable

from diagnosis.logs import omissions
from history.evidence import LogKey
from ingest.capture import fetching
from ingest.capture.resuming import FollowedLog
from ingest.capture.runs import Run
from ingest.capture.storing import FetchedLog
from ingest.cluster import depth, tails
from ingest.cluster.client import Body, Client
from ingest.cluster.errors import ClusterError, Refused, Silent

logger = logging.getLogger(__name__)

QUIET_SECONDS = 300  # reconnect after this much silence, in case the connection has died
END_SECONDS = 10  # a stream and its run that end this close together ended together
LONGEST_PAUSE = 300
SETTLE_SECONDS = 3
_TORCHRUN_FAILURE = b"failed (exitcode"


class Follower:
    def __init__(self, client: Client, run: Run, save: Callable[[FetchedLog], None]) -> None:
        self._client, self.run, self._save = client, run, save
        self._lock = threading.Lock()
        self._log = FollowedLog()
        self._body: Body | None = None
        self._closed_at: float | None = None  # when the kubelet ended the stream
        self._received_at = 0.0  # when data last came. An open stream proves nothing, since a lost node's stays open
        self._cancelled = threading.Event()
        self.flush_at: float | None = None
        self.ended_at: float | None = None  # when we learnt that the run had ended
        self.thread = threading.Thread(target=self._run, name=f"follow {run.key.pod}", daemon=True)

    def cancel(self) -> None:
        self._cancelled.set()
        if body := self._body:
            body.abort()

    def flush(self) -> None:
        """Saves the text so far: as the final tail if both the stream and the run have ended, else as a sample."""
        with self._lock:
            self.flush_at, started = None, self.run.started
            text, checked = self._log.text(), None if self.complete else self._received_at
            if text and checked and not self._log.has_first_tail:
                # The stream may have stopped partway through a full tail, with lines missing before and after it.
                checked = min(checked, self._log.last_stamp or checked)
                if started is None or depth.begins_late(text, started):
                    text = omissions.before(text, omissions.UNFETCHED) + text
        if text:
            self._save(FetchedLog(self.run.key, depth.with_rotation_noted(text, started), checked, started=started))

    @property
    def complete(self) -> bool:
        closed, ended = self._closed_at, self.ended_at
        return closed is not None and ended is not None and abs(ended - closed) < END_SECONDS

    def _run(self) -> None:
        pause = 1.0
        while self.ended_at is None and not self._cancelled.is_set():
            began = time.monotonic()
            try:
                self._follow()
            except fetching.Gone:
                return
            except ClusterError as error:
                logger.debug("Cannot follow %s: %s", self.run.key.pod, error)
                if isinstance(error, Refused):
                    pause = max(pause, LONGEST_PAUSE if error.status == 403 else error.retry_after)
            pause = 2 if time.monotonic() - began > 60 else min(pause * 2, LONGEST_PAUSE)
            self._cancelled.wait(pause)

    def _follow(self) -> None:
        key, is_served = self.run.key, False
        with self._lock:
            query = self._log.connect()
        with self._client.open_log(
            self.run.namespace, key.pod, key.container, patience=QUIET_SECONDS, follow="true", **query
        ) as self._body:
            pod = fetching.pod_now(self._client, self.run)
            if self._cancelled.is_set() or (pod and (pod.uid != key.pod_uid or fetching.later_runs(pod, self.run))):
                raise fetching.Gone
            if self._closed_at and self.run.restartable and time.monotonic() - self._closed_at < END_SECONDS:
                return  # the kubelet may have restarted the container without updating the pod yet
            self._log.connected()
            try:
                for chunk in self._body:
                    if is_served := is_served or not tails.kubelet_error(chunk):
                        self._add(chunk)
            except Silent:
                return
            except ClusterError:
                if not self._cancelled.is_set():  # the node may be lost, so save what we have
                    self.flush()
                raise
        if is_served:
            self._closed_at, self._received_at = time.monotonic(), time.time()
            self.flush()

    def _add(self, chunk: bytes) -> None:
        with self._lock:
            self._log.add(chunk)
            self._closed_at, self._received_at = None, time.time()
            # torchrun may restart without the container exiting
            if self.flush_at is None and _TORCHRUN_FAILURE in chunk:
                self.flush_at = time.monotonic() + SETTLE_SECONDS


class Followers:
    """Holds at most `most` streams open, for the runs whose logs are most at risk. One thread calls `maintain`."""

    def __init__(self, client: Client, most: int, save: Callable[[FetchedLog], None]) -> None:
        self._client, self._most, self._save = client, most, save
        self._all: dict[LogKey, Follower] = {}

    def ended(self, key: LogKey) -> None:
        if (follower := self._all.get(key)) and follower.ended_at is None:
            follower.ended_at = time.monotonic()

    def salvage(self, key: LogKey) -> None:
        """Saves what was streamed of a run whose log can no longer be fetched."""
        if follower := self._all.get(key):
            follower.flush()

    def choose(self, running: list[Run]) -> None:
        sizes = Counter(run.key.job_id for run in running)

        def rank(run: Run) -> tuple[int, bool, bool, int]:
            """Small jobs first, since all their pods can be followed. In a tie, an open stream is kept."""
            size = sizes[run.key.job_id]
            return run.risk, size > self._most, run.key not in self._all, size

        draining = sum(f.ended_at is not None and f.thread.is_alive() and not f.complete for f in self._all.values())
        wanted = {run.key: run for run in heapq.nsmallest(self._most - draining, running, key=rank)}
        alive = {run.key for run in running}
        for key in [key for key in self._all if key in alive and key not in wanted]:
            self._all.pop(key).cancel()
        for key in wanted.keys() - self._all.keys():
            self._all[key] = Follower(self._client, wanted[key], self._save)
            self._all[key].thread.start()

    def maintain(self) -> bool:
        """Flushes the followers that are due and drops the finished ones. Returns whether a stream became free."""
        now, freed = time.monotonic(), False
        for key, follower in list(self._all.items()):
            if follower.flush_at and now >= follower.flush_at:
                follower.flush()
            if follower.ended_at and now > follower.ended_at + END_SECONDS:
                if not follower.complete:
                    follower.flush()
                self._all.pop(key).cancel()
                freed = True
        return freed

    def close(self) -> None:
        for follower in list(self._all.values()):
            if follower.flush_at or (follower.ended_at and not follower.complete):
                follower.flush()
            follower.cancel()
