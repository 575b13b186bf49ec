"""What the watch missed of one job, so that its page does not say that nothing happened then."""

from typing import NamedTuple

from history import reading
from history.models import Gap, Job


class Unwatched(NamedTuple):
    gaps: list[Gap]  # those in the job's life that the API server could not replay, oldest first
    vanished: bool  # the job itself was found to be gone, and nothing says how it ended


def unwatched(job: Job) -> Unwatched:
    return Unwatched([gap for gap in reading.gaps(job) if gap.lost], job.state == "deleted" and _vanished(job))


def _vanished(job: Job) -> bool:
    row = job.facts.filter(uid=job.uid).first()
    return row is not None and row.fact.vanished and row.fact.deleting_seen is None
