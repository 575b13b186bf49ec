"""Jobs, and the parts of a job's verdict."""

from datetime import datetime
from typing import Any

from django.conf import settings
from django.http import HttpResponse
from django.urls import reverse
from django.utils.http import content_disposition_header
from msgspec import Raw, Struct
from msgspec.structs import asdict
from rest_framework.request import Request
from rest_framework.response import Response

from dashboard.api import paging, parameters
from dashboard.api.endpoint import Endpoint
from dashboard.corrections import notes
from dashboard.filters import NEEDS_ATTENTION
from diagnosis.goodput.figures import Goodput
from diagnosis.verdict import (
    Finding,
    FirstFailure,
    Incident,
    Lane,
    Mark,
    Progress,
    Retries,
    Run,
    Span,
    State,
    Timeline,
    Verdict,
)
from history import digest, models
from history.fleet import suspects
from ingest.documents import polling
from ingest.files import exporting


class Job(Verdict, kw_only=True):
    """A job as `explain --json` prints it, plus the fields that only a server knows.

    `suspect_nodes` lists the currently suspect nodes on which one of its incidents began.
    `documents_problem` says why some of its error documents may be missing.
    `error_notes` has people's notes on the errors of its incidents.
    """

    suspect_nodes: list[str]
    documents_problem: str | None
    error_notes: list[notes.Note]
    cluster: str
    owner: str
    labels: dict[str, str]
    run_id: str | None
    imported: bool
    url: str
    version: int
    updated_at: datetime


class JobRow(Struct, kw_only=True):
    """A job in a list: failures and findings come without their evidence, and retries without their history."""

    kind: str
    namespace: str
    name: str
    uid: str
    state: State
    created_at: datetime
    ended_at: datetime | None
    replicas: int
    gpus: int
    run: Run | None
    first_failure: FirstFailure | None
    latest_failure: FirstFailure | None
    incident_count: int
    recent_incidents: list[digest.Tick]
    retries: Retries
    findings: list[Finding]
    progress: Progress | None
    goodput: Goodput | None
    needs_attention: bool
    cluster: str
    owner: str
    labels: dict[str, str]
    run_id: str | None
    imported: bool
    url: str
    version: int
    updated_at: datetime


class Replica(Struct):
    """A slot in a job, with the names of the pods that have filled it, and how each of its runs ended."""

    name: str
    pods: list[str]
    latest: Span | None
    marks: list[Mark]


def page_url(request: Request | None, uid: str) -> str:
    path = reverse("job", kwargs={"uid": uid})
    return settings.PUBLIC_ORIGIN + path if settings.PUBLIC_ORIGIN or not request else request.build_absolute_uri(path)


def row(request: Request, job: models.Job) -> JobRow:
    summary = asdict(job.digest)
    columns = ("kind", "namespace", "name", "uid", "state", "created_at", "ended_at", "replicas", "gpus")
    return JobRow(
        recent_incidents=summary["incidents"],
        needs_attention=job.attention >= NEEDS_ATTENTION,
        **{name: getattr(job, name) for name in columns},
        **{name: value for name, value in summary.items() if name in JobRow.__struct_fields__},
        **_stored(request, job),
    )


def detail(job: models.Job, request: Request | None = None) -> Job:
    """The job as the API returns it. An alert's webhook calls this with no request."""
    nodes = [each.node for each in suspects.of_job(job)]
    more: dict[str, Any] = {"suspect_nodes": nodes, "documents_problem": polling.problem(job) or None}
    verdict = job.saved.verdict
    more["error_notes"] = notes.on_job(job, [each.first_failure for each in verdict.incidents])
    return Job(**asdict(verdict), **_stored(request, job), **more)


def _stored(request: Request | None, job: models.Job) -> dict[str, Any]:
    columns = ("cluster", "owner", "labels", "imported", "version", "updated_at")
    derived = {"run_id": job.run_id or None, "url": page_url(request, job.uid)}
    return {name: getattr(job, name) for name in columns} | derived


def _replica(lane: Lane) -> Replica:
    pods = dict.fromkeys(span.pod for span in lane.spans if span.pod)
    return Replica(lane.replica, list(pods), max(lane.spans, key=lambda span: span.start, default=None), lane.marks)


class JobList(Endpoint):
    returns, many, filters = JobRow, True, parameters.Jobs
    key = {"-created_at": paging.Time, "-id": paging.Id}

    def get(self, request: Request) -> Response:
        """List jobs, the newest first. Give `namespace` and `name` to look one up."""
        return self.paged(self.filtered(self.jobs()).defer("search"), lambda jobs: (row(request, job) for job in jobs))


class JobDetail(Endpoint):
    returns = Job

    def get(self, request: Request, uid: str) -> Response:
        """Get a job's verdict: which pod failed first and why, its incidents, retries and findings."""
        return Response(detail(self.job(), request))


class JobReplicas(Endpoint):
    returns, many = Replica, True

    def get(self, request: Request, uid: str) -> Response:
        """List a job's replicas."""
        return self.listed(map(_replica, self.job().saved.timeline.lanes))


class JobTimeline(Endpoint):
    returns = Timeline

    def get(self, request: Request, uid: str) -> Response:
        """Get a job's timeline, a lane for each replica."""
        return Response(Raw(self.job().saved.timeline_data))


class JobIncidents(Endpoint):
    returns, many = Incident, True

    def get(self, request: Request, uid: str) -> Response:
        """List a job's incidents, the oldest first."""
        return self.listed(self.job().saved.verdict.incidents)


class JobRetries(Endpoint):
    returns = Retries

    def get(self, request: Request, uid: str) -> Response:
        """Get how much of a job's backoff is spent, as its controller counts."""
        return Response(self.job().saved.verdict.retries)


class JobFindings(Endpoint):
    returns, many = Finding, True

    def get(self, request: Request, uid: str) -> Response:
        """List what a person should act on, with the fixes."""
        return self.listed(self.job().saved.verdict.findings)


class JobExport(Endpoint):
    returns = "application/gzip"

    def get(self, request: Request, uid: str) -> HttpResponse:
        """Download a job as a recording, which `explain` and `import` read."""
        job = self.job()
        response = HttpResponse(exporting.archive(job), content_type=self.returns)
        response["Content-Disposition"] = content_disposition_header(True, f"{exporting.name_of(job)}.tar.gz") or ""
        return response
