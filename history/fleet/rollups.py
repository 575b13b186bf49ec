"""Adds up a window without reading most of its rows.

Finished jobs are summed ahead of time, in batches (history.fleet.batching). A batch's rollups are used only if all its
rows lie inside the period, and each of its jobs still has the version that was summed. Every other job is read row by
row. So a figure is the same whether or not the background work has caught up, and nothing that changes a job has to
know of rollups.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from django.db.models import F, Q, QuerySet
from msgspec import msgpack

from diagnosis import versions
from history import bulk
from history.fleet import measures
from history.fleet.measures import Measure
from history.fleet.models import Batch, BatchJob, BatchLoss, NodeNumber, Rollup
from history.fleet.places import Places
from history.fleet.window import Window, id_list
from history.models import Job


class Split(NamedTuple):
    batches: list[int]  # the batches whose rollups can be used
    rest: Window  # the other jobs, which are read row by row
    rest_ids: list[int]


def version() -> int:
    """Includes the verdicts' version, since measures depend on this release's categories and rules."""
    return versions.of_verdicts() + measures.VERSION


def changes(places: Places) -> tuple[list[int], set[int]]:
    """The jobs that are not summed as they are now, and the batches that are out of date in these places."""
    differs = Q(summed__version=None) | Q(summed__version__lt=F("version")) | Q(summed__version__gt=F("version"))
    jobs = list(Job.objects.filter(differs, places.of_jobs()).values_list("id", "version", "summed__batch"))
    of_deleted = BatchJob.objects.filter(places.of_jobs(), job=None).values_list("batch", flat=True)
    return [id for id, version, _ in jobs if version], {*of_deleted, *(batch for *_, batch in jobs if batch)}


def split(window: Window) -> Split:
    if "split" not in window.memo:
        window.memo["split"] = _split(window)
    found: Split = window.memo["split"]
    return found


def _split(window: Window) -> Split:
    since, until, ours = window.since.timestamp(), window.until.timestamp(), version()
    batches = list(Batch.objects.values_list("id", "start", "end", "made_by")) if window.places else []
    if not (window.places and batches):
        return Split([], window, [])
    unsummed, stale = changes(window.places)
    touching = [row for row in batches if row[1] <= until and row[2] >= since]
    inside = {id for id, start, end, made_by in touching if since <= start and end <= until and made_by == ours} - stale
    others = BatchJob.objects.filter(batch__in=id_list({id for id, *_ in touching} - inside))
    others = others.filter(window.places.of_jobs(), job__version__gt=0, start__lte=until, end__gte=since)
    ids = list({*unsummed, *others.values_list("job", flat=True)})
    return Split(list(inside), window.only(ids), ids)


def summed(window: Window, model: type[BatchJob | BatchLoss]) -> QuerySet[Any]:
    """The rows of the window's jobs that are not in `split(window).rest`."""
    if not (window.places and (batches := split(window).batches)):
        return model.objects.none()
    # Adding 0 disables the index on `batch`. Nearly every row is wanted, so a table scan is faster.
    return model.objects.alias(own=F("batch") + 0).filter(window.places.of_jobs(), own__in=id_list(batches))


def leaders(window: Window, in_order: QuerySet[Any], part: slice) -> Window:
    """Narrows the window to the jobs that can be in this part of a sorted list. `in_order` comes from `summed`."""
    if part.stop is None or not split(window).batches:
        return window
    return window.only([*split(window).rest_ids, *in_order.values_list("job", flat=True)[: part.stop]])


def totals(window: Window, measure: Measure) -> dict[Any, dict[str, Any]]:
    """For each key, its values by name."""
    if measure.name not in window.memo:
        parts: dict[Any, list[Sequence[Any]]] = defaultdict(list)
        for stored in _stored(window, measure.name):
            for key, values in stored.items():
                parts[key].append(values)
        for _, _, key, values in measure.rows(split(window).rest):
            parts[key].append(values)
        merged = measure.merged(parts).items()
        window.memo[measure.name] = {key: dict(zip(measure.columns, values, strict=True)) for key, values in merged}
    found: dict[Any, dict[str, Any]] = window.memo[measure.name]
    return found


def node_hours(window: Window) -> dict[str, dict[str, float]]:
    """Hours of use in the period, by cluster and node."""
    found: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    if stored := list(_stored(window, measures.NODE_HOURS)):
        by_number = _summed_by_number(stored)
        for number, cluster, node in bulk.values(NodeNumber.objects.all(), "id", "cluster", "name"):
            if number in by_number:
                found[cluster][node] = by_number[number]
    for cluster, _, node, hours in measures.node_hours(split(window).rest):
        found[cluster][node] += hours
    return found


def _summed_by_number(stored: list[tuple[list[int], list[float]]]) -> dict[int, float]:
    sums: dict[int, float] = defaultdict(float)
    for numbers, hours_of_each in stored:
        for number, hours in zip(numbers, hours_of_each, strict=True):
            sums[number] += hours
    return sums


def _stored(window: Window, measure: str) -> Iterator[Any]:
    if window.places and (batches := set(split(window).batches)):
        rows = Rollup.objects.alias(own=F("batch") + 0).filter(window.places.of_rollups(), measure=measure)
        yield from map(msgpack.decode, rows.filter(own__in=id_list(batches)).values_list("data", flat=True))
