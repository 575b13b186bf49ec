"""Lost GPU hours, the largest upper bound first."""

from collections.abc import Iterator
from typing import Any, get_args

from django.db.models import Count, F, Q, Sum
from msgspec import Struct

from diagnosis.fleet.losses import Kind
from history.fleet.models import Loss
from history.fleet.window import Window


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


def by_cause(window: Window, part: slice) -> list[LostToCause]:
    rows = window.stretches(Loss).values("cause").annotate(jobs=Count("job", distinct=True))
    return [LostToCause(**row) for row in _summed(window, rows, ["cause"], part)]


def by_namespace(window: Window, part: slice) -> list[LostInNamespace]:
    rows = window.stretches(Loss).values(cluster=F("job__cluster"), namespace=F("job__namespace"))
    rows = rows.annotate(jobs=Count("job", distinct=True))
    return [LostInNamespace(**row) for row in _summed(window, rows, ["cluster", "namespace"], part)]


def by_job(window: Window, part: slice) -> list[LostByJob]:
    columns = {name: F(f"job__{name}") for name in ("cluster", "uid", "namespace", "name")}
    rows = window.stretches(Loss).values(**columns)
    return [LostByJob(**row) for row in _summed(window, rows, ["cluster", "uid"], part)]


def total(rows: list[LostToCause]) -> Hours:
    return Hours(**{name: sum(getattr(row, name) for row in rows) for name in Hours.__struct_fields__})


def _summed(window: Window, groups: Any, key: list[str], part: slice) -> Iterator[dict[str, Any]]:
    lost = F("gpus") * window.hours()
    sums = {kind: Sum(lost, filter=Q(kind=kind), default=0.0) for kind in get_args(Kind)}
    for row in groups.annotate(at_most=Sum(lost), **sums).order_by("-at_most", *key)[part]:
        row["certain"] = row["restarting"] + row["waiting"] + row["stalled"]
        yield row | {name: round(row[name], 3) for name in Hours.__struct_fields__}
