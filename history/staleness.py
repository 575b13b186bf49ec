"""How to treat a job whose saved verdict was made by another release."""

from datetime import UTC, datetime, timedelta

from django.utils import timezone

from diagnosis import versions
from diagnosis.facts import JobFacts, NodeFact
from diagnosis.objects.merging import MAX_NODE_HISTORY
from history import dirty
from history.models import Job

ALL_TIME = datetime.max.replace(tzinfo=UTC)
# Evidence can come this late: a lost node is noticed, and a running log is sampled, minutes after the event.
LATE_EVIDENCE = timedelta(minutes=5)
_STAMP_ERROR = timedelta(seconds=2)  # Kubernetes stamps whole seconds


def made_by(job: Job) -> int:
    """The version of its verdict, which is 0 if release 0.1 has overwritten ours."""
    is_overwritten = job.stamped_version is not None and job.stamped_version < job.version
    return 0 if is_overwritten else job.made_by


def redone_before(job: Job, *, is_redo: bool) -> datetime | None:
    """The time before which the next verdict may differ only because of an upgrade. None if the saved one is ours.

    With no new fact and no deadline due, every difference comes from the upgrade. Otherwise the causes are mixed, and
    events since the saved verdict, or in the last few minutes, count as real changes.
    """
    if not _is_another_releases(job):
        return None
    now = timezone.now()
    is_due = job.due_at is not None and job.due_at <= now + dirty.LONGEST_REST  # or a worker has just claimed it
    if is_redo and job.facts_version == job.diagnosed_version and not is_due:
        return ALL_TIME
    if job.ended_at:
        return now - LATE_EVIDENCE
    return min(job.updated_at - _STAMP_ERROR, now - LATE_EVIDENCE)


def keeps_its_verdict(job: Job, facts: JobFacts) -> bool:
    """Whether the verdict rests on evidence that has expired, so that diagnosing again could only make it worse."""
    if job.version == 0 or not _is_another_releases(job):
        return False
    if not job.saved.uncorrected_data and job.saved.verdict.corrections:
        return False  # with no uncorrected copy, a correction could not be undone
    if job.imported:
        return any(log.expired for log in facts.logs)
    runs_again = any(pod.seen > job.updated_at.timestamp() for pod in facts.pods)
    has_expired = any(log.expired for log in facts.logs) or any(_is_cut_off(node, job) for node in facts.nodes)
    return job.ended_at is not None and has_expired and not runs_again


def _is_another_releases(job: Job) -> bool:
    return job.verdict_kept or made_by(job) != versions.of_verdicts()


def _is_cut_off(node: NodeFact, job: Job) -> bool:
    """Only a node's latest changes are stored, and those from the job's time may have been dropped."""
    oldest = [changes[0].seen for changes in (node.states, node.conditions) if len(changes) >= MAX_NODE_HISTORY]
    return any(seen > job.created_at.timestamp() for seen in oldest)
