"""Dirty flags. A job is marked for diagnosis in the same transaction that changes its facts."""

from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta

from django.db import DatabaseError, transaction
from django.db.models import Case, F, Q, When
from django.db.models.functions import Least
from django.utils import timezone

from history.models import Job
from history.signals import jobs_marked

LONGEST_REST = timedelta(seconds=5)  # between two verdicts of a job that keeps changing
# How long diagnosis waits while the watch is behind, since more changes to the job are probably queued.
ROUTINE_WAIT = LONGEST_REST
URGENT_WAIT = timedelta(seconds=0.5)
VIEW_LASTS = timedelta(seconds=60)


def mark(job_ids: Collection[int], *, urgent: Collection[int] = (), is_behind: bool = False) -> None:
    """Marks jobs dirty. A job that is already dirty keeps its place in the queue, and `urgent` ones go first."""
    if not job_ids:
        return
    with transaction.atomic(savepoint=False):
        # Locked in one order, so that two writers cannot deadlock.
        locked = Job.objects.filter(id__in=job_ids).order_by("id").select_for_update(no_key=True)
        now = timezone.now()
        due, urgent_due = (now + ROUTINE_WAIT, now + URGENT_WAIT) if is_behind else (now, now)
        waiting = Q(facts_version__gt=F("diagnosed_version"), due_at__lt=now + LONGEST_REST)
        Job.objects.filter(id__in=locked.values("id")).update(
            facts_version=F("facts_version") + 1,
            marked_at=now,
            due_at=Case(When(waiting | Q(due_at__lte=due), then="due_at"), default=due),
        )
        if urgent:
            Job.objects.filter(id__in=urgent, urgent=False).update(urgent=True, due_at=Least("due_at", urgent_due))
        _wake_workers()


@transaction.atomic(savepoint=False)
def end_waiting() -> None:
    """Makes waiting jobs due now that the watch has caught up. Urgent jobs already have their own schedule."""
    now = timezone.now()
    waiting = Job.objects.filter(
        facts_version__gt=F("diagnosed_version"), urgent=False, due_at__range=(now, now + ROUTINE_WAIT)
    )
    if Job.objects.filter(id__in=waiting.select_for_update(no_key=True, skip_locked=True)).update(due_at=now):
        _wake_workers()


def note_viewer(job: Job) -> None:
    """Records that the job's page is open. It is cheap to call often, since it seldom writes."""
    now = timezone.now()
    if job.viewed_until is None or job.viewed_until < now + VIEW_LASTS / 2:
        with suppress(DatabaseError):  # a full disk must not close the page
            Job.objects.filter(id=job.id).update(viewed_until=now + VIEW_LASTS)


def _wake_workers() -> None:
    transaction.on_commit(lambda: jobs_marked.send(Job), robust=True)
