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
from ingest.capture.fetch_queue import FetchQueue, FetchRequest
from ingest.capture.fetchers import Fetchers
from ingest.capture.following import Followers
from ingest.capture.progress import ProgressSampler
from ingest.capture.runs import Run, Urgency, runs_of
from ingest.capture.sampling import Sampler
from ingest.capture.saving import Saver
from ingest.capture.sharing import Sharing
from ingest.cluster.client import Client
from ingest.cluster.config import ShardConfig
from ingest.watch.leases import Lease

logger = logging.getLogger(__name__)

PEERS_SECONDS = 5  # a job's running pods are asked at most this often, however many of its pods fail
FINISH_SECONDS = 3
RUSH_SECONDS = 2


class Capture:
    def __init__(self, client: Client, config: ShardConfig, lease: Lease) -> None:
        self._place = config.cluster.name, config.namespaces
        self._lock = threading.RLock()
        self._running: dict[int, dict[LogKey, Run]] = {}  # by job
        self._peers_due: dict[int, float] = {}
        self._peers_asked: dict[int, float] = {}
        self._noticed: set[LogKey] | None = None  # during a review: the runs of which it may have read stale facts
        self._queue = FetchQueue()
        self._saver = Saver(lease, self._ask_peers_soon, self._progressed)
        self._sampler = Sampler(settings.STALLED_AFTER if settings.LOG_REQUESTS else 0)
        self._progress = ProgressSampler(
            settings.PROGRESS_EVERY if settings.LOG_REQUESTS else 0, settings.STALLED_AFTER
        )
        self._followers = Followers(client, settings.LOG_STREAMS, self._saver.put)
        sharing = Sharing(config, lease)
        self._fetchers = Fetchers(client, self._queue, self._saver, sharing, self._followers.rescue, self._sampled)
        self._changed, self._review, self._finished = threading.Event(), threading.Event(), threading.Event()
        self._tender = threading.Thread(target=self._tend, name="tend logs", daemon=True)

    def start(self) -> None:
        self._saver.start()
        self._fetchers.start(settings.LOG_REQUESTS)
        self._tender.start()
        threading.Thread(target=self._reviews, name="review logs", daemon=True).start()
        self.review()

    def finish(self) -> None:
        self._queue.close(FINISH_SECONDS)
        for event in (self._finished, self._changed, self._review):
            event.set()
        self._tender.join(FINISH_SECONDS)
        self._saver.close(FINISH_SECONDS)

    def review(self) -> None:
        """Has the database searched for running containers and owed logs."""
        self._review.set()

    def give_way(self) -> None:
        """The watch is behind. For a moment, only the logs of failures compete with it."""
        self._queue.urgent_only_until = time.monotonic() + RUSH_SECONDS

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
                    is_owed = not (old and old.ended)
                else:
                    is_owed = run.urgency < (old.urgency if old else Urgency.SAMPLE)
                self._take_up(run, FetchRequest(run, run.urgency) if is_owed else None)

    def _take_up(self, run: Run, owed: FetchRequest | None) -> None:
        job_id = run.key.job_id
        if run.ended:
            self._followers.ended(run.key)
            peers = self._running.get(job_id, {})
            peers.pop(run.key, None)
            if not peers:
                self._running.pop(job_id, None)
        else:
            self._running.setdefault(job_id, {})[run.key] = run
        if not owed:
            self._queue.update(run)
        else:
            self._queue.add(owed)
            if owed.urgency == Urgency.SUSPECT:
                self._ask_peers_soon(job_id)
        self._changed.set()

    def _ask_peers_soon(self, job_id: int) -> None:
        with self._lock:
            self._peers_due.setdefault(job_id, self._peers_asked.get(job_id, 0) + PEERS_SECONDS)

    def _sampled(self, run: Run, last_line: float | None) -> None:
        with self._lock:
            if following := self._sampler.heard(run, last_line):
                self._queue.add(FetchRequest(following, Urgency.SAMPLE))

    def _progressed(self, job_id: int, series: Series) -> bool:
        with self._lock:
            return self._progress.heard(job_id, series, self._running.get(job_id, {}))

    def _tend(self) -> None:
        while not self._finished.is_set():
            began = time.monotonic()
            self._ask_those_due()
            if self._followers.tend():
                self._changed.set()
            if began < self._queue.urgent_only_until:
                self._finished.wait(0.25)
            elif self._changed.is_set():
                self._changed.clear()
                with self._lock:  # so that no run ends between being listed and being followed
                    self._followers.choose([run for runs in self._running.values() for run in runs.values()])
            self._finished.wait(min(10 * (time.monotonic() - began), 5))  # with very many pods, look less often
            self._changed.wait(0.25)
        self._followers.close()

    def _ask_those_due(self) -> None:
        now = time.time()
        with self._lock:
            self._peers_asked = {job: at for job, at in self._peers_asked.items() if at > now - PEERS_SECONDS}
            for job_id in [job_id for job_id, due in self._peers_due.items() if due <= now]:
                del self._peers_due[job_id]
                self._peers_asked[job_id] = now
                for run in self._running.get(job_id, {}).values():
                    self._queue.add(FetchRequest(run, Urgency.PEER))
            for run in self._sampler.due(self._running):
                if not self._progress.spares_a_tail(run.key.job_id):
                    self._queue.add(FetchRequest(run, Urgency.SAMPLE))
            for run, since in self._progress.due(self._running):
                self._queue.add(FetchRequest(run, Urgency.PROGRESS, since=since))

    def _reviews(self) -> None:
        while self._review.wait() and not self._finished.is_set():
            self._review.clear()
            noticed: set[LogKey] = set()
            with self._lock:
                self._noticed = noticed
            try:
                for run, owed in backfill.runs(*self._place):
                    with self._lock:
                        if run.ended or run.key not in noticed:  # that a run has ended is never stale
                            self._take_up(run, owed)
            except Exception as error:
                logger.warning("Cannot look for owed logs, and will try again: %s", error)
                self._finished.wait(5)
                self._review.set()
            finally:
                self._noticed = None
                connection.close()
