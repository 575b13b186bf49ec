"""A job's logs and error documents."""

from datetime import datetime
from typing import Literal

from django import forms
from django.http import Http404, HttpResponse
from django.urls import reverse
from msgspec import Struct
from rest_framework.request import Request
from rest_framework.response import Response

from dashboard.api import paging, parameters
from dashboard.api.endpoint import Endpoint
from dashboard.api.errors import Refusal
from dashboard.pages import ranks
from diagnosis.documents import MAX_DOCUMENT_BYTES, read_document
from diagnosis.times import moment
from history import evidence, models

MOST_DOCUMENTS = 10_000  # of one job


class Log(Struct, kw_only=True):
    """The masked tail of one container run's log. If no log was captured, `missing` says why.

    `ranks` lists the ranks that appear in it, which its text can be filtered by.
    """

    id: int
    pod: str
    pod_uid: str
    container: str
    restart: int
    lines: int
    ranks: list[int]
    final: bool
    missing: str | None
    text_url: str | None


class Document(Struct, kw_only=True):
    """Flyte's error.pb or torchelastic's error.json. If it could not be read, `problem` says why."""

    id: int
    name: str
    format: Literal["flyte", "torchelastic"]
    pod: str | None
    at: datetime | None
    code: str
    message: str
    recoverable: bool | None
    origin: str
    problem: str | None


def _log(request: Request, uid: str, log: models.Log) -> Log:
    return Log(
        id=log.id,
        pod=log.pod,
        pod_uid=log.pod_uid,
        container=log.container,
        restart=log.restart,
        lines=log.fact.summary.lines,
        ranks=ranks.ranks_in(log),
        final=log.checked is None,
        missing=log.missing or None,
        text_url=None if log.missing else request.build_absolute_uri(reverse("api-job-log", args=[uid, log.id])),
    )


def _document(document: models.Document) -> Document:
    fact = document.fact
    return Document(
        id=document.id,
        name=fact.name,
        format=fact.format,
        pod=fact.pod or None,
        at=moment(fact.at),
        code=fact.code,
        message=fact.message,
        recoverable=fact.recoverable,
        origin=fact.origin,
        problem=fact.problem or None,
    )


class JobLogs(Endpoint):
    returns, many, key, filters = Log, True, {"id": paging.Id}, parameters.Logs

    def get(self, request: Request, uid: str) -> Response:
        """List a job's logs, one for each container run."""
        logs = self.filtered(self.job().logs.without_text())
        return self.paged(logs, lambda found: (_log(request, uid, log) for log in found))


class JobLog(Endpoint):
    returns = "text/plain"

    @classmethod
    def query_fields(cls, method: str) -> dict[str, forms.Field]:
        return parameters.LogText.base_fields

    def get(self, request: Request, uid: str, id: int) -> HttpResponse:
        """Get a log's text. A piece of evidence refers to it by `line`, counted from 1."""
        log = self.job().logs.filter(id=id).first()
        if log is None or log.missing:
            raise Http404(log.missing if log else "This job has no log with that id.")
        text = log.text
        if "rank" in self.query:
            lines = text.split("\n")
            text = "".join(f"{number}:{lines[number - 1]}\n" for number in ranks.lines_of(log, self.query["rank"]))
        return HttpResponse(text, content_type="text/plain; charset=utf-8")


class JobDocuments(Endpoint):
    returns, many, key = Document, True, {"id": paging.Id}

    @classmethod
    def query_fields(cls, method: str) -> dict[str, forms.Field]:
        return parameters.NewDocument.base_fields if method == "POST" else super().query_fields(method)

    def get(self, request: Request, uid: str) -> Response:
        """List a job's error documents, in the order that they were stored."""
        return self.paged(self.job().documents.all(), lambda found: map(_document, found))

    def post(self, request: Request, uid: str) -> Response:
        """Add an error document, sent as the body. The job is diagnosed again. Sending one twice changes nothing."""
        job = self.job()
        if request.content_type.startswith("multipart/"):
            raise Refusal(415, "Send the file itself as the body, as `curl --data-binary @FILE` does.")
        if job.documents.count() >= MOST_DOCUMENTS:
            raise Refusal(409, f"This job has {MOST_DOCUMENTS} error documents already.")
        data = request._request.read(MAX_DOCUMENT_BYTES + 1)  # request.stream is None for a chunked body
        fact = read_document(self.query.get("name", "error"), data, pod=self.query.get("pod", ""))
        if fact.problem:
            raise Refusal(400, f"The error document cannot be read. {fact.problem}")
        document, created = evidence.save_document(job.id, fact)
        return Response(_document(document), 201 if created else 200)
