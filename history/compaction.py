"""Replaces the middle of a long crash loop by its totals; see diagnosis.compaction."""

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from diagnosis import compaction
from diagnosis.diagnose import diagnose
from diagnosis.facts import CompactedRange, JobFacts
from history import dirty, reading
from history.models import Fact, Job, Snapshot, encode

BATCH = 500


def compact_due() -> int:
    """Compacts every job that needs it. Returns 0, since no work is left."""
    for job in Job.objects.filter(foldable=True):
        Job.objects.filter(id=job.id).update(foldable=False)  # the next verdict sets it again if needed
        compact(job)
    return 0


def compact(job: Job) -> None:
    now = timezone.now().timestamp()
    if ranges := compaction.compact(reading.job_facts(job), lambda facts: diagnose(facts, now)):
        _apply(job, ranges)


@transaction.atomic
def _apply(job: Job, ranges: list[CompactedRange]) -> None:
    dirty.mark([job.id])
    if not Job.objects.filter(id=job.id, folds_data=job.folds_data).update(folds_data=encode(ranges)):
        return  # another worker was first
    job.refresh_from_db()
    # Read again, since the watch may have written meanwhile.
    whole = reading.job_facts(job)
    rest = compaction.without_compacted(whole)
    kept = {fact.uid for fact in (rest.root, *rest.controllers, *rest.pods, *rest.events)}
    gone = [fact.uid for fact in (*whole.controllers, *whole.pods, *whole.events) if fact.uid not in kept]
    for start in range(0, len(gone), BATCH):
        job.facts.filter(uid__in=gone[start : start + BATCH]).only("id").delete()
    _save_trimmed(job, whole, rest)
    logs = {(log.pod_uid, log.container, log.restart) for log in rest.logs}
    stale = [pk for pk, *key in job.logs.values_list("id", "pod_uid", "container", "restart") if tuple(key) not in logs]
    for start in range(0, len(stale), BATCH):
        job.logs.filter(id__in=stale[start : start + BATCH]).delete()
    for each in ranges:
        inside = Snapshot.objects.filter(fact__job=job, at__gte=each.start, at__lt=each.end).exclude(type="ADDED")
        inside.exclude(id__in=inside.values("fact").annotate(last=Max("id")).values("last")).delete()


def _save_trimmed(job: Job, whole: JobFacts, rest: JobFacts) -> None:
    before = {fact.uid: fact for fact in (whole.root, *whole.controllers, *whole.pods)}
    for fact in (rest.root, *rest.controllers, *rest.pods):
        if fact != before[fact.uid]:  # update only an unchanged row, or a newer observation would be lost
            Fact.objects.filter(job=job, uid=fact.uid, data=encode(before[fact.uid])).update(data=encode(fact))
