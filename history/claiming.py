"""Chooses which dirty jobs a worker diagnoses next."""

from datetime import datetime, timedelta
from itertools import accumulate, cycle
from typing import NamedTuple

from django.db import transaction
from django.db.models import Case, Count, QuerySet, When
from django.utils import timezone

from history.dirty import LONGEST_REST
from history.models import Fact, Job

MOST_FACTS = 1000  # in one batch of jobs, since a batch is in memory at once
MOST_CONSIDERED = 100
BUSY = 5  # with this many dirty jobs, WHEN_BUSY applies

_is_turn_of_failures = cycle([False, True])


class Debounce(NamedTuple):
    """While a job's pods start or fail one after another, each verdict would be out of date at once.

    So a job is left until its facts have been `quiet` for a time, or until its verdict is as old as `longest`.
    """

    quiet: timedelta
    longest: timedelta


USUALLY = Debounce(quiet=timedelta(seconds=0.2), longest=timedelta(seconds=2))
WHEN_BUSY = Debounce(quiet=timedelta(seconds=1.5), longest=timedelta(seconds=5))


class _DueJob(NamedTuple):
    id: int
    is_viewed: bool
    urgent: bool
    version: int
    category: str
    marked_at: datetime | None
    updated_at: datetime

    def may_wait(self, debounce: Debounce, now: datetime) -> bool:
        is_first_failure = self.urgent and not self.category
        if self.is_viewed or is_first_failure or self.version == 0 or self.marked_at is None:
            return False
        return abs(now - self.marked_at) < debounce.quiet and abs(now - self.updated_at) < debounce.longest


def claim(most: int, *, debounce: bool = False) -> list[Job]:
    """Takes the next batch of jobs that are due. A large job is a batch by itself.

    Other workers then skip these jobs for a few seconds. Diagnosing a job twice does no harm.
    """
    now = timezone.now()
    due = Job.objects.filter(due_at__lte=now)
    waiting = _considered(due, now)
    if debounce:
        limits = WHEN_BUSY if len(waiting) >= BUSY else USUALLY
        waiting = [job for job in waiting if not job.may_wait(limits, now)]
    if not (ids := _batch(waiting, most)):
        return []
    with transaction.atomic(savepoint=False):
        locked = due.filter(id__in=ids).order_by("id").select_for_update(no_key=True)
        jobs = sorted(locked, key=lambda job: ids.index(job.id))
        Job.objects.filter(id__in=[job.id for job in jobs]).update(due_at=timezone.now() + LONGEST_REST)
    return jobs or claim(most, debounce=debounce)  # another worker was first


def _considered(due: QuerySet[Job], now: datetime) -> list[_DueJob]:
    """The front of the queue. Jobs whose page is open come first, but do not crowd out the others."""
    ranked = due.annotate(is_viewed=Case(When(viewed_until__gt=now, then=True), default=False))
    rows = ranked.order_by("-is_viewed", "-urgent", "due_at").values_list(*_DueJob._fields)
    jobs = [_DueJob(*row) for row in rows[:MOST_CONSIDERED]]
    if len(jobs) == MOST_CONSIDERED and jobs[MOST_CONSIDERED // 2].is_viewed:
        return jobs[: MOST_CONSIDERED // 2] + [_DueJob(*row) for row in rows.filter(is_viewed=False)[:MOST_CONSIDERED]]
    return jobs


def _batch(waiting: list[_DueJob], most: int) -> list[int]:
    """Gives up to half of the batch to jobs whose page is open, and the rest to urgent jobs if there are any."""
    viewed = [job for job in waiting if job.is_viewed][: most // 2]
    others = [job for job in waiting if job not in viewed]
    others.sort(key=lambda job: job.is_viewed)  # so that many open pages cannot hold up every other job
    urgent = [job.id for job in others if job.urgent]
    ids = _within_memory([*(job.id for job in viewed), *(urgent or (job.id for job in others))][:most])
    # If the open pages leave no memory for a failure, the two take turns. A job that keeps changing is always due.
    if urgent and urgent[0] not in ids and next(_is_turn_of_failures):
        return _within_memory(urgent[:most])
    return ids


def _within_memory(job_ids: list[int]) -> list[int]:
    if len(job_ids) < 2:
        return job_ids
    sizes = dict(Fact.objects.filter(job__in=job_ids).values_list("job").annotate(size=Count("*")))
    totals = accumulate(sizes.get(id, 0) for id in job_ids)
    return [id for id, total in zip(job_ids, totals, strict=True) if total <= MOST_FACTS] or job_ids[:1]
