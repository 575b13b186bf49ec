"""Stores a recording bit by bit, as a watcher would have stored it."""

from collections import deque
from collections.abc import Callable
from functools import partial

from diagnosis.facts import DocumentFact, JobFacts, LogFact
from diagnosis.times import earliest
from history import evidence, progress
from history.models import Job
from history.recording import record
from ingest.files.recording import Recording


class Player:
    def __init__(self, cluster: str, recording: Recording) -> None:
        self._cluster = cluster
        self._observations = deque(recording.observations)
        self.ends = max(observation.at or 0 for observation in recording.observations)
        fetches: list[tuple[float, Callable[[], None]]] = []
        for job in recording.jobs():
            texts = recording.lazy_texts(job)
            for log in job.logs:
                text = texts[log.pod_uid, log.container, log.restart or 0]
                fetches.append((_end_of_run(job, log) or self.ends, partial(self._save_log, job, log, text)))
            fetches += [(self.ends, partial(self._save_document, job, document)) for document in job.documents]
        self._fetches = deque(sorted(fetches, key=lambda fetch: fetch[0]))

    def play(self, until: float) -> None:
        batch = []
        while self._observations and (self._observations[0].at or 0) <= until:
            batch.append(self._observations.popleft())
        if batch:
            record(self._cluster, batch)
        while self._fetches and self._fetches[0][0] <= until:
            self._fetches.popleft()[1]()

    def _save_log(self, job: JobFacts, log: LogFact, text: str) -> None:
        key = evidence.LogKey(self._id_of(job), log.pod, log.pod_uid, log.container, log.restart or 0)
        progress.add([progress.LogPiece(key, text)])
        evidence.save_logs([evidence.log_of(key, text, checked=None if _end_of_run(job, log) else self.ends)])

    def _save_document(self, job: JobFacts, document: DocumentFact) -> None:
        evidence.save_document(self._id_of(job), document)

    def _id_of(self, job: JobFacts) -> int:
        return Job.objects.get(cluster=self._cluster, uid=job.root.uid).id


def _end_of_run(job: JobFacts, log: LogFact) -> float | None:
    pod = next(pod for pod in job.pods if pod.uid == log.pod_uid)
    exits = [run.finished_seen for run in pod.runs if (run.container, run.restart) == (log.container, log.restart)]
    return earliest(*exits, pod.gone_seen)
