"""Makes a job's series from all of its logs at once, as when they come from files."""

from collections import defaultdict
from collections.abc import Mapping

import msgspec

from diagnosis import kinds
from diagnosis.facts import Attachment, JobFacts, LogFact
from diagnosis.pods import main_container
from diagnosis.progress import merging
from diagnosis.progress.merging import LogOrigin
from diagnosis.progress.series import KEY, SOURCE, Series

Texts = Mapping[tuple[str, str, int], str]  # by pod UID, container and restart


def with_series(job: JobFacts, texts: Texts) -> list[Attachment]:
    """The job's attachments, with a series added. An existing series is kept, since it has seen more of the logs."""
    if any((each.source, each.key) == (SOURCE, KEY) for each in job.attachments):
        return job.attachments
    series = read(job, texts)
    return [*job.attachments, *([Attachment(SOURCE, KEY, msgspec.to_builtins(series))] if series.segments else [])]


def read(job: JobFacts, texts: Texts) -> Series:
    starts = {(pod.uid, run.container, run.restart): run.started for pod in job.pods for run in pod.runs}
    created = {pod.uid: pod.created or 0 for pod in job.pods}
    beside = {(pod.uid, each.name) for pod in job.pods for each in pod.containers if each.name != main_container(pod)}

    def with_origin(log: LogFact) -> tuple[LogOrigin, str]:
        key = log.pod_uid, log.container, log.restart or 0
        return LogOrigin(log.pod, *key, None if log.restart is None else starts.get(key)), texts.get(key, "")

    def series_of(logs: list[LogFact]) -> Series:
        merging.add_all(series := Series(), map(with_origin, logs))
        return series

    def order(log: LogFact) -> tuple[bool, float, int, int, str]:
        """A sidecar that echoes the trainer's log comes last, and `worker-2` comes before `worker-10`."""
        is_sidecar = (log.pod_uid, log.container) in beside
        return is_sidecar, created.get(log.pod_uid, 0), log.restart or 0, len(log.pod), log.pod

    logs = sorted(job.logs, key=order)
    timed = series_of([log for log in logs if log.summary.first_at is not None])
    untimed = [log for log in logs if log.summary.first_at is None and log.summary.lines]
    if timed.segments or not untimed:
        return timed
    # With no times, only the replica distinguishes a peer's log from a later attempt's.
    replica_of, replicas = kinds.read(job)[0].replicas(), defaultdict(list)
    for log in untimed:
        replicas[replica_of.get(log.pod_uid), log.container].append(log)
    candidates = (series_of(own) for own in _ends_first(list(replicas.values())))
    return next((series for series in candidates if series.segments), timed)


def _ends_first(replicas: list[list[LogFact]]) -> list[list[LogFact]]:
    """Tries the first replica and then the last, since one of those usually prints the progress."""
    return replicas[:1] + replicas[:0:-1]
