"""Stores made-up objects and logs as their times come, as a watcher would."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable
from functools import cached_property
from operator import itemgetter

from diagnosis.objects.observing import observe
from history import evidence, progress
from history.models import Job
from history.recording import record
from ingest.demo.simulation.jobs import CONTAINER, SimulatedJob
from ingest.demo.simulation.logs import stamped
from ingest.demo.simulation.objects import WatchEvent

TAIL_LINES = 500


def store_objects(cluster: str, events: Iterable[WatchEvent]) -> None:
    observations = (observe(each.type, each.object, each.at) for each in sorted(events, key=itemgetter(0)))
    record(cluster, list(filter(None, observations)))


class Feed:
    def __init__(self, cluster: str, job: SimulatedJob) -> None:
        self._cluster, self._job = cluster, job
        self._events = deque(sorted(job.watch_events, key=itemgetter(0)))
        self._played = 0.0
        self.ends = self._events[-1].at

    def play(self, until: float) -> None:
        """Stores what has happened since the last call."""
        due = []
        while self._events and self._events[0].at <= until:
            due.append(self._events.popleft())
        if due:
            store_objects(self._cluster, due)
        self._store_logs(self._played, until)
        self._played = until

    @cached_property
    def _job_id(self) -> int:
        return Job.objects.get(cluster=self._cluster, uid=self._job.uid).id

    def _store_logs(self, since: float, until: float) -> None:
        pieces, tails = [], []
        for log in self._job.logs:
            old, new = (bisect_right(log.lines, at, key=itemgetter(0)) for at in (since, until))
            if old < new or since < log.ends <= until:
                key = evidence.LogKey(self._job_id, log.pod, log.pod_uid, CONTAINER, 0)
                pieces.append(progress.LogPiece(key, stamped(log.lines[old:new]), log.started))
                tail = stamped(log.lines[:new][-TAIL_LINES:])
                tails.append(evidence.log_of(key, tail, checked=None if log.ends <= until else until))
        if tails:
            progress.add(pieces)
            evidence.save_logs(tails)
