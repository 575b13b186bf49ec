"""The mark "diagnose this job", which commits together with the facts that call for it."""

from collections.abc import Collection
from datetime import timedelta
from itertools import accumulate

from django.db import transaction
from django.db.models import Case, Count, F, Q, When
from django.db.models.functions import Least
from django.utils import timezone

from history.models import Fact, Job
from history.signals import jobs_marked

LONGEST_REST = timedelta(seconds=5)  # between two verdicts of a job that keeps changing
# While the watch is behind, a job's next changes are in its backlog already, and would outdate a verdict at once.
ROUTINE_WAIT = LONGEST_REST
URGENT_WAIT = timedelta(seconds=0.5)
MOST_FACTS = 1000  # of jobs that are diagnosed together, and so are in memory together


def mark(job_ids: Collection[int], *, urgent: Collection[int] = (), is_behind: bool = False) -> None:
    """A job that is marked already keeps its place in the queue. Those that are `urgent` go before the rest."""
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
            due_at=Case(When(waiting | Q(due_at__lte=due), then="due_at"), default=due),
        )
        if urgent:
            Job.objects.filter(id__in=urgent, urgent=False).update(urgent=True, due_at=Least("due_at", urgent_due))
        _wake_workers()


@transaction.atomic(savepoint=False)
def end_waiting() -> None:
    """The watch has caught up. Urgent jobs are left alone: they are due soon, or rest, or a worker has them."""
    now = timezone.now()
    waiting = Job.objects.filter(
        facts_version__gt=F("diagnosed_version"), urgent=False, due_at__range=(now, now + ROUTINE_WAIT)
    )
    if Job.objects.filter(id__in=waiting.select_for_update(no_key=True, skip_locked=True)).update(due_at=now):
        _wake_workers()


def claim(most: int, pause: timedelta = timedelta(0)) -> list[Job]:
    """Takes the next jobs that are due: only urgent ones if there are any, and a large one alone.

    A job that is not urgent must have had its last verdict for a `pause`.
    Other workers then pass them over. That soon lapses, and a job that is diagnosed twice comes to no harm.
    """
    due = Job.objects.filter(due_at__lte=timezone.now())
    if pause:
        due = due.filter(Q(urgent=True) | Q(version=0) | ~Q(updated_at__range=(timezone.now() - pause, timezone.now())))
    first = list(due.order_by("-urgent", "due_at").values_list("id", "urgent")[:most])
    ids = _within_memory([id for id, urgent in first if urgent == first[0][1]])
    if not ids:
        return []
    with transaction.atomic(savepoint=False):
        locked = due.filter(id__in=ids).order_by("id").select_for_update(no_key=True)
        jobs = sorted(locked, key=lambda job: ids.index(job.id))
        Job.objects.filter(id__in=[job.id for job in jobs]).update(due_at=timezone.now() + LONGEST_REST)
    return jobs or claim(most, pause)  # another worker was first


def _within_memory(job_ids: list[int]) -> list[int]:
    if len(job_ids) < 2:
        return job_ids
    sizes = dict(Fact.objects.filter(job__in=job_ids).values_list("job").annotate(size=Count("*")))
    totals = accumulate(sizes.get(id, 0) for id in job_ids)
    return [id for id, total in zip(job_ids, totals, strict=True) if total <= MOST_FACTS] or job_ids[:1]


def _wake_workers() -> None:
    transaction.on_commit(lambda: jobs_marked.send(Job), robust=True)
