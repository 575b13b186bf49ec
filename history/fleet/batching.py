"""Sums finished jobs in batches, for history.fleet.rollups. Each batch is one transaction, and is never changed."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from math import inf
from typing import Any, NamedTuple

from django.db import IntegrityError, transaction
from django.db.models import Exists, Max, Min, OuterRef, Q
from django.utils import timezone
from msgspec import msgpack

from history import bulk
from history.fleet import measures, rollups
from history.fleet.models import (
    Batch,
    BatchJob,
    BatchLoss,
    Eviction,
    Loss,
    NodeNumber,
    NodeUsage,
    Rollup,
    RollupLock,
    RunInterval,
    TimeUse,
)
from history.fleet.places import EVERYWHERE
from history.fleet.snapshot import snapshot
from history.fleet.window import Window, id_list
from history.models import Incident, Job

SIZE = 500  # jobs. If one changes, its whole batch is read row by row until it is summed again
FEWEST = 200  # fewer jobs than this are fast enough to read row by row
SETTLING = timedelta(minutes=5)  # a job's last logs come after its end
_ALL_TIME = datetime.min.replace(year=2, tzinfo=UTC), datetime.max.replace(year=9000, tzinfo=UTC)

_Place = tuple[str, str | None]


class _Group(NamedTuple):
    """Jobs that began on one day and ran about as long, so that a query's period seldom splits their batch."""

    day: int
    length: int


def catch_up(seconds: float = inf) -> None:
    """Stops when all is done or the time is up. Safe in several processes at once."""
    deadline = time.monotonic() + seconds
    if Batch.objects.filter(made_by__gt=rollups.version()).exists():
        return  # a newer firstfault is running
    unsummed, stale = rollups.changes(EVERYWHERE)
    stale |= set(Batch.objects.filter(made_by__lt=rollups.version()).values_list("id", flat=True))
    for batch in stale:  # delete these first, since they may hold text that is now masked or expired
        unsummed += _delete([batch])
    if stale:
        _forget_nodes()
    for group, jobs, replaced in _plan(unsummed):
        try:
            _sum(group, jobs, replaced)
        except IntegrityError:  # another worker was first, or a job was deleted
            return
        if time.monotonic() > deadline:
            return


def _plan(unsummed: list[int]) -> Iterator[tuple[_Group, list[int], list[int]]]:
    """Yields each new batch, newest first: its group, its jobs, and the small batches that it absorbs."""
    is_settled = (Q(imported=True) | Q(ended_at__isnull=False)) & Q(updated_at__lte=timezone.now() - SETTLING)
    jobs = Job.objects.diagnosed().filter(is_settled, id__in=id_list(unsummed)).order_by("created_at", "id")
    groups: dict[_Group, list[int]] = defaultdict(list)
    for id, created_at, active_at in jobs.values_list("id", "created_at", "active_at"):
        groups[_Group(int(created_at.timestamp() // 86400), (active_at - created_at).days.bit_length())].append(id)
    if sum(map(len, groups.values())) < FEWEST:
        return
    for group, ids in sorted(groups.items(), reverse=True):
        for first in range(0, len(ids), SIZE):
            some = ids[first : first + SIZE]
            small = Batch.objects.filter(**group._asdict(), size__lte=SIZE - len(some)).order_by("-id")
            replaced = list(small.values_list("id", flat=True)[:1])
            yield group, [*some, *_jobs_of(replaced)], replaced


def _jobs_of(batches: list[int]) -> list[int]:
    return list(BatchJob.objects.filter(batch__in=batches).exclude(job=None).values_list("job", flat=True))


def _lock() -> None:
    RollupLock.objects.select_for_update().get_or_create(id=1)


@transaction.atomic
def _delete(batches: list[int]) -> list[int]:
    """Deletes the batches, and returns their jobs."""
    _lock()
    jobs = _jobs_of(batches)
    Batch.objects.filter(id__in=batches).delete()
    return jobs


@transaction.atomic
def _forget_nodes() -> None:
    """Deletes the numbers of unused nodes. A rollup that still has one is out of date, and is never read."""
    _lock()
    NodeNumber.objects.filter(~Exists(NodeUsage.objects.filter(node=OuterRef("name")))).delete()


def _sum(group: _Group, ids: list[int], replaced: list[int]) -> None:
    window = Window(Job.objects.diagnosed().filter(id__in=id_list(ids)), *_ALL_TIME)
    with snapshot():
        jobs = _jobs(window)
        window = window.only([each.job_id for each in jobs if each.job_id])
        losses = list(_losses(window))
        sums = [each for measure in measures.ALL for each in _rollups(window, measure)]
        node_usage = list(measures.node_hours(window))
    if not jobs:
        return
    with transaction.atomic():
        _delete(replaced)
        sums += _node_rollups(node_usage)
        start, end = min(each.start for each in jobs), max(each.end for each in jobs)
        batch = Batch.objects.create(**group._asdict(), size=len(jobs), start=start, end=end, made_by=rollups.version())
        rows: list[BatchJob | BatchLoss | Rollup] = [*jobs, *losses, *sums]
        for row in rows:
            row.batch_id = batch.id
        bulk.insert(jobs)
        bulk.insert(losses)
        Rollup.objects.bulk_create(sums, batch_size=bulk.BATCH)


def _jobs(window: Window) -> list[BatchJob]:
    times = _times(window)
    uses = window.stretches(TimeUse).values("job").annotate(**measures.used_hours(window))
    hours = {row.pop("job"): row for row in uses}
    found = []
    for id, version, cluster, namespace, created_at in window.jobs.values_list(
        "id", "version", "cluster", "namespace", "created_at"
    ):
        own = times.get(id) or [created_at.timestamp()]
        if max(own) < inf:  # a job with an open interval has no total yet
            row = {"cluster": cluster, "namespace": namespace, "start": min(own), "end": max(own)} | hours.get(id, {})
            found.append(BatchJob(job_id=id, version=version, **row))
    return found


def _times(window: Window) -> dict[int, list[float]]:
    """By job, the first and the last time in each table that a measure reads."""
    found: dict[int, list[float]] = defaultdict(list)
    tables: list[tuple[Any, str, str]] = [(model, "start", "end") for model in (NodeUsage, RunInterval, Loss, TimeUse)]
    for model, first, last in (*tables, (Eviction, "at", "at"), (Incident, "at", "at")):
        rows = model.objects.filter(job__in=window.jobs).values_list("job").annotate(Min(first), Max(last))
        for job, *times in rows:
            found[job] += [each.timestamp() for each in times] if model is Incident else times
    return found


def _losses(window: Window) -> Iterator[BatchLoss]:
    hours = measures.lost_hours(window)
    for cause in ((), ("cause",)):
        rows = window.stretches(Loss).values_list("job", "job__cluster", "job__namespace", *cause)
        for job, cluster, namespace, *named, certain, at_most in rows.annotate(a=hours["certain"], b=hours["at_most"]):
            place = {"cluster": cluster, "namespace": namespace}
            yield BatchLoss(job=job, **place, cause="".join(named), certain=certain, at_most=at_most)


def _rollups(window: Window, measure: measures.Measure) -> Iterator[Rollup]:
    places: dict[_Place, dict[Any, list[Sequence[Any]]]] = defaultdict(lambda: defaultdict(list))
    for cluster, namespace, key, values in measure.rows(window):
        places[cluster, namespace][key].append(values)
        places[cluster, None][key].append(values)
    return (_rollup(measure.name, place, measure.merged(parts)) for place, parts in places.items())


def _node_rollups(node_usage: Collection[tuple[str, str, str, float]]) -> Iterator[Rollup]:
    numbers = _numbers({(cluster, node) for cluster, _, node, _ in node_usage})
    places: dict[_Place, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    for cluster, namespace, node, hours in node_usage:
        places[cluster, namespace][numbers[cluster, node]] += hours
        places[cluster, None][numbers[cluster, node]] += hours
    return (_rollup(measures.NODE_HOURS, place, [list(own), list(own.values())]) for place, own in places.items())


def _numbers(nodes: set[tuple[str, str]]) -> dict[tuple[str, str], int]:
    found = dict(_known_numbers(sorted({name for _, name in nodes})))
    new = [NodeNumber(cluster=cluster, name=name) for cluster, name in nodes - found.keys()]
    return found | {(each.cluster, each.name): each.id for each in NodeNumber.objects.bulk_create(new, bulk.BATCH)}


def _known_numbers(names: list[str]) -> Iterable[tuple[tuple[str, str], int]]:
    for first in range(0, len(names), bulk.BATCH):
        rows = NodeNumber.objects.filter(name__in=names[first : first + bulk.BATCH])
        yield from (((cluster, name), id) for cluster, name, id in rows.values_list("cluster", "name", "id"))


def _rollup(measure: str, place: _Place, data: object) -> Rollup:
    return Rollup(measure=measure, cluster=place[0], namespace=place[1], data=msgpack.encode(data))
