"""The end of a job that has no controller to declare one."""

from diagnosis.facts import PodFact
from diagnosis.kinds.base import Ending, Kind
from diagnosis.pods import deleted_at, disruption, over_at


def ending_of(kind: Kind, size: int = 0) -> Ending | None:
    """The job ends when all its pods have ended. It succeeds only if at least `size` of them did."""
    replica_of = kind.replicas()
    current = list({replica_of[pod.uid]: pod for pod in kind.pods}.values())
    ends = [at for at in map(over_at, current) if at is not None]
    if not current or len(ends) < len(current):
        return None
    unfinished = [pod for pod in current if pod.phase != "Succeeded" or deleted_at(pod)]
    if not unfinished:
        return Ending("succeeded", max(ends)) if len(current) >= size else None
    if any(map(_has_failed, unfinished)):
        return Ending("failed", max(ends), message="Its pods have ended, and not all of them succeeded")
    return Ending("deleted", min(over_at(pod) or 0.0 for pod in unfinished))


def _has_failed(pod: PodFact) -> bool:
    by_kueue = pod.first("TerminationTarget")
    evicted = disruption(pod) is not None or (by_kueue is not None and "Evicted" in by_kueue.reason)
    return evicted or (pod.phase == "Failed" and deleted_at(pod) is None)
