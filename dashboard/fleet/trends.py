"""Failures over time, and the time between interruptions."""

from collections import Counter
from datetime import datetime, timedelta
from math import ceil, floor

from msgspec import Struct

from diagnosis.categories import Blame, Category
from diagnosis.times import moment
from history.fleet import measures, rollups
from history.fleet.measures import SIZES
from history.fleet.window import Window

MOST_STEPS = 60
_STEPS = [timedelta(hours=hours) for hours in (1, 3, 6, 24, 48, 7 * 24)]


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
    """The boundaries of equal steps that cover the period, on whole hours or days in UTC."""
    wanted = (window.until - window.since) / MOST_STEPS
    step = next((each for each in _STEPS if each >= wanted), ceil(wanted / _STEPS[-1]) * _STEPS[-1]).total_seconds()
    first, last = (floor(at.timestamp() / step) for at in (window.since, window.until))
    return [moment(number * step) for number in range(first, last + 2)]


def failures(window: Window, part: slice) -> list[FailureCount]:
    first, second = edges(window)[:2]
    step = int((second - first).total_seconds())
    measure = measures.FAILURES[max(seconds for seconds in measures.FAILURES if step % seconds == 0)]
    counts: Counter[tuple[int, Category, Blame]] = Counter()
    for (at, category, blame), row in rollups.totals(window, measure).items():
        counts[at // step * step, category, blame] += row["incidents"]
    return [
        FailureCount(start=moment(at), end=moment(at + step), category=category, blame=blame, incidents=count)
        for (at, category, blame), count in sorted(counts.items())[part]
    ]


def interruptions(window: Window, part: slice) -> list[SizeClass]:
    counts = rollups.totals(window, measures.INTERRUPTIONS)
    classes = []
    for (index,), running in sorted(rollups.totals(window, measures.RUNNING).items()):
        jobs, hours = running["jobs"], running["hours"]
        every, of_cluster = counts[index,].values() if (index,) in counts else (0, 0)
        classes.append(
            SizeClass(
                fewest_gpus=SIZES[index], most_gpus=SIZES[index + 1] - 1 if index + 1 < len(SIZES) else None,
                jobs=jobs, hours=round(hours, 3), interruptions=every, cluster_interruptions=of_cluster,
                hours_between=round(hours / every, 3) if every else None,
                hours_between_cluster=round(hours / of_cluster, 3) if of_cluster else None,
            )
        )  # fmt: skip
    return classes[part]
