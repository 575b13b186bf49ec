"""Evictions by who caused them, and the jobs that an annotation would protect."""

from datetime import datetime

from django.db.models import Count, F, Max
from msgspec import Struct

from diagnosis.categories import Category
from diagnosis.fleet.evictions import Capacity
from diagnosis.times import moment
from history.fleet import measures, rollups
from history.fleet.models import Eviction
from history.fleet.window import Window


class EvictionCount(Struct, kw_only=True):
    """Incidents that began with an eviction, by who did it, node pool and capacity."""

    category: Category
    actor: str | None
    cluster: str
    pool: str | None
    capacity: Capacity
    evictions: int
    jobs: int
    last_at: datetime


class UnprotectedJob(Struct, kw_only=True):
    """A job whose evictions `annotation` on its pod template would have prevented."""

    cluster: str
    namespace: str
    name: str
    uid: str
    annotation: str
    evictions: int
    last_at: datetime


def counts(window: Window, part: slice) -> list[EvictionCount]:
    totals = rollups.totals(window, measures.EVICTED)
    rows = sorted(totals.items(), key=lambda each: (-each[1]["evictions"], each[0]))
    return [
        EvictionCount(
            cluster=cluster, category=category, actor=actor or None, pool=pool or None, capacity=capacity,
            evictions=row["evictions"], jobs=row["jobs"], last_at=moment(row["last_at"]),
        )
        for (cluster, category, actor, pool, capacity), row in rows[part]
    ]  # fmt: skip


def unprotected(window: Window, part: slice) -> list[UnprotectedJob]:
    columns = {name: F(f"job__{name}") for name in ("cluster", "namespace", "name", "uid")}
    rows = window.moments(Eviction).exclude(annotation="").values("annotation", **columns)
    rows = rows.annotate(evictions=Count("id"), last_at=Max("at"))
    ordered = rows.order_by("-evictions", "-last_at", "cluster", "uid", "annotation")
    return [UnprotectedJob(**row | {"last_at": moment(row["last_at"])}) for row in ordered[part]]
