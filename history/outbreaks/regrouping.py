"""Regroups failures from the time of the earliest change, so the result does not depend on the order of verdicts."""

import logging
from collections import defaultdict
from typing import NamedTuple

from django.conf import settings
from django.db import DatabaseError, transaction
from django.db.models import Min, QuerySet
from django.utils import timezone

from diagnosis.detectors.shared_errors import SOURCE
from diagnosis.outbreaks import failures, grouping
from diagnosis.outbreaks.causes import JobOwner
from diagnosis.tolerances import OUTBREAK_BASELINE, OUTBREAK_QUIET, OUTBREAK_WINDOW
from history import bulk, evidence
from history.models import Job, encode
from history.outbreaks.models import Change, Failure, Lock, Outbreak
from history.signals import outbreak_changed

logger = logging.getLogger(__name__)

MOST_CHANGES = 10_000  # in one turn


class _Row(NamedTuple):
    id: int
    job_id: int
    outbreak_id: str | None
    attached: str


def run_once() -> int:
    """Returns 0 to pause between turns, so a burst of failures costs one grouping a second and not one a job."""
    regroup(Change.objects.all())
    return 0


def settle_imports(cluster: str) -> None:
    """Groups imported failures at once, since there may be no worker running."""
    while regroup(Change.objects.filter(cluster=cluster, imported=True)):
        pass


def regroup(waiting: QuerySet[Change]) -> int:
    """Returns how many changes it handled. Safe in several processes at once."""
    by_key = defaultdict(list)
    for change in waiting.order_by("id")[:MOST_CHANGES]:
        by_key[change.key].append(change)
    for changes in by_key.values():
        done = Change.objects.filter(id__in=[each.id for each in changes])
        try:
            with transaction.atomic():
                Lock.objects.select_for_update().get_or_create(cluster=changes[0].cluster)
                if done.delete()[0]:  # otherwise another worker was first
                    _regroup(min(changes, key=lambda each: each.at))
        except DatabaseError:
            raise
        except Exception:  # failures that we cannot read must not hold up the others
            logger.exception("Cannot look for outbreaks in %s", changes[0].cluster)
            done.delete()
    return sum(map(len, by_key.values()))


def _regroup(change: Change) -> None:
    start, known = _reach(change)
    of_key = Failure.objects.filter(key=change.key, job__version__gt=0)
    recent = of_key.filter(at__gte=start).values_list("job__uid", "incident_id", *_Row._fields)
    rows = {(uid, incident): _Row(*rest) for uid, incident, *rest in recent}
    if len(rows) < grouping.FEWEST and not known:
        return
    # A failure that arrived between the two reads has its own Change row, and is grouped later.
    read = of_key.filter(at__gte=start - OUTBREAK_BASELINE - OUTBREAK_WINDOW).decoded()
    read = [each for each in read if each.at < start or each.id in rows]
    since = _watched_since(change)
    people = _people(change) if start < since + grouping.FIRST_DAY else 0
    groups = grouping.outbreaks(read, watched_since=since, people=people, start=start)
    outbreaks = _identify(change, groups, rows, known)
    placed = {each.id: outbreak.id for outbreak, group in zip(outbreaks, groups, strict=True) for each in group}
    places = [(each, rows[each.id], placed.get(each.id)) for each in read if each.at >= start]
    # An imported job's verdict depends only on its own files, so it gets no attachment.
    _move(places, as_evidence=not change.imported)
    for outbreak in {*known, *outbreaks}:
        outbreak_changed.send(Outbreak, outbreak=outbreak)


def _reach(change: Change) -> tuple[float, list[Outbreak]]:
    """The earliest time that the change can affect, and the outbreaks since then."""
    start, known = change.at - OUTBREAK_WINDOW, []
    for outbreak in Outbreak.objects.filter(key=change.key, merged_into=None).order_by("-end"):
        if outbreak.end < start - OUTBREAK_QUIET:
            break
        start = min(start, outbreak.start)
        known.append(outbreak)
    return start, known


def _watched_since(change: Change) -> float:
    jobs = Job.objects.filter(cluster=change.cluster, imported=change.imported)
    now = timezone.now()
    if change.imported:
        return float((jobs.aggregate(at=Min("created_at"))["at"] or now).timestamp())
    first = (jobs.order_by("id").values_list("noticed_at", flat=True).first() or now).timestamp()
    return max(first, now.timestamp() - settings.KEEP_JOBS_DAYS * 24 * 3600) if settings.KEEP_JOBS_DAYS else first


def _people(change: Change) -> int:
    jobs = Job.objects.filter(cluster=change.cluster, imported=change.imported)
    return len({JobOwner("", *each).person for each in jobs.order_by().values_list("namespace", "owner").distinct()})


def _identify(
    change: Change, groups: list[list[failures.Failure]], rows: dict[tuple[str, str], _Row], known: list[Outbreak]
) -> list[Outbreak]:
    """Each group keeps the oldest outbreak id that its failures had. After a split, the larger part keeps it."""
    free = sorted(known, key=lambda each: (each.noticed_at, each.id))
    had = [{rows[each.id].outbreak_id for each in group} for group in groups]
    chosen: dict[int, Outbreak] = {}
    for index in sorted(range(len(groups)), key=lambda index: -len(groups[index])):
        outbreak = next((each for each in free if each.id in had[index]), None)
        if outbreak:
            free.remove(outbreak)
        outbreak = chosen[index] = outbreak or Outbreak(
            cluster=change.cluster, imported=change.imported, key=change.key
        )
        outbreak.start, outbreak.end = groups[index][0].at, groups[index][-1].at
        outbreak.save()
    for outbreak in free:
        if heir := next((chosen[index] for index, ids in enumerate(had) if outbreak.id in ids), None):
            Outbreak.objects.filter(merged_into=outbreak).update(merged_into=heir)
            outbreak.merged_into = heir
            outbreak.save()
    return [chosen[index] for index in range(len(groups))]


def _move(places: list[tuple[failures.Failure, _Row, str | None]], *, as_evidence: bool) -> None:
    """Writes only the difference, so a job is diagnosed again when it joins an outbreak, but not as that grows."""
    moved, attachments = {}, {}
    for failure, row, outbreak_id in places:
        shared = failure.as_evidence() if outbreak_id and as_evidence else None
        now = row._replace(outbreak_id=outbreak_id, attached=encode(shared) if shared else "")
        if now != row:
            moved[row.id] = now
        if now.attached != row.attached:
            attachments[row.id] = (row.job_id, failure.incident), shared
    if not moved:
        return
    # The jobs are locked first and in one order, as everywhere else, so that no two writers deadlock.
    jobs = Job.objects.filter(id__in={row.job_id for row in moved.values()})
    list(jobs.order_by("id").select_for_update(no_key=True).values_list("id"))
    # Skips rows that were replaced meanwhile. Each replacement has its own Change row.
    rows = list(Failure.objects.filter(id__in=moved))
    for each in rows:
        each.outbreak_id, each.attached = moved[each.id].outbreak_id, moved[each.id].attached
    if changed := dict(attachments[each.id] for each in rows if each.id in attachments):
        evidence.attach_many(SOURCE, changed)
    bulk.insert(rows, unique=["job_id", "incident_id"], update=["outbreak_id", "attached"])
