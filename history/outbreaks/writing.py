"""Keeps a job's Failure rows in step with its verdict, and queues what must be grouped again."""

import logging
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from django.db import InterfaceError, OperationalError, transaction

from diagnosis.detectors.shared_errors import SOURCE
from diagnosis.outbreaks.failures import failures_of
from diagnosis.tolerances import OUTBREAK_WINDOW
from diagnosis.verdict import Verdict
from history import bulk, evidence
from history.models import Job, encode
from history.outbreaks.models import Change, Failure

logger = logging.getLogger(__name__)


def on_verdict(job: Job, verdict: Verdict, previous: Verdict | None, redone_before: object = None, **_: Any) -> None:
    try:
        wanted = _rows(job, verdict)
        before = _rows(job, previous) if previous and not redone_before else {}
        if _data(wanted) != _data(before) or redone_before:
            with transaction.atomic():
                _write(job, wanted)
    except (OperationalError, InterfaceError):
        raise  # a temporary error: the verdict and its rows are saved on the next try
    except Exception:  # a bug would recur, and the job would never get a verdict
        logger.exception("Cannot compare %s/%s (%s) with other jobs", job.namespace, job.name, job.uid)


def _rows(job: Job, verdict: Verdict) -> dict[str, Failure]:
    return {
        each.incident: Failure(
            job_id=job.id, incident_id=each.incident, key=_key(job, each.key), at=each.at, data=encode(each)
        )
        for each in failures_of(verdict, owner=job.owner)
    }


def _key(job: Job, key: str) -> str:
    return sha256(encode([job.cluster, job.imported, key]).encode()).hexdigest()[:20]


def _data(rows: dict[str, Failure]) -> list[str]:
    return [row.data for row in rows.values()]


def _write(job: Job, wanted: dict[str, Failure]) -> None:
    stored = {row.incident_id: row for row in Failure.objects.filter(job=job).order_by("at")}
    kept = {id for id, row in stored.items() if id in wanted and wanted[id].data == row.data}
    kept.update(_samples_of_compacted(job, [row for id, row in stored.items() if id not in wanted]))
    stale = [row for id, row in stored.items() if id not in kept]
    new = [row for id, row in wanted.items() if id not in kept]
    for row in new:
        if (old := stored.get(row.incident_id)) and old.key == row.key:
            # So that the outbreak keeps its id, even if all its verdicts change.
            row.outbreak_id, row.attached = old.outbreak_id, old.attached
    if detached := {row.incident_id for row in stale if row.attached} - {
        row.incident_id for row in new if row.attached
    }:
        evidence.attach_many(SOURCE, {(job.id, id): None for id in detached})
    if stale:
        Failure.objects.filter(id__in=[row.id for row in stale]).delete()
    bulk.insert(new)
    bulk.insert(Change(cluster=job.cluster, imported=job.imported, key=row.key, at=row.at) for row in (*stale, *new))


def _samples_of_compacted(job: Job, gone: list[Failure]) -> Iterator[str]:
    """The failures to keep from a compacted loop: enough that their outbreak does not split in two."""
    folds, seen = job.folds, set()
    for row in gone:
        sample = (row.key, row.outbreak_id, row.at // (OUTBREAK_WINDOW / 2))
        if sample not in seen and any(each.covers(row.at) for each in folds):
            seen.add(sample)
            yield row.incident_id
