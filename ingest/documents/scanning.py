"""Notices the containers that have ended, and schedules a poll of their prefix."""

from collections import Counter
from contextlib import suppress
from datetime import timedelta

from django.db import IntegrityError, transaction
from django.db.models import F, Max
from django.utils import timezone

from diagnosis.facts import PodFact
from history.models import Fact, Job, decode_fact, storable
from ingest.documents.locations import LONGEST_URL
from ingest.documents.models import Prefix, Scan

MAX_JOBS = 200
# Jobs are scanned in the order of their last change, so that old ones are not read each time. Scans overlap,
# since a change can commit after a later one, or be stamped by a machine whose clock is behind.
OVERLAP = timedelta(minutes=10)


def scan_changed() -> None:
    jobs = Job.objects.filter(imported=False).exclude(document_scan__facts_version=F("facts_version"))
    if reached := Scan.objects.aggregate(latest=Max("job_updated_at"))["latest"]:
        jobs = jobs.filter(updated_at__gte=min(reached, timezone.now()) - OVERLAP)
    changed = jobs.order_by("updated_at").values_list("id", "facts_version", "updated_at")[:MAX_JOBS]
    if scans := [Scan(job_id=job, facts_version=version, job_updated_at=at) for job, version, at in changed]:
        with suppress(IntegrityError):  # one of them has just been removed, and the next scan takes the others
            _save(scans, _endings([scan.job_id for scan in scans]))


def _endings(job_ids: list[int]) -> Counter[tuple[int, str]]:
    """Counts ended containers and pods by job and prefix. A failed Flyte task exits 0, so every exit counts."""
    endings: Counter[tuple[int, str]] = Counter()
    pods = Fact.objects.filter(job__in=job_ids, type=Fact.Type.POD, data__contains='"output_prefix":')
    for job_id, data in pods.values_list("job_id", "data"):
        pod = decode_fact(data)
        if isinstance(pod, PodFact) and pod.output_prefix and pod.runs:
            url = storable(pod.output_prefix[:LONGEST_URL])
            endings[job_id, url] += sum(run.exit_code is not None for run in pod.runs) + (not pod.alive)
    return +endings


@transaction.atomic
def _save(scans: list[Scan], endings: Counter[tuple[int, str]]) -> None:
    scans.sort(key=lambda scan: scan.job_id)  # one order, so that two workers cannot deadlock
    Scan.objects.bulk_create(
        scans, update_conflicts=True, unique_fields=["job"], update_fields=["facts_version", "job_updated_at"]
    )
    for (job_id, url), count in endings.items():
        prefix, _ = Prefix.objects.get_or_create(job_id=job_id, url=url)
        Prefix.objects.filter(id=prefix.id, endings__lt=count).update(endings=count, looks=0, due_at=timezone.now())
