"""A job's error documents in order, each with the error that it reports."""

from typing import NamedTuple

from diagnosis.facts import DocumentFact
from diagnosis.logs.summary import LoggedError
from diagnosis.verdict import Incident
from history.models import Job


class DocumentRow(NamedTuple):
    document: DocumentFact
    logged_error: LoggedError | None
    first: bool  # the pod that failed first wrote it


def entries(job: Job, incident: Incident | None) -> list[DocumentRow]:
    culprit = incident and incident.first_failure.pod
    found = []
    for row in job.documents.all():
        document = row.fact
        logged_error = document.summary.failed_attempts[-1].logged_error if document.summary.failed_attempts else None
        found.append(DocumentRow(document, logged_error, document.pod == culprit))
    # torchelastic stamps whole seconds, so a cause often ties with its victims.
    return sorted(found, key=lambda each: (each.document.at is None, each.document.at or 0, not each.first))
