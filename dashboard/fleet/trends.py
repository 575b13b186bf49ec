"""Failures over time, and the time between interruptions."""

from datetime import datetime, timedelta
from math import ceil, floor
from typing import Any

from django.db.models import Case, Count, Q, Sum, Value, When
from msgspec import Struct

from diagnosis.categories import Blame, Category
from diagnosis.fleet.losses import CANNOT_START
from diagnosis.times import moment
from history.fleet.models import Stint
from history.fleet.window import Window

MOST_STEPS = 60
_STEPS = [timedelta(hours=hours) for hours in (1, 3, 6, 24, 48, 7 * 24)]
SIZES = [0, 1, 9, 33, 129, 513]  # the fewest GPUs of each class


class FailureCount(Struct, kw_only=True):
    """Incidents of one category in one step of the period. A step with none is left out."""

    start: datetime
    end: datetime
    category: Category
    blame: Blame
    incidents: int


class SizeClass(Struct, kw_only=True):
    """Jobs of one size. `hours_between` is their hours of running over their interruptions, and null with none."""

    fewest_gpus: int
    most_gpus: int | None
    jobs: int
    hours: float
    interruptions: int
    hours_between: float | None
    cluster_interruptions: int
    hours_between_cluster: float | None


def edges(window: Window) -> list[datetime]:
    """Of equal steps that cover the period, on whole hours or days in UTC."""
    wanted = (window.until - window.since) / MOST_STEPS
    step = next((each for each in _STEPS if each >= wanted), ceil(wanted / _STEPS[-1]) * _STEPS[-1]).total_seconds()
    first, last = (floor(at.timestamp() / step) for at in (window.since, window.until))
    return [moment(number * step) for number in range(first, last + 2)]


def failures(window: Window, part: slice) -> list[FailureCount]:
    bounds = edges(window)
    rows = window.incidents().annotate(step=_index("at", bounds[:-1])).values_list("step", "category", "blame")
    return [
        FailureCount(start=bounds[step], end=bounds[step + 1], category=category, blame=blame, incidents=count)
        for step, category, blame, count in rows.annotate(Count("id")).order_by("step", "category")[part]
    ]


def interruptions(window: Window, part: slice) -> list[SizeClass]:
    size = _index("job__gpus", SIZES)
    incidents = window.incidents().exclude(category__in=CANNOT_START).annotate(size=size).values_list("size")
    counted = incidents.annotate(all=Count("id"), own=Count("id", filter=Q(blame="cluster")))
    counts = {index: (every, of_cluster) for index, every, of_cluster in counted}
    stints = window.stretches(Stint).annotate(size=size).values_list("size")
    classes = []
    for index, jobs, hours in stints.annotate(Count("job", distinct=True), hours=Sum(window.hours())).order_by("size"):
        every, of_cluster = counts.get(index, (0, 0))
        classes.append(
            SizeClass(
                fewest_gpus=SIZES[index], most_gpus=SIZES[index + 1] - 1 if index + 1 < len(SIZES) else None,
                jobs=jobs, hours=round(hours, 3), interruptions=every, cluster_interruptions=of_cluster,
                hours_between=round(hours / every, 3) if every else None,
                hours_between_cluster=round(hours / of_cluster, 3) if of_cluster else None,
            )
        )  # fmt: skip
    return classes[part]


def _index(column: str, starts: list[Any]) -> Case:
    """Which of these ranges a column falls in. Truncating a date would call back into Python for each row on SQLite."""
    below = [When(Q(**{f"{column}__lt": start}), then=Value(index)) for index, start in enumerate(starts[1:])]
    return Case(*below, default=Value(len(starts) - 1))
