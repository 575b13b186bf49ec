"""Polls for error documents when a container ends, and again for late uploads."""

from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from datetime import datetime, timedelta
from hashlib import sha256
from time import monotonic

from django.conf import settings
from django.db import IntegrityError
from django.db.models import F, Q
from django.utils import timezone

from history import dirty
from history.evidence import save_document
from history.models import Job
from ingest.documents import scanning
from ingest.documents.fetching import FetchResult, fetch
from ingest.documents.models import Prefix

# Seconds between polls. The longer list applies only while the store cannot be read.
PAUSES = (3, 7, 20, 60, 210, 600)
PAUSES_AFTER_PROBLEMS = (*PAUSES, 1800, 3600, 7200, 14400, 28800, 28800)
AT_ONCE = 8
BUSY_SECONDS = 5  # after which no more polls are started
LEASE = timedelta(minutes=2)  # if a worker dies, its poll is due again after this


def poll_due() -> int:
    """Runs the polls that are due, and returns how many. Safe in several processes, but not inside a transaction."""
    scanning.scan_changed()
    _reconsider_refused()
    count, deadline = 0, monotonic() + BUSY_SECONDS
    with ThreadPoolExecutor(AT_ONCE, thread_name_prefix="documents") as pool:
        while monotonic() < deadline and (claimed := _claim()):
            polls = {pool.submit(fetch, prefix): prefix for prefix in claimed}
            for poll in as_completed(polls):
                with suppress(IntegrityError):  # the job has just been removed
                    _save(polls[poll], poll.result())
            count += len(claimed)
    return count


def problem(job: Job) -> str:
    """Why some of the job's error documents may be missing, or "" if there is no reason to think so."""
    prefix = job.document_prefixes.exclude(problem="").defer("versions").order_by("id").first()
    return f"Error documents in {prefix.url} could not be read. {prefix.problem}" if prefix else ""


def _allowed_checksum() -> str:
    return sha256(repr(sorted(settings.ERROR_LOCATIONS)).encode()).hexdigest()[:16]


def _reconsider_refused() -> None:
    """Polls each refused prefix again once the allowed locations have changed."""
    allowed = _allowed_checksum()
    # Two ranges, since "not equal" could not use the index.
    others = Prefix.objects.filter(Q(refused_by__gt="", refused_by__lt=allowed) | Q(refused_by__gt=allowed))
    if others.exists():
        others.update(refused_by="", due_at=timezone.now())


def _claim() -> list[Prefix]:
    """Takes the newest prefixes first, so that retries of a broken store cannot delay a job that has just failed."""
    now, claimed = timezone.now(), []
    for prefix in Prefix.objects.filter(due_at__lte=now).select_related("job").order_by("looks", "-due_at")[:AT_ONCE]:
        if Prefix.objects.filter(id=prefix.id, due_at=prefix.due_at).update(due_at=now + LEASE):
            prefix.due_at = now + LEASE
            claimed.append(prefix)
    return claimed


def _save(prefix: Prefix, result: FetchResult) -> None:
    for document in result.documents:
        save_document(prefix.job_id, document)
    row = Prefix.objects.filter(id=prefix.id)
    row.update(
        versions=prefix.versions | result.versions,
        bytes_read=F("bytes_read") + result.bytes_read,
        problem=result.problem,
        refused_by=_allowed_checksum() if result.refused else "",
    )
    if result.problem != prefix.problem:
        dirty.mark([prefix.job_id])
    # If another container has ended meanwhile, its new due time is kept.
    row.filter(due_at=prefix.due_at).update(looks=prefix.looks + (not result.unfinished), due_at=_next(prefix, result))


def _next(prefix: Prefix, result: FetchResult) -> datetime | None:
    if result.unfinished:
        return timezone.now()
    pauses = PAUSES_AFTER_PROBLEMS if result.problem else PAUSES
    if result.refused or prefix.looks >= len(pauses):
        return None
    return timezone.now() + timedelta(seconds=pauses[prefix.looks])
