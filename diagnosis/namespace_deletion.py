"""Recognises a job whose namespace was deleted.

Kubernetes deletes a namespace's pods first, and its other objects only when those are gone. Meanwhile the controller
counts the pods as failed, and may even fail the job. Nothing on the job or its pods says why they went.
"""

from itertools import pairwise

from msgspec.structs import replace

from diagnosis.context import JobContext
from diagnosis.facts import JobFacts
from diagnosis.incidents.describing import IncidentAnalysis
from diagnosis.pods import created_at, deleted_at, over_at, was_evicted
from diagnosis.rulebook import RuleSet
from diagnosis.times import earliest, latest
from diagnosis.tolerances import LONGEST_STOP, ONE_PASS

DELETION = RuleSet[[JobContext, IncidentAnalysis], float]("Was the last incident only the job's deletion?")


def backdated(context: JobContext, analyses: list[IncidentAnalysis]) -> JobFacts | None:
    """If the last incident was only the job's deletion, returns the facts with the deletion moved to its real start."""
    began = DELETION.first(context, analyses[-1]) if analyses else None
    if began is None:
        return None
    return replace(context.facts, root=replace(context.facts.root, deleting=began, deleting_seen=began))


@DELETION.rule("namespace-deleted")
def namespace_deleted(context: JobContext, last: IncidentAnalysis) -> float | None:
    """If all pods are deleted at once, none is replaced, and the job soon follows them, its deletion began then."""
    root, signal = context.facts.root, last.cause.signal
    job_went = earliest(root.deleting_seen, root.gone_seen)
    if signal.role != "deleted" or job_went is None or _expired(context, job_went):
        return None
    pods = [pod for pod in context.pods if (over_at(pod) or job_went) >= last.group.began]
    deletions = sorted(at for pod in pods if (at := deleted_at(pod)) and not was_evicted(pod))
    if not deletions or len(deletions) < len(pods):
        return None
    if len(pods) == 1 and context.has_failed and context.run:
        return None  # a workflow system removes a failed job by itself, and one pod always goes at once
    at_once = all(after - before < ONE_PASS for before, after in pairwise(deletions))
    replaced = any(created_at(pod) > deletions[0] for pod in pods)
    pods_went = latest(*deletions, *(pod.gone_seen for pod in pods)) or 0.0
    return deletions[0] - ONE_PASS if at_once and not replaced and job_went < pods_went + LONGEST_STOP else None


def _expired(context: JobContext, job_went: float) -> bool:
    """Whether the job was deleted by its own ttlSecondsAfterFinished."""
    spec = context.kind.root.spec
    policy = spec.get("runPolicy")
    ttl = (policy if isinstance(policy, dict) else spec).get("ttlSecondsAfterFinished")
    return isinstance(ttl, int) and context.failed_at is not None and context.failed_at + ttl <= job_went + ONE_PASS
