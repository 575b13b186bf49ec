"""Masks and summarises again the evidence that an older firstfault stored.

Each function handles a small batch of the stale rows among those given, and returns how many. A row that triggers a bug
is logged and counted as done, so that it blocks no other.
"""

import logging
from collections.abc import Callable
from hashlib import sha256
from itertools import takewhile

from django.db import transaction
from django.db.models import F, QuerySet
from msgspec.structs import replace

from diagnosis import versions
from diagnosis.corrections import records
from diagnosis.decoding import decode
from diagnosis.documents import read_document, write_document
from diagnosis.facts import DocumentFact
from diagnosis.logs.lines import split_stamp
from diagnosis.logs.reader import summarize
from diagnosis.masking import mask
from history import log_reading, progress, remasking
from history.compression import decompress
from history.evidence import LogKey
from history.models import Attachment, Document, Fact, Job, Log, Snapshot, encode

logger = logging.getLogger(__name__)

TEXTS_A_BATCH = 10
OBJECTS_A_BATCH = 100


def logs(rows: QuerySet[Log]) -> int:
    """Also compresses the logs that release 0.1 wrote, all of which count as stale."""
    batch = list(rows.filter(made_by__lt=versions.of_summaries()).order_by("id")[:TEXTS_A_BATCH])
    texts = [_with_overwritten_errors(log) for log in batch]
    keys = (LogKey(log.job_id, log.pod, log.pod_uid, log.container, log.restart) for log in batch)
    progress.add(progress.LogPiece(key, text) for key, text in zip(keys, texts, strict=True))
    for log, stored in zip(batch, texts, strict=True):
        text, missing = log_reading.sanitize(stored), log_reading.sanitize(log.missing)
        # Not log_reading.read: the text must be masked even if summarising it fails.
        summary = _attempt(remasking.texts, log.summary_data, log)
        if not log.missing:
            summary = _attempt(_summary_of, text, log, otherwise=summary)
        new_text = {"text": text} if text != stored or log.plain_text or log.missing else {}
        # A newer tail, or retention, may have replaced the text meanwhile.
        unchanged = Log.objects.filter(id=log.id, saved_at=log.saved_at, expired=log.expired, made_by=log.made_by)
        unchanged.update(
            **new_text, missing=missing, summary_data=summary, made_by=versions.of_summaries(), stamped_at=F("saved_at")
        )
    return len(batch)


def _with_overwritten_errors(log: Log) -> str:
    """The log's text, with the errors of a compressed tail that release 0.1 could not read when it overwrote it."""
    if not (log.plain_text and log.compressed_text):
        return log.text
    later = log.plain_text.split("\n")
    begins, repeated = split_stamp(later[0])[0], set(later)
    if begins is None:
        return log.text

    def is_older(line: str) -> bool:
        at = split_stamp(line)[0]
        return at is None or at < begins or (at == begins and line not in repeated)

    earlier = decompress(log.compressed_text).removesuffix("\n").split("\n")
    older = "".join(f"{line}\n" for line in takewhile(is_older, earlier))
    return older + log.text if summarize(older).failed_attempts else log.text


def documents(rows: QuerySet[Document]) -> int:
    """Also updates the checksum, so that a document that is fetched again is still recognised."""
    batch = list(rows.filter(made_by__lt=versions.of_summaries()).order_by("id")[:TEXTS_A_BATCH])
    for row in batch:
        data = _attempt(_read_again, _attempt(remasking.texts, row.data, row), row)
        checksum = sha256(data.encode()).hexdigest()
        with transaction.atomic():
            this = Document.objects.filter(id=row.id, made_by=row.made_by)
            if Document.objects.filter(job=row.job_id, checksum=checksum).exclude(id=row.id).exists():
                this.delete()
            else:
                this.update(data=data, checksum=checksum, made_by=versions.of_summaries())
    return len(batch)


def corrections(rows: QuerySet[Attachment]) -> int:
    """Masks the corrections' notes. A job has few, so it does them all and returns 0."""
    for record in records.active(row.fact for row in rows.filter(source=records.SOURCE)):
        if (note := mask(record.note)) != record.note:
            rows.filter(source=records.SOURCE, key=record.id).update(data=encode(replace(record, note=note)))
    return 0


@transaction.atomic
def snapshots(rows: QuerySet[Snapshot]) -> int:
    """Call it before `facts`.

    Release 0.1 changes a fact without its `made_by`, and only the new snapshot shows that.
    """
    current = versions.of_objects()
    batch = list(rows.filter(made_by__lt=current).select_for_update(of=["self"], skip_locked=True)[:OBJECTS_A_BATCH])
    for row in batch:
        if (masked := _attempt(remasking.snapshot, row.object, row)) != row.object:
            Snapshot.objects.filter(id=row.id).update(object=masked)
    Snapshot.objects.filter(id__in=[row.id for row in batch]).update(made_by=current)
    changed = ids_made_by(current, Fact.objects.filter(id__in={row.fact_id for row in batch}))
    Fact.objects.filter(id__in=changed).update(made_by=0)
    return len(batch)


@transaction.atomic
def facts(rows: QuerySet[Fact], on_change: Callable[[Fact], object] = lambda _: None) -> int:
    """Skips rows that the watch has locked, so that the two cannot deadlock."""
    current = versions.of_objects()
    stale = rows.filter(made_by__lt=current).order_by()
    batch = list(stale.select_for_update(of=["self"], no_key=True, skip_locked=True)[:OBJECTS_A_BATCH])
    for row in batch:
        if (masked := _attempt(remasking.fact, row.data, row)) != row.data:
            Fact.objects.filter(id=row.id).update(data=masked)
            on_change(row)
    Fact.objects.filter(id__in=[row.id for row in batch]).update(made_by=current)
    return len(batch)


def ids_made_by(version: int, rows: QuerySet[Fact] | QuerySet[Job]) -> list[int]:
    """Filters in Python: SQLite would assume that `made_by = ?` is selective, and scan the table through its index."""
    return [id for id, made_by in rows.values_list("id", "made_by") if made_by == version]


def _summary_of(text: str) -> str:
    return encode(summarize(text))


def _read_again(data: str) -> str:
    old = decode(data, DocumentFact)
    return encode(read_document(old.name, write_document(old), pod=old.pod))


def _attempt(step: Callable[[str], str], data: str, row: Log | Document | Snapshot | Fact, otherwise: str = "") -> str:
    try:
        return step(data)
    except Exception:
        logger.exception("Cannot read %s again, and will leave it as it is", row)
        return otherwise or data
