"""The API routes of outbreaks."""

from datetime import datetime
from typing import Any

import django_filters as filters
from django.db.models import Exists, OuterRef, QuerySet
from django.urls import path, reverse
from msgspec.structs import asdict
from rest_framework.request import Request
from rest_framework.response import Response

from dashboard.api import paging
from dashboard.api.endpoint import Endpoint
from dashboard.api.incidents import IncidentList
from dashboard.filters import MomentFilter
from dashboard.outbreaks.pages import outbreak_or_404
from diagnosis.outbreaks.describing import Description
from history.models import Incident
from history.outbreaks import reading


class OutbreakRow(Description, kw_only=True):
    """Several jobs that failed close together from one cause. Every field is computed from the jobs that you may see.

    `name` is the name of the host, node, pool, zone, volume or image. `category` is the most common category, and
    `message` comes from its earliest failure. `last_at` is the time of the latest failure. `ended_at` is null until 20
    minutes pass with no new failure, and then equals `last_at`.
    """

    id: str
    url: str
    cluster: str
    imported: bool


class Parameters(filters.FilterSet):  # type: ignore[misc]
    """Selects outbreaks by their failures. An outbreak's figures still count all of its visible jobs."""

    cluster = filters.CharFilter(field_name="job__cluster")
    namespace = filters.CharFilter(field_name="job__namespace", help_text="Outbreaks that hit a job in this namespace.")
    job = filters.CharFilter(field_name="job__uid", help_text="Outbreaks that hit the job with this UID.")
    since = MomentFilter(method="by_time", field_name="at__gte", help_text="A time, or an age such as 24h.")
    until = MomentFilter(method="by_time", field_name="at__lte", help_text="A time, or an age such as 24h.")

    def by_time(self, rows: QuerySet[Any], lookup: str, value: datetime) -> QuerySet[Any]:
        return rows.filter(**{lookup: value.timestamp()})


def _row(request: Request, seen: reading.Seen) -> OutbreakRow:
    outbreak = seen.outbreak
    url = request.build_absolute_uri(reverse("outbreak", args=[outbreak.id]))
    fields = asdict(seen.description)
    return OutbreakRow(id=outbreak.id, url=url, cluster=outbreak.cluster, imported=outbreak.imported, **fields)


class OutbreakList(Endpoint):
    returns, many, filters = OutbreakRow, True, Parameters
    key = {"-began": paging.Id, "-outbreak_id": paging.Text}

    def get(self, request: Request) -> Response:
        """List outbreaks, the latest first."""
        jobs = self.jobs()
        chosen = self.filtered(reading.failures_within(jobs)).values("outbreak")

        def shape(rows: list[Any]) -> list[OutbreakRow]:
            return [_row(request, seen) for seen in reading.by_ids([row.outbreak_id for row in rows], jobs)]

        return self.paged(reading.listed(jobs).filter(outbreak__in=chosen), shape)


class OneOutbreak(Endpoint):
    returns = OutbreakRow

    def get(self, request: Request, outbreak_id: str) -> Response:
        """Get an outbreak. If it has been merged into another, that one is returned."""
        return Response(_row(request, outbreak_or_404(outbreak_id, self.jobs())))


class OutbreakIncidents(IncidentList):
    def get(self, request: Request, outbreak_id: str) -> Response:  # type: ignore[override]
        """List an outbreak's incidents, the latest first."""
        failures = outbreak_or_404(outbreak_id, self.jobs()).outbreak.failures
        is_in_it = Exists(failures.filter(job=OuterRef("job"), incident_id=OuterRef("incident_id")))
        return self.among(Incident.objects.filter(is_in_it, job__in=failures.values("job")))


urlpatterns = [
    path("", OutbreakList.as_view(), name="api-outbreaks"),
    path("<str:outbreak_id>/", OneOutbreak.as_view(), name="api-outbreak"),
    path("<str:outbreak_id>/incidents/", OutbreakIncidents.as_view(), name="api-outbreak-incidents"),
]
