"""The API routes of corrections and notes."""

from typing import TypeVar

import msgspec
from django.http import Http404
from django.urls import path
from msgspec import Struct
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from dashboard.api.authentication import principal
from dashboard.api.endpoint import Endpoint
from dashboard.api.errors import Refusal
from dashboard.corrections import correcting, notes
from dashboard.models import Token
from diagnosis.verdict import Correction
from history import corrections

LARGEST_BODY = 16_384

Body = TypeVar("Body")


class NewCorrection(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A correction. `incident` is an incident's `id`. `pod` is a pod's name, or null if no single pod is at fault."""

    incident: str
    pod: str | None
    category: str
    note: str = ""


class NewNote(Struct, forbid_unknown_fields=True):
    text: str


class ReadsOrMayCorrect(BasePermission):
    message = "This token may only read. Make one that may correct verdicts and write notes, as with --correct."

    def has_permission(self, request: Request, view: APIView) -> bool:
        caller = principal(request)
        reads = request.method in SAFE_METHODS or request.method not in view.allowed_methods
        return (reads or caller.corrects) if isinstance(caller, Token) else caller.is_authenticated


class Writable(Endpoint):
    http_method_names = [*Endpoint.http_method_names, "delete"]
    permission_classes = [ReadsOrMayCorrect]

    def body(self, shape: type[Body]) -> Body:
        data = self.request.read(LARGEST_BODY + 1) if self.request.stream else b""
        if len(data) > LARGEST_BODY:
            raise Refusal(413, f"The body is larger than the limit of {LARGEST_BODY >> 10} KiB.")
        try:
            return msgspec.json.decode(data, type=shape)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise Refusal(400, f"The body is not the JSON that this route takes: {error}") from None


class JobCorrections(Writable):
    returns, many, accepts = Correction, True, NewCorrection

    def get(self, request: Request, uid: str) -> Response:
        """List a job's corrections, including those whose incident is no longer listed."""
        return self.listed(self.job().saved.verdict.corrections)

    def post(self, request: Request, uid: str) -> Response:
        """Correct an incident's pod and category. It replaces that incident's earlier correction."""
        job, given = self.job(), msgspec.structs.asdict(self.body(NewCorrection))
        return Response(correcting.correct(principal(request), job, **given), 201)


class OneCorrection(Writable):
    returns = Correction

    def delete(self, request: Request, uid: str, key: str) -> Response:
        """Undo a correction. `key` is its `id`."""
        if not corrections.undo(self.job(), key):
            raise Http404("The job has no such correction.")
        return Response(status=204)


class ErrorNotes(Writable):
    returns, many, accepts = notes.Note, True, NewNote

    def get(self, request: Request, fingerprint: str) -> Response:
        """List the latest notes on an error."""
        return self.listed(notes.across(self.jobs(), [notes.example(principal(request), fingerprint)])[0])

    def post(self, request: Request, fingerprint: str) -> Response:
        """Write a note on an error. It replaces your earlier one, and shows only on jobs that you may see."""
        error = notes.example(principal(request), fingerprint)
        return Response(notes.write(principal(request), error, self.body(NewNote).text), 201)


class OneNote(Writable):
    returns = notes.Note

    def delete(self, request: Request, fingerprint: str, id: int) -> Response:
        """Remove a note of yours."""
        notes.example(principal(request), fingerprint)
        if not notes.removable(principal(request)).filter(id=id).delete()[0]:
            raise Http404("You have no such note.")
        return Response(status=204)


urlpatterns = [
    path("jobs/<str:uid>/corrections/", JobCorrections.as_view(), name="api-job-corrections"),
    path("jobs/<str:uid>/corrections/<str:key>/", OneCorrection.as_view(), name="api-job-correction"),
    path("errors/<str:fingerprint>/notes/", ErrorNotes.as_view(), name="api-error-notes"),
    path("errors/<str:fingerprint>/notes/<int:id>/", OneNote.as_view(), name="api-error-note"),
]
