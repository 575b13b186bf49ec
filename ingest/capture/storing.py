"""Summarises fetched logs, and stores them with their training progress."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from django.conf import settings
from django.db import DatabaseError, InterfaceError, transaction

from diagnosis.logs.summary import FailedAttempt, Summary
from diagnosis.progress.series import Series
from history import evidence, log_reading, progress
from history.evidence import LogKey
from history.models import Job, Log
from ingest.capture import splicing
from ingest.watch.leases import Lease

logger = logging.getLogger(__name__)

MANY_LOGS = 32  # a batch this large means that logs arrive faster than one thread reads them


class FetchedLog(NamedTuple):
    key: LogKey
    text: str = ""
    checked: float | None = None  # when a running container was sampled; None if the run has ended
    missing: str = ""
    started: float | None = None  # when its container started
    only_progress: bool = False  # the text is read for its steps, and not stored


class Stored(NamedTuple):
    summaries: dict[LogKey, Summary]
    series: dict[int, Series]  # by job
    hidden_failures: set[int]  # the jobs whose launcher has reported a failure that Kubernetes did not see


def store(batch: Sequence[FetchedLog], lease: Lease) -> Stored:
    jobs = set(Job.objects.filter(id__in={fetched.key.job_id for fetched in batch}).values_list("id", flat=True))
    batch = [fetched for fetched in batch if fetched.key.job_id in jobs]
    # Progress is stored first, so that the verdict on a failure knows the last step.
    series = progress.add(progress.LogPiece(fetched.key, fetched.text, fetched.started) for fetched in batch)
    tails = [fetched for fetched in batch if not fetched.only_progress]
    latest = _stored([fetched.key for fetched in tails])
    logs, hidden_failures = [], set()
    for some in _without_repeats(tails):
        for fetched, log in zip(some, _read_all(some, latest), strict=True):
            if fetched.checked is not None and _last_failure(log) not in (None, _last_failure(latest.get(fetched.key))):
                hidden_failures.add(log.job_id)
            if not log.missing:
                latest[fetched.key] = log
            logs.append(log)
    if logs:
        _save(logs, lease)
    return Stored({_key(log): log.fact.summary for log in logs if not log.missing}, series, hidden_failures)


@transaction.atomic
def _save(logs: list[Log], lease: Lease) -> None:
    """A worker that has lost its lease may hold the only copy of a log, so it may add but not replace a final log."""
    jobs = Job.objects.filter(id__in={log.job_id for log in logs}).order_by("id")
    list(jobs.select_for_update(no_key=True).values_list("id"))  # lock the jobs against other writers
    final = {key: log for key, log in _stored([_key(log) for log in logs]).items() if log.checked is None}
    if lease.is_held():
        logs = [log for log in logs if not _reaches_further_back(final.get(_key(log)), log)]
    else:
        logs = [log for log in logs if not log.missing and _key(log) not in final]
    evidence.save_logs(logs)


def _reaches_further_back(stored: Log | None, log: Log) -> bool:
    """Whether the stored log covers more than the new one. Another worker may have just saved it."""
    if stored is None:
        return False
    old, new = stored.fact.summary, log.fact.summary
    return (old.first_at or 0) < (new.first_at or 0) and (old.last_at or 0) >= (new.last_at or 0)


def _stored(keys: list[LogKey]) -> dict[LogKey, Log]:
    rows = Log.objects.filter(job__in={key.job_id for key in keys}, pod_uid__in={key.pod_uid for key in keys})
    return {_key(log): log for log in rows.filter(missing="").without_text()}


def _key(log: Log) -> LogKey:
    return LogKey(log.job_id, log.pod, log.pod_uid, log.container, log.restart)


def _without_repeats(tails: list[FetchedLog]) -> Iterator[list[FetchedLog]]:
    """Splits a batch where a container run comes up again, since its second text is joined to its first."""
    some: dict[LogKey, FetchedLog] = {}
    for fetched in tails:
        if fetched.key in some:
            yield list(some.values())
            some = {}
        some[fetched.key] = fetched
    yield list(some.values())


def _read_all(tails: list[FetchedLog], latest: dict[LogKey, Log]) -> list[Log]:
    """Reads a large batch in child processes when embedded. With Celery, other workers share the load instead."""
    if settings.EMBEDDED and len(tails) >= MANY_LOGS:
        with suppress(Exception):  # on any error, read them one by one to isolate the bad log
            read = log_reading.read_in_parallel(_with_earlier(fetched, latest.get(fetched.key)) for fetched in tails)
            return [_row(fetched, log) for fetched, log in zip(tails, read, strict=True)]
    return [_read(fetched, latest.get(fetched.key)) for fetched in tails]


def _read(fetched: FetchedLog, earlier: Log | None) -> Log:
    try:
        return _row(fetched, log_reading.read(_with_earlier(fetched, earlier)))
    except (DatabaseError, InterfaceError, Log.DoesNotExist):  # from loading the earlier text. The caller tries again
        raise
    except Exception:
        logger.exception("Cannot read the log of %s", fetched.key.pod)
        return evidence.missing_log(fetched.key, "The log was fetched, but could not be read.")


def _row(fetched: FetchedLog, log: log_reading.ReadLog) -> Log:
    if fetched.missing:
        return evidence.missing_log(fetched.key, fetched.missing)
    return evidence.row_of(fetched.key, log, checked=fetched.checked)


def _with_earlier(fetched: FetchedLog, earlier: Log | None) -> str:
    """The new text, joined to the stored one where that has errors.

    A healthy job's sample replaces the previous one, or its stored log would grow for as long as it runs.
    """
    if earlier is None or fetched.missing:
        return fetched.text
    attempts = earlier.fact.summary.failed_attempts
    if not fetched.text:
        return earlier.text
    if fetched.checked is None or (attempts and not attempts[-1].restarted):
        return splicing.joined(earlier.text, fetched.text, attempts)
    return splicing.errors_before(earlier.text, fetched.text, _failures(earlier)) if attempts else fetched.text


def _failures(log: Log) -> list[FailedAttempt]:
    return [each for each in log.fact.summary.failed_attempts if each.declared or each.restarted]


def _last_failure(log: Log | None) -> float | None:
    failures = _failures(log) if log else []
    return failures[-1].logged_error.at if failures else None
