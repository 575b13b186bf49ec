"""Looks for error documents when a container ends, and again for late uploads."""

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
from ingest.documents.fetching import Found, fetch
from ingest.documents.models import Prefix

# Seconds from one look to the next. The later ones are taken only while the store cannot be read.
PAUSES = (3, 7, 20, 60, 210, 600)
PAUSES_AFTER_PROBLEMS = (*PAUSES, 1800, 3600, 7200, 14400, 28800, 28800)
AT_ONCE = 8
BUSY_SECONDS = 5  # after which no more looks are started
LEASE = timedelta(minutes=2)  # a look whose worker died is taken again after this


def look_due() -> int:
    """Takes the looks that are due, and returns how many. Safe in several processes; not for use in a transaction."""
    scanning.scan_changed()
    _reconsider_refused()
    count, deadline = 0, monotonic() + BUSY_SECONDS
    with ThreadPoolExecutor(AT_ONCE, thread_name_prefix="documents") as pool:
        while monotonic() < deadline and (claimed := _claim()):
            looks = {pool.submit(fetch, prefix): prefix for prefix in claimed}
            for look in as_completed(looks):
                with suppress(IntegrityError):  # the job has just been removed
                    _save(looks[look], look.result())
            count += len(claimed)
    return count


def problem(job: Job) -> str:
    """Why some of the job's error documents may be missing, or "" if there is no reason to think so."""
    prefix = job.document_prefixes.exclude(problem="").defer("versions").order_by("id").first()
    return f"Error documents in {prefix.url} could not be read. {prefix.problem}" if prefix else ""


def _allowed_checksum() -> str:
    return sha256(repr(sorted(settings.ERROR_LOCATIONS)).encode()).hexdigest()[:16]


def _reconsider_refused() -> None:
    """Once the allowed locations have changed, each prefix that they left out is looked at again."""
    allowed = _allowed_checksum()
    others = Prefix.objects.filter(Q(refused_by__gt="", refused_by__lt=allowed) | Q(refused_by__gt=allowed))  # by index
    if others.exists():
        others.update(refused_by="", due_at=timezone.now())


def _claim() -> list[Prefix]:
    """The freshest first, so that retries of a broken store cannot hold up a job that has just failed."""
    now, claimed = timezone.now(), []
    for prefix in Prefix.objects.filter(due_at__lte=now).select_related("job").order_by("looks", "-due_at")[:AT_ONCE]:
        if Prefix.objects.filter(id=prefix.id, due_at=prefix.due_at).update(due_at=now + LEASE):
            prefix.due_at = now + LEASE
            claimed.append(prefix)
    return claimed


def _save(prefix: Prefix, found: Found) -> None:
    for document in found.documents:
        save_document(prefix.job_id, document)
    row = Prefix.objects.filter(id=prefix.id)
    row.update(
        versions=prefix.versions | found.versions,
        bytes_read=F("bytes_read") + found.bytes_read,
        problem=found.problem,
        refused_by=_allowed_checksum() if found.refused else "",
    )
    if found.problem != prefix.problem:
        dirty.mark([prefix.job_id])
    # If another container has ended meanwhile, the look that it made due stands.
    row.filter(due_at=prefix.due_at).update(looks=prefix.looks + (not found.unfinished), due_at=_next(prefix, found))


def _next(prefix: Prefix, found: Found) -> datetime | None:
    if found.unfinished:
        return timezone.now()
    pauses = PAUSES_AFTER_PROBLEMS if found.problem else PAUSES
    if found.refused or prefix.looks >= len(pauses):
        return None
    return timezone.now() + timedelta(seconds=pauses[prefix.looks])
