"""A stored job's series of steps and loss."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
from django.db import transaction
from msgspec.structs import replace

from diagnosis.progress import merging
from diagnosis.progress.merging import LogOrigin
from diagnosis.progress.series import KEY, SOURCE, Series
from history.evidence import LogKey
from history.models import Attachment, Job, Log

logger = logging.getLogger(__name__)

TRIES = 3  # in case another worker writes the same series


class LogPiece(NamedTuple):
    key: LogKey
    text: str  # need not be masked, since only numbers are taken from it
    started: float | None = None  # when its container started


def series_of(job: Job) -> Series:
    """The series for display, in one query. It may be a few samples newer than the job's verdict."""
    series = _decoded(_stored([job.id]).get(job.id))
    for segment in series.segments:
        if segment.counts_other_units:
            segment.samples = [replace(sample, seconds_per_step=None) for sample in segment.samples]
    return series


def drop_rebuildable_series(job_ids: Iterable[int]) -> None:
    """Deletes each series that can be rebuilt from its job's stored logs. The caller has those logs read again."""
    held = [job_id for job_id, data in _stored(job_ids).items() if _logs_hold(job_id, _decoded(data))]
    Attachment.objects.filter(job__in=held, source=SOURCE, key=KEY).delete()


def read_again(job: Job) -> Series:
    """The series as it would be after a change of the site file. Nothing is saved."""
    data = _stored([job.id]).get(job.id)
    logs = job.logs.filter(missing="").order_by("id")
    every = (LogPiece(LogKey(job.id, log.pod, log.pod_uid, log.container, log.restart), log.text) for log in logs)
    pieces = [piece for piece in every if piece.text]
    return _extended(None if _logs_hold(job.id, _decoded(data)) else data, pieces)


def _logs_hold(job_id: int, series: Series) -> bool:
    final = Log.objects.filter(job=job_id, checked=None)
    for segment in series.segments:
        log = final.filter(pod_uid=segment.pod_uid, container=segment.container, restart=segment.restart).first()
        if segment.dropped_before or log is None or not merging.holds_all_of(segment, log.text):
            return False
    return True


def add(pieces: Iterable[LogPiece]) -> dict[int, Series]:
    """Reads the pieces into their jobs' series, and returns those by job id. The caller marks the jobs dirty.

    Reading takes time, so call it outside a transaction.
    """
    by_job = defaultdict(list)
    for piece in pieces:
        if piece.text:
            by_job[piece.key.job_id].append(piece)
    done: dict[int, Series] = {}
    for _ in range(TRIES):
        if not (left := by_job.keys() - done.keys()):
            break
        stored = _stored(left)
        read = {job_id: _extended(stored.get(job_id), by_job[job_id]) for job_id in sorted(left)}
        encoded = {job_id: msgspec.json.encode(each).decode() for job_id, each in read.items() if each.segments}
        changed = {job_id: data for job_id, data in encoded.items() if data != stored.get(job_id)}
        lost = _write(stored, changed) if changed else set()
        done |= {job_id: series for job_id, series in read.items() if job_id not in lost}
    return done


def _stored(job_ids: Iterable[int]) -> dict[int, str]:
    return dict(Attachment.objects.filter(job__in=job_ids, source=SOURCE, key=KEY).values_list("job", "data"))


def _decoded(data: str | None) -> Series:
    try:
        return msgspec.json.decode(data, type=Series) if data else Series()
    except msgspec.ValidationError:  # from an edited export
        return Series()


def _extended(data: str | None, pieces: list[LogPiece]) -> Series:
    series = _decoded(data)
    try:
        merging.add_all(series, [(LogOrigin(*key[1:], started), text) for key, text, started in pieces])
    except Exception:  # a bug here must not lose the log of a failure
        logger.exception("Cannot read the progress of %s", pieces[0].key.pod)
        return _decoded(data)
    return series


@transaction.atomic
def _write(stored: dict[int, str], changed: dict[int, str]) -> set[int]:
    """Writes the series, and returns the jobs skipped because another writer changed theirs first."""
    lost = set()
    for job_id, data in changed.items():
        identity = {"job_id": job_id, "source": SOURCE, "key": KEY}
        if job_id in stored:
            is_written = bool(Attachment.objects.filter(**identity, data=stored[job_id]).update(data=data))
        else:
            is_written = Attachment.objects.get_or_create(**identity, defaults={"data": data})[1]
        if not is_written:
            lost.add(job_id)
    return lost
