"""Which nodes are likeliest to fail next. On a real fleet that is those which failed lately.

See docs/cluster/fleet.md.
"""

from collections.abc import Iterable, Sequence
from math import inf

from diagnosis.fleet.strikes import ONE_FAULT
from diagnosis.tolerances import FAULT_TO_FAILURE, POSTING_DELAY

HALF_LIFE = 3 * 24 * 3600  # chosen on the first half of the InfiniteHBD trace

Span = tuple[float, float]


def onsets(faults: Sequence[Span], strikes: Iterable[float]) -> list[float]:
    """When a node broke, oldest first. Overlapping faults count as one, and so do a fault and the strikes during it."""
    unexplained = [
        (at, at + ONE_FAULT)
        for at in strikes
        if not any(start - POSTING_DELAY <= at <= end + FAULT_TO_FAILURE for start, end in faults)
    ]
    found, until = [], -inf
    for start, end in sorted([*faults, *unexplained]):
        if start >= until:
            found.append(start)
        until = max(until, end)
    return found


def recent_faults(onsets: Iterable[float], now: float, half_life: float = HALF_LIFE) -> float:
    """A fault counts 1 as it begins, and half as much with each half-life."""
    return sum(0.5 ** (max(0, now - at) / half_life) for at in onsets)
