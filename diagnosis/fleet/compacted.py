"""Keeps the GPU time that was lost in a compacted range, whose spans are dropped from the timeline."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from diagnosis.facts import CompactedRange
from diagnosis.fleet.exposure import Lanes, PodInterval
from diagnosis.fleet.losses import Cause, Kind, Loss


def outside(lanes: Lanes, ranges: list[CompactedRange]) -> Lanes:
    """Cuts the compacted ranges out of the lanes. A replica that outlasted the loop still has a span across one."""
    for compacted in ranges:
        lanes = {replica: [part for piece in own for part in _cut(piece, compacted)] for replica, own in lanes.items()}
    return lanes


def _cut(piece: PodInterval, compacted: CompactedRange) -> Iterator[PodInterval]:
    if piece.start < compacted.start:
        yield piece._replace(end=min(piece.end, compacted.start))
    if piece.end > compacted.end:
        yield piece._replace(start=max(piece.start, compacted.end))


def carried(known: Iterable[Loss], compacted: CompactedRange) -> list[Loss]:
    """The losses that were counted inside a compacted range, spread evenly over it."""
    held: dict[tuple[Kind, Cause], float] = defaultdict(float)
    for loss in known:
        if (inside := min(loss.end, compacted.end) - max(loss.start, compacted.start)) > 0:
            held[loss.kind, loss.cause] += loss.gpus * (inside / (compacted.end - compacted.start))
    return [Loss(kind, cause, compacted.start, compacted.end, gpus) for (kind, cause), gpus in held.items()]
