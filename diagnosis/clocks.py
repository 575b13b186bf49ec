"""Puts the times of different machines on one clock."""

from collections import defaultdict
from collections.abc import Iterable

from diagnosis.facts import PodFact
from diagnosis.tolerances import LARGEST_SKEW, LONGEST_LAG, SEEN_LIVE, SHORTEST_LAG, STAMP


def when(stamp: float | None, seen: float) -> float:
    """The best time for a change: when we received it if we saw it live, and otherwise its timestamp.

    Our receipt time is finer than Kubernetes' whole seconds, and comes from one clock.
    """
    return seen if stamp is None or abs(seen - stamp) <= SEEN_LIVE else stamp


def skews(pods: Iterable[PodFact]) -> dict[str, float]:
    """How far ahead each node's clock is, for the nodes whose timestamps clearly disagree with our receipt times."""
    sightings: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for pod in pods:
        # If a pod's creation reached us at once, we were watching and our own clock is right.
        if pod.created is not None and 0 <= pod.seen - pod.created <= LONGEST_LAG:
            for run in pod.runs:
                pairs = ((run.started, run.seen), (run.finished, run.finished_seen))
                sightings[pod.node] += [(seen - stamp, seen) for stamp, seen in pairs if stamp and seen]
    lags = {node: min(own)[0] for node, own in sightings.items() if own}
    we_kept_up = any(lag <= LONGEST_LAG for lag in lags.values())
    return {
        node: STAMP - lag
        for node, lag in lags.items()
        if abs(lag) <= LARGEST_SKEW
        and (lag < SHORTEST_LAG or (lag > LONGEST_LAG and (we_kept_up or _is_steady(sightings[node], lag))))
    }


def _is_steady(sightings: list[tuple[float, float]], lag: float) -> bool:
    """Whether the lag recurs over time, as with a slow clock. A watch that fell behind catches up all at once."""
    receipts = [seen for own, seen in sightings if own <= lag + LONGEST_LAG]
    return max(receipts) - min(receipts) > STAMP
