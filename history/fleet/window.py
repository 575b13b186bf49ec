"""The jobs and the period that a query covers."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

from django.db import connection
from django.db.models import Exists, Expression, OuterRef, QuerySet
from django.db.models.expressions import RawSQL
from django.db.models.functions import Greatest, Least

from history.fleet.places import Places
from history.models import Incident, Job, encode

USUAL = timedelta(days=30)


@dataclass(frozen=True)
class Window:
    jobs: QuerySet[Job]
    since: datetime
    until: datetime  # never after now, since open intervals are clipped to it
    whole_clusters: frozenset[str] = frozenset()  # clusters whose nodes are all included, even where no job ran
    # Set if `jobs` are all the diagnosed ones in these places. Rollups are then read, which needs a `snapshot()`.
    places: Places | None = None
    memo: dict[str, Any] = field(default_factory=dict, init=False, compare=False)  # for history.fleet.rollups

    def in_cluster(self, cluster: str) -> "Window":
        places = self.places and self.places.narrowed(cluster=cluster)
        return replace(self, jobs=self.jobs.filter(cluster=cluster), places=places)

    def only(self, job_ids: Collection[int]) -> "Window":
        """The same period, for these of its jobs."""
        return replace(self, jobs=Job.objects.filter(id__in=id_list(job_ids)), places=None)

    def few(self, model: Any) -> Any:
        """The jobs' rows from any time, for queries that want few of them. With `job__in`, SQLite visits every job."""
        return model.objects.filter(Exists(self.jobs.filter(id=OuterRef("job"))))

    def incidents(self) -> QuerySet[Incident]:
        return Incident.objects.filter(job__in=self.jobs, at__range=(self.since, self.until))

    def few_incidents(self) -> QuerySet[Incident]:
        rows: QuerySet[Incident] = self.few(Incident).filter(at__range=(self.since, self.until))
        return rows

    def moments(self, model: Any) -> Any:
        """The rows with an `at` in the period."""
        return self.few(model).filter(at__range=(self.since.timestamp(), self.until.timestamp()))

    def stretches(self, model: Any) -> Any:
        """The rows with a `start` and an `end` that touch the period."""
        rows = model.objects.filter(job__in=self.jobs)
        return rows.filter(end__gte=self.since.timestamp(), start__lte=self.until.timestamp())

    def hours(self) -> Expression:
        """The hours of an interval row that lie within the period."""
        return (Least("end", self.until.timestamp()) - Greatest("start", self.since.timestamp())) / 3600.0


def id_list(ids: Collection[int]) -> RawSQL:
    """Ids for `__in`, as one parameter. SQLite limits the number of parameters, and the ORM is slow with many."""
    text = encode(sorted(ids))
    if connection.vendor == "sqlite":
        return RawSQL("SELECT value FROM json_each(%s)", [text])
    return RawSQL("SELECT unnest(%s::bigint[])", ["{" + text[1:-1] + "}"])
