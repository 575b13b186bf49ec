"""Puts the times of different machines on one clock."""

from collections.abc import Iterable

from diagnosis.facts import PodFact

# A change that reached us within this long of its own stamp was seen live.
PROMPT = 12.0
# A kubelet reports a start or an exit this long after its stamp, which is cut to whole seconds.
_USUAL_LAG = (-0.2, 3.2)
_TYPICAL_LAG = 1.0
_MAX_SKEW = 120.0


def when(stamp: float | None, seen: float) -> float:
    """Receipt is finer than Kubernetes' whole seconds and on one clock, but only if we were watching."""
    return seen if stamp is None or abs(seen - stamp) <= PROMPT else stamp


def skews(pods: Iterable[PodFact]) -> dict[str, float]:
    """How far each node's clock is ahead, where its stamps and our receipts plainly disagree."""
    lags: dict[str, float] = {}
    for pod in pods:
        # Only a pod whose creation reached us at once shows that we were watching, and that our own clock is sound.
        if pod.created is None or not 0 <= pod.seen - pod.created <= _USUAL_LAG[1]:
            continue
        for run in pod.runs:
            for stamp, seen in ((run.started, run.seen), (run.finished, run.finished_seen)):
                if stamp is not None and seen is not None:
                    lags[pod.node] = min(seen - stamp, lags.get(pod.node, seen - stamp))
    # If every node looks slow, it was our watch that was.
    we_kept_up = any(lag <= _USUAL_LAG[1] for lag in lags.values())
    return {
        node: _TYPICAL_LAG - lag
        for node, lag in lags.items()
        if abs(lag) <= _MAX_SKEW and (lag < _USUAL_LAG[0] or (lag > _USUAL_LAG[1] and we_kept_up))
    }
