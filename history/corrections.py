"""Saves and undoes people's corrections; see diagnosis.corrections."""

import secrets

from django.db import transaction
from django.utils import timezone

from diagnosis.categories import Category
from diagnosis.corrections import matching, records
from diagnosis.corrections.records import PodRef, StoredCorrection
from diagnosis.verdict import Incident
from history import dirty, evidence, verdicts
from history.models import Job

MOST_CORRECTIONS = 200  # for one job; more than the incidents that a verdict lists
MOST_UNDONE = 200  # remembered for one job


class TooMany(Exception):
    pass


def correct(
    job: Job, incident: Incident, pod: PodRef | None, category: Category, note: str, by: str
) -> StoredCorrection:
    """Replaces the incident's earlier correction, if it has one. The verdict has changed when this returns."""
    now = timezone.now().timestamp()
    record = records.record(incident, pod, category, note, id=secrets.token_hex(6), by=by, at=now)
    incidents, folds = job.saved.verdict.incidents, job.folds
    with transaction.atomic():
        active = _locked(job)
        # Check all stored corrections, not only the verdict's: someone else may just have sent one.
        replaced = [each for each in active if matching.incident_of(each.anchor, incidents, folds) == incident]
        if len(active) - len(replaced) >= MOST_CORRECTIONS:
            raise TooMany(f"A job keeps at most {MOST_CORRECTIONS} corrections. Undo one first.")
        for each in replaced:
            _withdraw(job, each.id)
        evidence.attach(job.id, records.SOURCE, record.id, record)
    _diagnose(job)
    return record


def undo(job: Job, id: str) -> bool:
    """Returns whether the job had such a correction."""
    with transaction.atomic():
        if id not in {each.id for each in _locked(job)}:
            return False
        _withdraw(job, id)
    _diagnose(job)
    return True


def _locked(job: Job) -> list[StoredCorrection]:
    """Returns the job's corrections. Marking it dirty locks its row against other writers."""
    dirty.mark([job.id], urgent=[job.id])
    return records.active(row.fact for row in job.attachments.filter(source__in=[records.SOURCE, records.UNDONE]))


def _withdraw(job: Job, id: str) -> None:
    job.attachments.filter(source=records.SOURCE, key=id).delete()
    evidence.attach(job.id, records.UNDONE, id, True)
    oldest = job.attachments.filter(source=records.UNDONE).order_by("-id").values_list("id", flat=True)[MOST_UNDONE:]
    job.attachments.filter(id__in=list(oldest)).delete()


def _diagnose(job: Job) -> None:
    """Diagnoses at once, so that the next page shows the correction even where no worker runs."""
    verdicts.refresh(Job.objects.get(id=job.id))
