"""The fleet's goodput by groups of jobs, ordered by GPU hours held."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import django_filters as filters
from django.core.validators import RegexValidator
from django.db.models import Count, F, Func, Sum, TextField, Value
from msgspec import Struct

from dashboard.api.errors import bad_parameter
from dashboard.fleet import windows
from diagnosis.goodput.figures import PARTS
from history.fleet import measures, rollups
from history.fleet.models import BatchJob, TimeUse
from history.fleet.window import Window
from history.models import Job

LABEL = "label:"
_GROUPINGS = ("fleet", "cluster", "namespace", "owner", "job")
_GROUPING = re.compile(rf"\A(?:{'|'.join(_GROUPINGS)}|{LABEL}[A-Za-z0-9][A-Za-z0-9./_-]{{0,316}})\Z")
_HELP = f"Give {', '.join(_GROUPINGS)} or {LABEL}KEY. A label's key has only letters, digits, dots, slashes, _ and -."


class Parameters(windows.Parameters):
    by = filters.CharFilter(validators=[RegexValidator(_GROUPING, _HELP)], help_text=_HELP)


def checked(parameter: str, by: str) -> str:
    if not _GROUPING.match(by):
        raise bad_parameter(parameter, _HELP)
    return by


class GroupGoodput(Struct, kw_only=True):
    """GPU hours. The five parts and `unknown` add up to `held`. `goodput` is the productive share of the five.

    `group` is the name of the cluster, namespace, owner or job, or the label's value. It is null for jobs with none.
    """

    group: str | None
    cluster: str | None = None
    namespace: str | None = None
    uid: str | None = None
    jobs: int
    goodput: float | None
    coverage: float
    held: float
    productive: float
    startup: float
    redone: float
    stalled: float
    recovery: float
    unknown: float


class _Label(Func):
    """The value of a job's label. Django's own lookup would treat a key of digits as an array index."""

    output_field = TextField()

    def __init__(self, key: str) -> None:
        super().__init__(F("job__labels"), Value(key))

    def as_postgresql(self, compiler: Any, connection: Any, **_: Any) -> Any:
        return self.as_sql(compiler, connection, template="(%(expressions)s::text)", arg_joiner=" ->> ")

    def as_sqlite(self, compiler: Any, connection: Any, **_: Any) -> Any:
        template = """JSON_EXTRACT(%(expressions)s || '"')"""
        return self.as_sql(compiler, connection, template=template, arg_joiner=""", '$."' || """)


def groups(window: Window, part: slice, by: str = "namespace", *, per_cluster: bool = False) -> list[GroupGoodput]:
    if by == "job":
        return [_with_shares(row) for row in _named(_of_jobs(window, part))]
    has_cluster = per_cluster or by in ("cluster", "namespace")
    sums: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for cluster, group, hours in _parts(window, by):
        sums[cluster if has_cluster else "", group or ""].update(hours)
    held = [(key, hours) for key, hours in sums.items() if hours["held"] > 0]
    held.sort(key=lambda each: (-round(each[1]["held"], 6), each[0]))
    rows = []
    for (cluster, group), hours in held[part]:
        names = {"cluster": cluster if has_cluster else None, "namespace": group if by == "namespace" else None}
        rows.append(_with_shares({"group": group, **names, **hours}))
    return rows


def _parts(window: Window, by: str) -> Iterator[tuple[str, str | None, dict[str, Any]]]:
    """Yields a cluster, a group, and partial sums of its jobs and hours. The caller adds them up."""
    if by.startswith(LABEL):
        yield from _of_labels(window, by.removeprefix(LABEL))
        return
    measure = measures.USED_BY_OWNER if by == "owner" else measures.USED_BY_NAMESPACE
    for (cluster, name), hours in rollups.totals(window, measure).items():
        yield cluster, {"fleet": None, "cluster": cluster}.get(by, name), hours


def _of_labels(window: Window, key: str) -> Iterator[tuple[str, str | None, dict[str, Any]]]:
    """Jobs have too many labels for a rollup of each, so this reads a row for each job."""
    summed = rollups.summed(window, BatchJob).exclude(held=None).values_list("cluster", _Label(key))
    rest = rollups.split(window).rest.stretches(TimeUse).values_list("job__cluster", _Label(key))
    for rows in (
        summed.annotate(Count("id"), *(Sum(use) for use in measures.USES)),
        rest.annotate(jobs=Count("job", distinct=True), **measures.used_hours(window)),
    ):
        for cluster, value, *sums in rows:
            yield cluster, value, dict(zip(("jobs", *measures.USES), sums, strict=True))


def _of_jobs(window: Window, part: slice) -> list[dict[str, Any]]:
    """Groups by job id, which is much faster than by name. `_named` adds the names."""
    summed = rollups.summed(window, BatchJob).filter(held__gt=0).order_by("-held", "job")
    uses = rollups.leaders(window, summed, part).stretches(TimeUse).values(group=F("job"))
    rows = uses.annotate(**measures.used_hours(window)).filter(held__gt=0).order_by("-held", "group")
    return [row | {"jobs": 1} for row in rows[part]]


def _named(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    jobs = Job.objects.only("cluster", "namespace", "name", "uid").in_bulk([row["group"] for row in rows])
    return [
        row | {"group": job.name, "cluster": job.cluster, "namespace": job.namespace, "uid": job.uid}
        for row in rows
        if (job := jobs.get(row["group"]))
    ]


def _with_shares(row: dict[str, Any]) -> GroupGoodput:
    known = sum(row[part] for part in PARTS)
    # A row that is partly in the period counts pro rata, so the parts may slightly exceed what was held.
    held = max(row["held"], known)
    hours = {part: round(row[part], 3) for part in PARTS} | {"held": round(held, 3), "unknown": round(held - known, 3)}
    shares = {"goodput": round(row["productive"] / known, 4) if known else None, "coverage": round(known / held, 4)}
    fields: dict[str, Any] = {**row, **hours, **shares, "group": row.get("group") or None}
    return GroupGoodput(**fields)
