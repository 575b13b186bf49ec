"""Saves logs, error documents and attachments."""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from diagnosis.facts import DocumentFact
from history import bulk, dirty, log_reading
from history.models import INPUT_TIME, Attachment, Document, Log, encode


class LogKey(NamedTuple):
    job_id: int
    pod: str
    pod_uid: str
    container: str
    restart: int


def log_of(key: LogKey, text: str, *, checked: float | None = None) -> Log:
    """Builds an unsaved row from raw text. That is slow, so call it outside a transaction."""
    return row_of(key, log_reading.read(text), checked=checked)


def row_of(key: LogKey, log: log_reading.ReadLog, *, checked: float | None = None) -> Log:
    return Log(**key._asdict(), compressed_text=log.compressed, summary_data=encode(log.summary), checked=checked)


def missing_log(key: LogKey, reason: str) -> Log:
    return Log(**key._asdict(), missing=log_reading.sanitize(reason))


@transaction.atomic
def save_logs(logs: Sequence[Log]) -> None:
    """A later tail replaces an earlier one. A sample never replaces a final tail, nor a failed fetch any text."""
    failing = {log.job_id for log in logs if log.fact.summary.failed_attempts}
    dirty.mark({log.job_id for log in logs}, urgent=failing)  # first, since it locks the jobs against other writers
    stored = Log.objects.filter(job__in={log.job_id for log in logs}, pod_uid__in={log.pod_uid for log in logs})
    best = {_identity(log): log for log in stored.without_text()}
    winners = {}
    for log in logs:
        current = best.get(_identity(log))
        if current is None or _replaces(log, current):
            log.saved_at = log.stamped_at = timezone.now()
            best[_identity(log)] = winners[_identity(log)] = log
    bulk.insert(
        winners.values(),
        unique=["job_id", "pod_uid", "container", "restart"],
        update=[
            "text", "compressed_text", "summary_data", "missing", "expired", "checked", "saved_at", "made_by",
            "stamped_at",
        ],
    )  # fmt: skip


@transaction.atomic
def save_document(job_id: int, document: DocumentFact) -> tuple[Document, bool]:
    """Returns the row, and whether it is new."""
    data = encode(document)
    row, created = Document.objects.get_or_create(
        job_id=job_id, checksum=sha256(data.encode()).hexdigest(), defaults={"data": data}
    )
    if created:
        dirty.mark([job_id], urgent=[job_id])
    return row, created


@transaction.atomic
def attach(job_id: int, source: str, key: str, value: object) -> None:
    """Replaces the job's attachment of that source and key. The caller masks any text in it."""
    dirty.mark([job_id])
    Attachment.objects.update_or_create(job_id=job_id, source=source, key=key, defaults={"data": encode(value)})


@transaction.atomic
def attach_many(source: str, values: Mapping[tuple[int, str], object | None]) -> None:
    """As `attach`, by job and key, in a few statements however many there are. None removes the attachment."""
    dirty.mark({job_id for job_id, _ in values})
    stored = Attachment.objects.filter(job__in={job_id for job_id, _ in values}, source=source)
    replaced = [id for id, job_id, key in stored.values_list("id", "job", "key") if (job_id, key) in values]
    Attachment.objects.filter(id__in=replaced).delete()
    bulk.insert(
        Attachment(job_id=job_id, source=source, key=key, data=encode(value))
        for (job_id, key), value in values.items()
        if value is not None
    )


def save_input_time(job_id: int, at: float) -> None:
    """Stores the latest time in the files that a job was imported from. Importing older files does not lower it."""
    known = Attachment.objects.filter(job_id=job_id, source=INPUT_TIME).first()
    if known is None or known.fact.data < at:
        attach(job_id, INPUT_TIME, "", at)


def _identity(log: Log) -> tuple[int, str, str, int]:
    return log.job_id, log.pod_uid, log.container, log.restart


def _replaces(log: Log, current: Log) -> bool:
    if _precedence(log) != _precedence(current):
        return _precedence(log) > _precedence(current)
    # A worker that was frozen may hold an old tail, which must not replace one that has the error.
    return bool(log.fact.summary.failed_attempts or not current.fact.summary.failed_attempts)


def _precedence(log: Log) -> tuple[bool, bool, float]:
    return not log.missing, log.checked is None, log.checked or 0
