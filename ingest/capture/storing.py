"""Reads the texts that were fetched, and stores them with their progress."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from django.conf import settings
from django.db import transaction

from diagnosis.logs.summary import FailedAttempt, Summary
from diagnosis.progress.series import Series
from history import evidence, log_reading, progress
from history.evidence import LogKey
from history.models import Job, Log
from ingest.capture import splicing
from ingest.watch.leases import Lease

logger = logging.getLogger(__name__)

MANY_LOGS = 32  # in one batch, which means that they come faster than one thread reads them


class Found(NamedTuple):
    key: LogKey
    text: str = ""
    checked: float | None = None  # None if the run has ended
    missing: str = ""
    started: float | None = None  # when its container did
    only_progress: bool = False  # the text is read for its steps, and not stored


class Stored(NamedTuple):
    summaries: dict[LogKey, Summary]
    series: dict[int, Series]  # by job
    hidden_failures: set[int]  # the jobs whose launcher has reported a failure that Kubernetes did not see


def store(batch: Sequence[Found], lease: Lease) -> Stored:
    jobs = set(Job.objects.filter(id__in={found.key.job_id for found in batch}).values_list("id", flat=True))
    batch = [found for found in batch if found.key.job_id in jobs]
    # First, so that the verdict on a failure knows the last step.
    series = progress.add(progress.LogPiece(found.key, found.text, found.started) for found in batch)
    tails = [found for found in batch if not found.only_progress]
    latest = _stored([found.key for found in tails])
    logs, hidden_failures = [], set()
    for some in _without_repeats(tails):
        for found, log in zip(some, _read_all(some, latest), strict=True):
            if found.checked is not None and _last_failure(log) not in (None, _last_failure(latest.get(found.key))):
                hidden_failures.add(log.job_id)
            if not log.missing:
                latest[found.key] = log
            logs.append(log)
    if logs:
        _save(logs, lease)
    return Stored({_key(log): log.fact.summary for log in logs if not log.missing}, series, hidden_failures)


@transaction.atomic
def _save(logs: list[Log], lease: Lease) -> None:
    """A worker that has lost its lease may hold the only copy of a log, so it may add one. It replaces no final one."""
    jobs = Job.objects.filter(id__in={log.job_id for log in logs}).order_by("id")
    list(jobs.select_for_update(no_key=True).values_list("id"))  # so that no other writer comes between
    final = {key: log for key, log in _stored([_key(log) for log in logs]).items() if log.checked is None}
    if lease.is_held():
        logs = [log for log in logs if not _reaches_further_back(final.get(_key(log)), log)]
    else:
        logs = [log for log in logs if not log.missing and _key(log) not in final]
    evidence.save_logs(logs)


def _reaches_further_back(stored: Log | None, log: Log) -> bool:
    """Another worker may have saved it after this one looked."""
    if stored is None:
        return False
    old, new = stored.fact.summary, log.fact.summary
    return (old.first_at or 0) < (new.first_at or 0) and (old.last_at or 0) >= (new.last_at or 0)


def _stored(keys: list[LogKey]) -> dict[LogKey, Log]:
    rows = Log.objects.filter(job__in={key.job_id for key in keys}, pod_uid__in={key.pod_uid for key in keys})
    return {_key(log): log for log in rows.filter(missing="").without_text()}


def _key(log: Log) -> LogKey:
    return LogKey(log.job_id, log.pod, log.pod_uid, log.container, log.restart)


def _without_repeats(tails: list[Found]) -> Iterator[list[Found]]:
    """Splits a batch where a container run comes up again, since its second text is joined to its first."""
    some: dict[LogKey, Found] = {}
    for found in tails:
        if found.key in some:
            yield list(some.values())
            some = {}
        some[found.key] = found
    yield list(some.values())


def _read_all(tails: list[Found], latest: dict[LogKey, Log]) -> list[Log]:
    """With Celery, other workers share a storm's logs. Without it, child processes do."""
    if settings.EMBEDDED and len(tails) >= MANY_LOGS:
        with suppress(Exception):  # reading them one by one then finds the log at fault
            read = log_reading.read_in_parallel(_with_earlier(found, latest.get(found.key)) for found in tails)
            return [_row(found, log) for found, log in zip(tails, read, strict=True)]
    return [_read(found, latest.get(found.key)) for found in tails]


def _read(found: Found, earlier: Log | None) -> Log:
    try:
        return _row(found, log_reading.read(_with_earlier(found, earlier)))
    except Exception:
        logger.exception("Cannot read the log of %s", found.key.pod)
        return evidence.missing_log(found.key, "The log was fetched, but could not be read.")


def _row(found: Found, log: log_reading.ReadLog) -> Log:
    if found.missing:
        return evidence.missing_log(found.key, found.missing)
    return evidence.row_of(found.key, log, checked=found.checked)


def _with_earlier(found: Found, earlier: Log | None) -> str:
    """A healthy job's sample replaces the one before, or its stored log would grow for as long as it runs."""
    if earlier is None or found.missing:
        return found.text
    rounds = earlier.fact.summary.failed_attempts
    if not found.text:
        return earlier.text
    if found.checked is None or (rounds and not rounds[-1].restarted):
        return splicing.joined(earlier.text, found.text, rounds)
    return splicing.errors_before(earlier.text, found.text, _failures(earlier)) if rounds else found.text


def _failures(log: Log) -> list[FailedAttempt]:
    return [each for each in log.fact.summary.failed_attempts if each.declared or each.restarted]


def _last_failure(log: Log | None) -> float | None:
    failures = _failures(log) if log else []
    return failures[-1].logged_error.at if failures else None
