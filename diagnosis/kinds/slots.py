"""Replicas for pods that their controller does not number."""

import heapq
from collections.abc import Sequence
from itertools import accumulate
from math import inf

from diagnosis.facts import PodFact
from diagnosis.pods import created_at, over_at


def slots(pods: Sequence[PodFact], width: int) -> dict[str, str]:
    """Each pod's slot, by UID. Once there are `width` slots, a new pod takes the one that has been empty longest."""
    taken = {}
    emptied: list[tuple[float, int]] = []
    for pod in pods:
        reuse = len(emptied) >= max(width, 1) and emptied[0][0] < inf
        slot = heapq.heappop(emptied)[1] if reuse else len(emptied)
        heapq.heappush(emptied, (over_at(pod) or inf, slot))
        taken[pod.uid] = str(slot)
    return taken


def peak_concurrency(pods: Sequence[PodFact]) -> int:
    """The largest number of these pods that were alive at the same time."""
    starts = [(_start(pod), 1) for pod in pods]
    ends = [(max(at, _start(pod)), -1) for pod in pods if (at := over_at(pod))]
    return max(accumulate(step for _, step in sorted(starts + ends)), default=0)


def _start(pod: PodFact) -> float:
    """If a pod had ended before we first saw it, as in a snapshot, only its creation timestamp shows its start."""
    was_over = (over_at(pod) or inf) <= pod.seen
    return (pod.created if was_over else None) or created_at(pod)
