"""Lost GPU hours, the largest first."""

from typing import Any, Literal

from django.db.models import Q
from msgspec import Struct

from diagnosis.categories import CATEGORIES
from history.fleet import measures, rollups
from history.fleet.models import BatchLoss, Loss
from history.fleet.window import Window
from history.models import Job

Order = Literal["certain", "at_most"]
CAUSES: dict[str, tuple[str, str]] = {  # each one's title and blame
    **{category: (meaning.title, meaning.blame) for category, meaning in CATEGORIES.items()},
    "slow_start": ("Replicas slow to start", "cluster"),
    "stall": ("Stalled", "open"),
}


class Hours(Struct, kw_only=True):
    """GPU hours. `certain` is restarting, waiting and stalled; `at_most` adds the attempts that failed."""

    certain: float
    at_most: float
    restarting: float
    waiting: float
    stalled: float
    failed_attempt: float


class LostToCause(Hours, kw_only=True):
    """GPU hours. `cause` is a category, `slow_start` or `stall`."""

    cause: str
    jobs: int


class LostInNamespace(Hours, kw_only=True):
    """GPU hours."""

    cluster: str
    namespace: str
    jobs: int


class LostByJob(Hours, kw_only=True):
    """GPU hours."""

    cluster: str
    namespace: str
    name: str
    uid: str


def by_cause(window: Window, part: slice, order: Order = "certain") -> list[LostToCause]:
    rows = _in_order(rollups.totals(window, measures.LOST_BY_CAUSE), order)[part]
    return [LostToCause(cause=cause, **_rounded(row)) for (cause,), row in rows]


def by_namespace(window: Window, part: slice, order: Order = "certain") -> list[LostInNamespace]:
    rows = _in_order(rollups.totals(window, measures.LOST_BY_NAMESPACE), order)[part]
    return [LostInNamespace(cluster=cluster, namespace=name, **_rounded(row)) for (cluster, name), row in rows]


def by_job(window: Window, part: slice, order: Order = "certain", cause: str = "") -> list[LostByJob]:
    largest_first = (f"-{order}", "-at_most", "job")
    summed = rollups.summed(window, BatchLoss).filter(cause=cause).order_by(*largest_first)
    lost = rollups.leaders(window, summed, part).stretches(Loss).filter(Q(cause=cause) if cause else Q())
    rows = list(lost.values("job").annotate(**measures.lost_hours(window)).order_by(*largest_first)[part])
    # Names are added afterwards, since grouping by id is much faster.
    jobs = Job.objects.only("cluster", "namespace", "name", "uid").in_bulk([row["job"] for row in rows])
    return [
        LostByJob(cluster=job.cluster, namespace=job.namespace, name=job.name, uid=job.uid, **_rounded(row))
        for row in rows
        if (job := jobs.get(row.pop("job")))
    ]


def total(rows: list[LostToCause]) -> Hours:
    return Hours(**{name: sum(getattr(row, name) for row in rows) for name in Hours.__struct_fields__})


def _in_order(totals: dict[Any, dict[str, Any]], order: Order) -> list[tuple[Any, dict[str, Any]]]:
    """Rounded, so that equal sums tie in whatever order they were added."""
    return sorted(totals.items(), key=lambda each: (-round(each[1][order], 6), -round(each[1]["at_most"], 6), each[0]))


def _rounded(row: dict[str, Any]) -> dict[str, Any]:
    return row | {name: round(row[name], 3) for name in Hours.__struct_fields__}
