"""Replicas for pods that their controller does not number."""

import heapq
from collections.abc import Sequence
from math import inf

from diagnosis import pods as about
from diagnosis.facts import PodFact


def slots(pods: Sequence[PodFact], width: int) -> dict[str, str]:
    """By UID. Once there are `width` slots, a new pod takes the one that has been empty longest."""
    taken = {}
    emptied: list[tuple[float, int]] = []
    for pod in pods:
        reuse = len(emptied) >= max(width, 1) and emptied[0][0] < inf
        slot = heapq.heappop(emptied)[1] if reuse else len(emptied)
        heapq.heappush(emptied, (about.over_at(pod) or inf, slot))
        taken[pod.uid] = str(slot)
    return taken
