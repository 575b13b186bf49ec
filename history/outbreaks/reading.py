"""Outbreaks as seen by someone who may see only some jobs.

Everything is computed from those jobs alone. If their failures would make no outbreak by themselves, none is shown,
since that would reveal the other jobs.
"""

from typing import Any, NamedTuple

from django.db.models import BigIntegerField, Count, Exists, Min, OuterRef, QuerySet
from django.db.models.functions import Cast
from django.utils import timezone

from diagnosis.decoding import decode
from diagnosis.outbreaks import failures, grouping
from diagnosis.outbreaks.describing import Description, describe
from diagnosis.tolerances import OUTBREAK_QUIET, OUTBREAK_WINDOW
from history import bulk
from history.models import Job
from history.outbreaks.models import Change, Failure, FailureQuerySet, Outbreak


class Seen(NamedTuple):
    outbreak: Outbreak
    description: Description
    failures: list[failures.Failure]


def failures_within(jobs: QuerySet[Job]) -> FailureQuerySet:
    """These jobs' failures that are in an outbreak. It avoids `job__in`, with which SQLite visits every job."""
    return Failure.objects.filter(Exists(jobs.filter(id=OuterRef("job"))), outbreak__isnull=False)


def listed(jobs: QuerySet[Job]) -> Any:
    """Rows of `outbreak_id` and `began`, in milliseconds, to order and page."""
    sized = failures_within(jobs).values("outbreak_id").annotate(size=Count("id"), jobs=Count("job", distinct=True))
    visible = sized.filter(jobs__gte=grouping.FEWEST)
    grouped = Failure.objects.filter(outbreak__isnull=False)
    whole = dict(grouped.values_list("outbreak").annotate(Count("id")))
    partial = [id for id, size in visible.values_list("outbreak_id", "size") if size != whole.get(id)]
    hidden = [id for id, own in _by_outbreak(partial, jobs).items() if not grouping.is_enough(own)]
    rows = visible.exclude(outbreak_id__in=hidden).annotate(began=Cast(Min("at") * 1000, BigIntegerField()))
    return rows.values_list("outbreak_id", "began", named=True)


def _by_outbreak(ids: list[str], jobs: QuerySet[Job]) -> dict[str, list[failures.Failure]]:
    """These jobs' failures in each of the outbreaks."""
    found: dict[str, list[failures.Failure]] = {id: [] for id in ids}
    for first in range(0, len(ids), bulk.BATCH):
        rows = failures_within(jobs).filter(outbreak__in=ids[first : first + bulk.BATCH])
        for id, data in rows.values_list("outbreak", "data"):
            found[id].append(decode(data, failures.Failure))
    return found


def seen(outbreak: Outbreak, jobs: QuerySet[Job]) -> Seen | None:
    return _seen(outbreak, failures_within(jobs).filter(outbreak=outbreak).decoded(), outbreak.failures.count())


def _seen(outbreak: Outbreak, visible: list[failures.Failure], size: int) -> Seen | None:
    if len({each.job for each in visible}) < grouping.FEWEST:
        return None
    if len(visible) != size and not grouping.is_enough(visible):
        return None
    return Seen(outbreak, describe(visible, timezone.now().timestamp()), visible)


def by_ids(ids: list[str], jobs: QuerySet[Job]) -> list[Seen]:
    outbreaks, visible = Outbreak.objects.annotate(size=Count("failures")).in_bulk(ids), _by_outbreak(ids, jobs)
    known = (outbreaks[id] for id in ids if id in outbreaks)
    return [found for each in known if (found := _seen(each, visible[each.id], each.size))]


def by_id(id: str, jobs: QuerySet[Job]) -> Seen | None:
    """The id of a merged outbreak leads to the one that absorbed it."""
    outbreak = None if "\0" in id else Outbreak.objects.filter(id=id).first()
    return seen(outbreak.merged_into or outbreak, jobs) if outbreak else None


def of_incident(job_id: int, incident_id: str) -> Outbreak | None:
    return Outbreak.objects.filter(failures__job=job_id, failures__incident_id=incident_id).first()


def ungrouped(job_id: int) -> FailureQuerySet:
    """The job's failures that no worker has yet compared with other jobs'."""
    return Failure.objects.filter(Exists(Change.objects.filter(key=OuterRef("key"), at=OuterRef("at"))), job=job_id)


def awaits_grouping(job_id: int, incident_id: str) -> bool:
    """Whether the incident is not grouped yet, and enough other jobs failed similarly to make an outbreak."""
    own = ungrouped(job_id).filter(incident_id=incident_id).first()
    if own is None:
        return False
    near = Failure.objects.filter(key=own.key, at__gte=own.at - OUTBREAK_QUIET - OUTBREAK_WINDOW)
    return len(near.values("job").distinct()[: grouping.FEWEST]) == grouping.FEWEST
