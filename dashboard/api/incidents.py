"""Incidents and evictions across jobs."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from msgspec import Struct
from msgspec.structs import asdict
from rest_framework.request import Request
from rest_framework.response import Response

from dashboard.api import paging, parameters
from dashboard.api.endpoint import Endpoint
from dashboard.api.jobs import page_url
from diagnosis.categories import EVICTIONS, Blame, Category
from diagnosis.decoding import decode
from diagnosis.goodput.figures import Cost
from diagnosis.logs.summary import Details, Gpu, Location
from diagnosis.verdict import Confidence, Correction
from history.models import Incident, Job, SavedVerdict


class JobRef(Struct):
    cluster: str
    namespace: str
    kind: str
    name: str
    uid: str
    url: str


class IncidentRow(Struct, kw_only=True):
    """An incident's first failure. `id` matches the job's `incidents`, and `actor` is who removed the pod.

    `rank`, `local_rank`, `gpu`, `location`, `details` and `correction` mean the same as in a job's `first_failure`.
    """

    id: str
    job: JobRef
    at: datetime
    category: Category
    blame: Blame
    confidence: Confidence
    actor: str | None
    pod: str | None
    node: str | None
    message: str
    fingerprint: str
    rank: int | None
    local_rank: int | None
    gpu: Gpu | None
    location: Location | None
    details: Details | None
    correction: Correction | None
    cost: Cost | None


class _Process(Struct):
    """The part of a first failure that only the verdict holds. Decoding skips the rest, which may be megabytes."""

    rank: int | None = None
    local_rank: int | None = None
    gpu: Gpu | None = None
    location: Location | None = None
    details: Details | None = None
    correction: Correction | None = None


class _SavedIncident(Struct):
    id: str
    first_failure: _Process
    cost: Cost | None = None


class _SavedIncidents(Struct):
    incidents: list[_SavedIncident] = []


def _rows(request: Request, incidents: list[Incident]) -> Iterator[IncidentRow]:
    saved = SavedVerdict.objects.filter(job__in={incident.job_id for incident in incidents})
    found = {
        (job_id, each.id): each
        for job_id, data in saved.values_list("job", "verdict_data").iterator(chunk_size=20)
        for each in decode(data, _SavedIncidents).incidents
    }
    for incident in incidents:
        saved_part = found.get((incident.job_id, incident.incident_id)) or _SavedIncident("", _Process())
        yield _row(request, incident, saved_part)


def _row(request: Request, incident: Any, saved: _SavedIncident) -> IncidentRow:
    job: Job = incident.job
    return IncidentRow(
        id=incident.incident_id,
        job=JobRef(job.cluster, job.namespace, job.kind, job.name, job.uid, page_url(request, job.uid)),
        at=incident.at,
        category=incident.category,
        blame=incident.blame,
        confidence=incident.confidence,
        actor=incident.actor or None,
        pod=incident.pod or None,
        node=incident.node or None,
        message=incident.message,
        fingerprint=incident.fingerprint,
        cost=saved.cost,
        **asdict(saved.first_failure),
    )


class IncidentList(Endpoint):
    returns, many, filters = IncidentRow, True, parameters.Incidents
    key = {"-at": paging.Time, "-job_id": paging.Id, "-incident_id": paging.Text}

    def get(self, request: Request) -> Response:
        """List incidents across jobs, the latest first."""
        return self.among(Incident.objects.all())

    def among(self, incidents: QuerySet[Incident]) -> Response:
        rows = self.filtered(incidents.filter(job__in=self.jobs()))
        rows = rows.select_related("job").defer("job__digest_data", "job__search", "job__labels")
        return self.paged(rows, lambda found: _rows(self.request, found))


class EvictionList(IncidentList):
    def get(self, request: Request) -> Response:
        """List the incidents in which the cluster took a pod away, the latest first."""
        return self.among(Incident.objects.filter(category__in=EVICTIONS))
