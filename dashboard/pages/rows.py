"""A job as a row of the list."""

from typing import NamedTuple

from django.utils import timezone

from dashboard.pages.meter import Meter, meter
from dashboard.pages.training import ProgressSummary, progress_summary
from diagnosis.times import duration
from diagnosis.verdict import FINISHED, Finding
from history.digest import Digest
from history.models import Job

SLOTS = 20  # in the strip of a job's history


class ListRow(NamedTuple):
    job: Job
    digest: Digest
    meter: Meter
    finding: Finding | None  # the most severe one. A finished job shows only critical ones
    strip: list[str]  # for each slot of its life, the blame of an incident in it, or ""
    lasted: str
    reached: ProgressSummary | None


def row(job: Job) -> ListRow:
    digest = job.digest
    severities = ["critical"] if job.state in FINISHED else ["critical", "warning"]
    finding = next((each for severity in severities for each in digest.findings if each.severity == severity), None)
    end = job.ended_at or (job.active_at if job.imported else timezone.now())
    life = (end - job.created_at).total_seconds()
    strip = _strip(job, digest, life)
    lasted, reached = duration(life) if life > 0 else "", progress_summary(digest.progress, job.state, digest.findings)
    return ListRow(job, digest, meter(digest.retries, job.state), finding, strip, lasted, reached)


def _strip(job: Job, digest: Digest, life: float) -> list[str]:
    strip = [""] * SLOTS
    for tick in digest.incidents:
        through = (tick.at - job.created_at).total_seconds() / life if tick.at and life > 0 else 1
        strip[max(0, min(SLOTS - 1, int(through * SLOTS)))] = tick.blame
    return strip
