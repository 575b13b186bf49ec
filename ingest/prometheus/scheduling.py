"""Schedules a check for each new incident and slowdown. It runs as a verdict is saved, and sends no query."""

from datetime import timedelta

from django.utils import timezone

from diagnosis.health.dcgm import SOURCE
from diagnosis.verdict import FINISHED, Verdict
from history.models import Job
from ingest.prometheus import config
from ingest.prometheus.models import Check

OLDEST = timedelta(days=1)  # older incidents are not checked
LATEST_INCIDENTS = 3  # only these and the first incident are checked, so a crash loop builds no backlog
SPARE_CHECKS = 4  # kept for incidents that left the verdict, since a revised incident still needs its evidence


def on_verdict(*, job: Job, verdict: Verdict, revised: bool = True, **_: object) -> None:
    if job.imported or not (revised and verdict.gpus) or config.name_for(job.cluster) is None:
        return
    wanted = _wanted(verdict)
    if not wanted:
        return
    checks = list(job.gpu_checks.order_by("-id"))
    now = timezone.now()
    if new := [key for key in wanted if key not in {check.key for check in checks}]:
        Check.objects.bulk_create([Check(job=job, key=key, due_at=now) for key in new], ignore_conflicts=True)
        _drop_old(job, verdict, checks, wanted)
    if Check.SLOWDOWN in wanted:
        job.gpu_checks.filter(key=Check.SLOWDOWN, due_at=None).update(due_at=now, tries=0, failures=0)


def is_slowed_down(verdict: Verdict) -> bool:
    return verdict.state not in FINISHED and any(finding.code == "slowed_down" for finding in verdict.findings)


def _wanted(verdict: Verdict) -> list[str]:
    since = timezone.now() - OLDEST
    incidents = verdict.incidents[:1] + verdict.incidents[1:][-LATEST_INCIDENTS:]
    keys = [each.id for each in incidents if each.began_at and each.began_at > since]
    return [*keys, Check.SLOWDOWN] if is_slowed_down(verdict) else keys


def _drop_old(job: Job, verdict: Verdict, checks: list[Check], wanted: list[str]) -> None:
    """A verdict holds a bounded number of incidents, so this bounds the checks and the attachments too."""
    if overtaken := [check.id for check in checks if check.due_at and check.key not in wanted]:
        Check.objects.filter(id__in=overtaken).update(due_at=None)
    current = {Check.SLOWDOWN, *(incident.id for incident in verdict.incidents)}
    if gone := [check.key for check in checks if check.key not in current][SPARE_CHECKS:]:
        job.gpu_checks.filter(key__in=gone).delete()
        job.attachments.filter(source=SOURCE, key__in=gone).delete()
