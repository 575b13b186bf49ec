"""A job's verdict and timeline, decoded once for each version and shared by all requests. Do not change them."""

from datetime import datetime
from functools import cached_property, lru_cache

from django.http import Http404

from diagnosis.progress.series import Series
from diagnosis.verdict import Incident, Timeline
from history.models import Job, SavedVerdict
from history.progress import series_of


class DecodedVerdict:
    def __init__(self, row: SavedVerdict) -> None:
        self._row = row
        self.verdict = row.verdict

    @cached_property
    def timeline(self) -> Timeline:
        return self._row.timeline

    @cached_property
    def series(self) -> Series:
        return series_of(Job(id=self._row.job_id))

    def incident(self, wanted: str | None) -> Incident | None:
        """The one asked for, or else the one that ended the job, or else the latest."""
        incidents = self.verdict.incidents
        likely = [each for each in incidents if each.id == wanted] or [each for each in incidents if each.ended_job]
        return next(reversed(likely or incidents), None)


def saved(job: Job) -> DecodedVerdict:
    return _load(job.id, job.version, job.updated_at)


@lru_cache(maxsize=16)
def _load(job_id: int, version: int, updated_at: datetime) -> DecodedVerdict:
    row = SavedVerdict.objects.filter(job_id=job_id).first()
    if row is None:
        raise Http404
    return DecodedVerdict(row)
