"""Diagnoses stored jobs under another site file, and saves nothing."""

from collections.abc import Iterator

import msgspec
from django.conf import settings
from django.utils import timezone
from msgspec.structs import replace

from diagnosis import site
from diagnosis.diagnose import diagnose, last_evidence
from diagnosis.documents import read_document, write_document
from diagnosis.facts import Attachment
from diagnosis.logs.reader import summarize
from diagnosis.patience import Patience
from diagnosis.progress.series import KEY, SOURCE
from diagnosis.site import Site
from diagnosis.verdict import Verdict
from history import progress, reading, site_changes
from history.models import Job


def under(new: Site) -> Iterator[tuple[Verdict, Verdict]]:
    """The verdicts under the current and the new site file, for each job that the change may affect."""
    ids, size = list(Job.objects.diagnosed().order_by("-id").values_list("id", flat=True)), site_changes.JOBS_A_BATCH
    for start in range(0, len(ids), size):
        touched = site_changes.touched_between(site.current(), new, ids[start : start + size])
        for job in Job.objects.filter(id__in=touched).order_by("-id"):
            now = timezone.now().timestamp()
            before = _afresh(job, now)
            with site.using(new):
                after = _afresh(job, now)
            yield before, after


def _afresh(job: Job, now: float) -> Verdict:
    """Diagnoses with the logs and documents read again. An expired log keeps its stored summary."""
    facts = reading.job_facts(job)
    logs = job.logs.iterator(chunk_size=20)
    facts.logs = [log.fact if log.missing else replace(log.fact, summary=summarize(log.text)) for log in logs]
    facts.documents = [read_document(each.name, write_document(each), pod=each.pod) for each in facts.documents]
    others = [each for each in facts.attachments if (each.source, each.key) != (SOURCE, KEY)]
    facts.attachments = [*others, Attachment(SOURCE, KEY, msgspec.to_builtins(progress.read_again(job)))]
    patience = Patience(pending=settings.PENDING_AFTER, silence=settings.STALLED_AFTER)
    return diagnose(facts, last_evidence(facts) if job.imported else now, patience).verdict
