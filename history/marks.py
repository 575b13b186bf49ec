"""The mark "diagnose this job", which commits together with the facts that call for it."""

from collections.abc import Collection

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from history.models import Job
from history.signals import jobs_marked


def mark(job_ids: Collection[int]) -> None:
    if not job_ids:
        return
    with transaction.atomic(savepoint=False):
        # Locked in one order, so that two writers cannot deadlock.
        locked = Job.objects.filter(id__in=job_ids).order_by("id").select_for_update(no_key=True)
        Job.objects.filter(id__in=list(locked.values_list("id", flat=True))).update(
            facts_version=F("facts_version") + 1, due_at=timezone.now()
        )
        transaction.on_commit(lambda: jobs_marked.send(Job), robust=True)
