"""The mark "diagnose this job", which commits together with the facts that call for it."""

from collections.abc import Collection
from datetime import timedelta

from django.db import transaction
from django.db.models import Case, F, When
from django.utils import timezone

from history.models import Job
from history.signals import jobs_marked

LONGEST_REST = timedelta(seconds=2)  # between two verdicts of a job that keeps changing


def mark(job_ids: Collection[int], *, urgent: Collection[int] = ()) -> None:
    """A job that is marked already keeps its place in the queue. Those that are `urgent` go before the rest."""
    if not job_ids:
        return
    with transaction.atomic(savepoint=False):
        # Locked in one order, so that two writers cannot deadlock.
        locked = Job.objects.filter(id__in=job_ids).order_by("id").select_for_update(no_key=True)
        now = timezone.now()
        waiting = When(facts_version__gt=F("diagnosed_version"), due_at__lt=now + LONGEST_REST, then="due_at")
        Job.objects.filter(id__in=locked.values("id")).update(
            facts_version=F("facts_version") + 1, due_at=Case(waiting, default=now)
        )
        if urgent:
            Job.objects.filter(id__in=urgent, urgent=False).update(urgent=True)
        transaction.on_commit(lambda: jobs_marked.send(Job), robust=True)


def claim(job: Job) -> bool:
    """Sends other workers on to the next job. It soon lapses, and a job that is diagnosed twice comes to no harm."""
    return bool(Job.objects.filter(id=job.id, due_at=job.due_at).update(due_at=timezone.now() + LONGEST_REST))
