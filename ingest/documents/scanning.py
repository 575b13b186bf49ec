"""Notices the containers that have ended, and makes a look at their prefix due."""

from collections import Counter
from datetime import timedelta

from django.db import IntegrityError, transaction
from django.db.models import F, Max
from django.utils import timezone

from diagnosis.facts import PodFact
from history.models import Fact, Job, decode_fact, storable
from ingest.documents.locations import LONGEST_URL
from ingest.documents.models import Prefix, Scan

MAX_JOBS = 200
# Jobs are scanned in the order of their last change, which spares reading all of history each time. A change can
# commit after a later one, or be stamped by a machine whose clock is behind.
OVERLAP = timedelta(minutes=10)


def scan_changed() -> None:
    jobs = Job.objects.filter(imported=False).exclude(document_scan__facts_version=F("facts_version"))
    if reached := Scan.objects.aggregate(latest=Max("job_updated_at"))["latest"]:
        jobs = jobs.filter(updated_at__gte=min(reached, timezone.now()) - OVERLAP)
    for job in jobs.order_by("updated_at").only("facts_version", "updated_at")[:MAX_JOBS]:
        endings = _endings(job)
        try:
            _save(job, endings)
        except IntegrityError:  # the job has just been removed
            continue


def _endings(job: Job) -> Counter[str]:
    """A failed Flyte task exits 0, so every ending counts."""
    endings: Counter[str] = Counter()
    pods = Fact.objects.filter(job=job, type=Fact.Type.POD, data__contains='"output_prefix":')
    for pod in map(decode_fact, pods.values_list("data", flat=True)):
        if isinstance(pod, PodFact) and pod.output_prefix and pod.runs:
            url = storable(pod.output_prefix[:LONGEST_URL])
            endings[url] += sum(run.exit_code is not None for run in pod.runs) + (not pod.alive)
    return +endings


@transaction.atomic
def _save(job: Job, endings: Counter[str]) -> None:
    Scan.objects.update_or_create(
        job=job, defaults={"facts_version": job.facts_version, "job_updated_at": job.updated_at}
    )
    for url, count in endings.items():
        prefix, _ = Prefix.objects.get_or_create(job=job, url=url)
        Prefix.objects.filter(id=prefix.id, endings__lt=count).update(endings=count, looks=0, due_at=timezone.now())
