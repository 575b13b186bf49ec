"""Decides which logs to get, from the changes that the watch has stored. It never makes the watch wait."""

import logging
import threading
import time

from django.conf import settings
from django.db import connection

from diagnosis.facts import PodFact
from diagnosis.progress.series import Series
from history.evidence import LogKey
from history.recording import Update
from ingest.capture import backfill
from ingest.capture.delegating import Delegator
from ingest.capture.fetch_queue import FetchQueue, FetchRequest
from ingest.capture.fetchers import Fetchers
from ingest.capture.following import Followers
from ingest.capture.progress import ProgressSampler
from ingest.capture.runs import Run, Urgency, runs_of
from ingest.capture.sampling import Sampler
from ingest.capture.saving import Saver
from ingest.cluster.client import Client
from ingest.cluster.config import ShardConfig
from ingest.watch.leases import Lease

logger = logging.getLogger(__name__)

PEERS_SECONDS = 5  # a job's running pods are fetched at most this often, however many of its pods fail
FINISH_SECONDS = 3
ROUTINE_PAUSE_SECONDS = 2


class Capture:
    def __init__(self, client: Client, config: ShardConfig, lease: Lease) -> None:
        self._place = config.cluster.name, config.namespaces
        self._lock = threading.RLock()
        self._running: dict[int, dict[LogKey, Run]] = {}  # by job
        self._peers_due: dict[int, float] = {}
        self._peers_asked: dict[int, float] = {}
        # runs updated during a scan, of which the scan may have read stale facts
        self._noticed: set[LogKey] | None = None
        self._queue = FetchQueue()
        self._saver = Saver(lease, self._schedule_peer_fetch, self._progressed)
        self._sampler = Sampler(settings.STALLED_AFTER if settings.LOG_REQUESTS else 0)
        self._progress = ProgressSampler(
            settings.PROGRESS_EVERY if settings.LOG_REQUESTS else 0, settings.STALLED_AFTER
        )
        self._followers = Followers(client, settings.LOG_STREAMS, self._saver.put)
        delegator = Delegator(config, lease)
        self._fetchers = Fetchers(client, self._queue, self._saver, delegator, self._followers.salvage, self._sampled)
        self._changed, self._scan_requested, self._finished = threading.Event(), threading.Event(), threading.Event()
        self._maintainer = threading.Thread(target=self._maintain, name="schedule logs", daemon=True)

    def start(self) -> None:
        self._saver.start()
        self._fetchers.start(settings.LOG_REQUESTS)
        self._maintainer.start()
        threading.Thread(target=self._run_scans, name="scan for logs", daemon=True).start()
        self.request_scan()

    def finish(self) -> None:
        self._queue.close(FINISH_SECONDS)
        for event in (self._finished, self._changed, self._scan_requested):
            event.set()
        self._maintainer.join(FINISH_SECONDS)
        self._saver.close(FINISH_SECONDS)

    def request_scan(self) -> None:
        """Schedules a scan of the database for running containers and for logs not yet fetched."""
        self._scan_requested.set()

    def pause_routine_fetches(self) -> None:
        """Fetches only urgent logs for a moment, so that a watch that is behind can catch up."""
        self._queue.urgent_only_until = time.monotonic() + ROUTINE_PAUSE_SECONDS

    def notice(self, updates: list[Update]) -> None:
        changed: list[tuple[Run, Run | None]] = []
        with self._lock:
            for job_id, before, pod in updates:
                if isinstance(pod, PodFact):
                    known = {run.key: run for run in runs_of(job_id, before)} if isinstance(before, PodFact) else {}
                    changed += [(run, known.get(run.key)) for run in runs_of(job_id, pod) if run != known.get(run.key)]
            if self._noticed is not None:
                self._noticed.update(run.key for run, _ in changed)
            for run, old in sorted(changed, key=lambda pair: pair[0].finished or 0):
                if run.ended:
                    needs_fetch = not (old and old.ended)
                else:
                    needs_fetch = run.urgency < (old.urgency if old else Urgency.SAMPLE)
                self._track(run, FetchRequest(run, run.urgency) if needs_fetch else None)

    def _track(self, run: Run, request: FetchRequest | None) -> None:
        job_id = run.key.job_id
        if run.ended:
            self._followers.ended(run.key)
            peers = self._running.get(job_id, {})
            peers.pop(run.key, None)
            if not peers:
                self._running.pop(job_id, None)
        else:
            self._running.setdefault(job_id, {})[run.key] = run
        if not request:
            self._queue.update(run)
        else:
            self._queue.add(request)
            if request.urgency == Urgency.FAILED:
                self._schedule_peer_fetch(job_id)
        self._changed.set()

    def _schedule_peer_fetch(self, job_id: int) -> None:
        with self._lock:
            self._peers_due.setdefault(job_id, self._peers_asked.get(job_id, 0) + PEERS_SECONDS)

    def _sampled(self, run: Run, last_line: float | None) -> None:
        with self._lock:
            if following := self._sampler.record(run, last_line):
                self._queue.add(FetchRequest(following, Urgency.SAMPLE))

    def _progressed(self, job_id: int, series: Series) -> bool:
        with self._lock:
            return self._progress.record(job_id, series, self._running.get(job_id, {}))

    def _maintain(self) -> None:
        while not self._finished.is_set():
            began = time.monotonic()
            self._queue_due_samples()
            if self._followers.maintain():
                self._changed.set()
            if began < self._queue.urgent_only_until:
                self._finished.wait(0.25)
            elif self._changed.is_set():
                self._changed.clear()
                with self._lock:  # so that no run ends between being listed and being followed
                    self._followers.choose([run for runs in self._running.values() for run in runs.values()])
            self._finished.wait(min(10 * (time.monotonic() - began), 5))  # with very many pods, loop less often
            self._changed.wait(0.25)
        self._followers.close()

    def _queue_due_samples(self) -> None:
        now = time.time()
        with self._lock:
            self._peers_asked = {job: at for job, at in self._peers_asked.items() if at > now - PEERS_SECONDS}
            for job_id in [job_id for job_id, due in self._peers_due.items() if due <= now]:
                del self._peers_due[job_id]
                self._peers_asked[job_id] = now
                for run in self._running.get(job_id, {}).values():
                    self._queue.add(FetchRequest(run, Urgency.PEER))
            for run in self._sampler.due(self._running):
                if not self._progress.can_skip_tail(run.key.job_id):
                    self._queue.add(FetchRequest(run, Urgency.SAMPLE))
            for run, since in self._progress.due(self._running):
                self._queue.add(FetchRequest(run, Urgency.PROGRESS, since=since))

    def _run_scans(self) -> None:
        while self._scan_requested.wait() and not self._finished.is_set():
            self._scan_requested.clear()
            noticed: set[LogKey] = set()
            with self._lock:
                self._noticed = noticed
            try:
                for run, request in backfill.runs(*self._place):
                    with self._lock:
                        # a stale fact is harmless if it says that the run has ended
                        if run.ended or run.key not in noticed:
                            self._track(run, request)
            except Exception as error:
                logger.warning("Cannot scan for unfetched logs, and will try again: %s", error)
                self._finished.wait(5)
                self._scan_requested.set()
            finally:
                self._noticed = None
                connection.close()
