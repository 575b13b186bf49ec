"""Incidents and evictions across jobs."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from msgspec import Struct
from rest_framework.request import Request
from rest_framework.response import Response

from dashboard.api import paging, parameters
from dashboard.api.endpoint import Endpoint
from dashboard.api.jobs import page_url
from diagnosis.categories import EVICTIONS, Blame, Category
from diagnosis.verdict import Confidence
from history.models import Incident, Job


class JobRef(Struct):
    cluster: str
    namespace: str
    kind: str
    name: str
    uid: str
    url: str


class IncidentRow(Struct, kw_only=True):
    """An incident's first failure. `id` is as in its job's `incidents`, and `actor` is who removed the pod."""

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


def _row(request: Request, incident: Any) -> IncidentRow:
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
        return self.paged(rows, lambda found: (_row(self.request, incident) for incident in found))


class EvictionList(IncidentList):
    def get(self, request: Request) -> Response:
        """List the incidents in which the cluster took a pod away, the latest first."""
        return self.among(Incident.objects.filter(category__in=EVICTIONS))
