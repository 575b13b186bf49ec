"""How many GPUs a job held at each moment. A pod holds its GPUs from when it has a node until it ends."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate, pairwise
from math import inf
from typing import NamedTuple

from diagnosis.facts import CompactedRange
from diagnosis.fleet import compacted
from diagnosis.fleet.exposure import BRIDGED, Lanes, joined


class HeldInterval(NamedTuple):
    start: float
    end: float  # infinite while it lasts
    gpus: float  # on average


def held_intervals(lanes: Lanes, gpus: Mapping[str, int], ranges: list[CompactedRange]) -> Iterator[HeldInterval]:
    """`gpus` is by replica. The pods in a compacted range are not kept, so the range counts at the job's full size."""
    for replica, pieces in compacted.outside(lanes, ranges).items():
        with_a_node = (piece for piece in pieces if piece.kind != "pending")
        yield from (HeldInterval(piece.start, piece.end, gpus[replica]) for piece in with_a_node if gpus[replica])
    yield from (HeldInterval(each.start, each.end, sum(gpus.values())) for each in ranges)


class HeldGpus:
    def __init__(self, found: Iterable[HeldInterval]) -> None:
        changes: dict[float, float] = defaultdict(float)
        for start, end, gpus in found:
            changes[start] += gpus
            if end < inf:
                changes[end] -= gpus
        self._times = sorted(changes)
        self._levels = list(accumulate(changes[at] for at in self._times))  # from each time to the next
        self._steps = list(zip(self._levels, pairwise(self._times), strict=False))
        areas = (level * (end - start) for level, (start, end) in self._steps)
        self._totals = list(accumulate(areas, initial=0.0))  # up to each time

    @property
    def since(self) -> float | None:
        return self._times[0] if self._times else None

    def seconds(self, start: float, end: float) -> float:
        """GPU seconds between two times."""
        return self._total(end) - self._total(start)

    def _total(self, at: float) -> float:
        index = bisect_right(self._times, at) - 1
        return 0.0 if index < 0 else self._totals[index] + self._levels[index] * (at - self._times[index])

    def intervals(self) -> list[HeldInterval]:
        """The same GPU seconds in a few rows. What is held now gets an open-ended row, which needs no updates."""
        closed = joined((interval for level, interval in self._steps if level), BRIDGED)
        rows = [HeldInterval(start, end, self.seconds(start, end) / (end - start)) for start, end in closed]
        is_holding = bool(self._levels and self._levels[-1])
        return [*rows, HeldInterval(self._times[-1], inf, self._levels[-1])] if is_holding else rows
