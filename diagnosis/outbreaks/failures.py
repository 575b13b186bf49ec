"""An incident, reduced to what is needed to compare it with other jobs' incidents."""

from collections.abc import Iterator

from msgspec import Struct

from diagnosis.categories import CATEGORIES, Category
from diagnosis.detectors.shared_errors import SharedError
from diagnosis.outbreaks.causes import Cause, JobOwner, causes_of
from diagnosis.verdict import Verdict

_LONGEST_MESSAGE = 300


class Failure(Struct, frozen=True, kw_only=True):
    """It is stored as it is defined here: add fields with defaults."""

    job: str  # its UID
    incident: str
    at: float
    category: Category
    message: str
    fingerprint: str
    node: str
    causes: tuple[Cause, ...]

    @property
    def key(self) -> str:
        return self.causes[0].key

    @property
    def id(self) -> tuple[str, str]:
        return self.job, self.incident

    def as_evidence(self) -> SharedError | None:
        """The evidence to attach to its job if it is in an outbreak. Only a verdict that blames the job needs it."""
        return SharedError(self.fingerprint, self.at) if CATEGORIES[self.category].blame == "job" else None


def failures_of(verdict: Verdict, *, owner: str = "") -> Iterator[Failure]:
    """The job's failures that could be part of an outbreak. They do not depend on whether they are in one."""
    origin = JobOwner(verdict.uid, verdict.namespace, owner)
    if verdict.run and verdict.run.key:
        origin = origin._replace(job=f"{verdict.namespace}/{verdict.run.key}")
    for incident in verdict.incidents:
        first = incident.first_failure
        if first.at and (causes := causes_of(first, origin)):
            yield Failure(
                job=verdict.uid,
                incident=incident.id,
                at=first.at.timestamp(),
                category=first.category,
                message=first.message[:_LONGEST_MESSAGE],
                fingerprint=first.fingerprint,
                node=first.node or "",
                causes=tuple(causes),
            )
