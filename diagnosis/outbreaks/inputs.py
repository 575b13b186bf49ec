"""Outbreaks among the jobs of one input, such as a dump of a whole cluster."""

from collections.abc import Sequence
from math import inf

import msgspec

from diagnosis.detectors.shared_errors import SOURCE
from diagnosis.diagnose import diagnose, last_evidence
from diagnosis.facts import Attachment, JobFacts
from diagnosis.outbreaks import grouping
from diagnosis.outbreaks.causes import JobOwner
from diagnosis.outbreaks.failures import Failure, failures_of
from diagnosis.owners import owner_of
from diagnosis.verdict import Verdict


def outbreaks_among(
    jobs: Sequence[JobFacts], verdicts: Sequence[Verdict], owner_keys: Sequence[str]
) -> list[list[Failure]]:
    owners = [owner_of(job, owner_keys) for job in jobs]
    failures = [each for one, owner in zip(verdicts, owners, strict=True) for each in failures_of(one, owner=owner)]
    since = min((job.root.created or inf for job in jobs), default=inf)
    return grouping.outbreaks(failures, watched_since=since, people=_people(jobs, owner_keys))


def _people(jobs: Sequence[JobFacts], owner_keys: Sequence[str]) -> int:
    return len({JobOwner("", job.root.namespace, owner_of(job, owner_keys)).person for job in jobs})


def attach_shared_errors(jobs: Sequence[JobFacts], owner_keys: Sequence[str]) -> None:
    """Gives each job the evidence that a server would, had it watched them all."""
    if _people(jobs, owner_keys) < grouping.FEWEST:
        return  # an outbreak needs unrelated teams, so do not diagnose each job twice for nothing
    by_uid = {job.root.uid: job for job in jobs}
    verdicts = [diagnose(job, last_evidence(job)).verdict for job in jobs]
    for outbreak in outbreaks_among(jobs, verdicts, owner_keys):
        for failure in outbreak:
            if shared := failure.as_evidence():
                job = by_uid[failure.job]
                others = [each for each in job.attachments if (each.source, each.key) != (SOURCE, failure.incident)]
                job.attachments = [*others, Attachment(SOURCE, failure.incident, msgspec.to_builtins(shared))]
