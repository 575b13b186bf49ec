"""A page carries the version that it was rendered from, and its socket reports the current one."""

from hashlib import sha256

from django.db.models import QuerySet

from history.models import Job

# Transactions commit a little out of order, so the newest row alone could hide a change.
_NEWEST = 50


def of_job(job: Job) -> str:
    return str(job.version)


def of_list(jobs: QuerySet[Job]) -> str:
    newest = list(jobs.order_by("-updated_at", "id").values_list("id", "version")[:_NEWEST])
    return sha256(repr(newest).encode()).hexdigest()[:16]
