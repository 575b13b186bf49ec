"""Keeps the GPU time that was lost in a compacted range, whose spans are dropped from the timeline."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from diagnosis.facts import CompactedRange
from diagnosis.fleet.exposure import Lanes, Piece
from diagnosis.fleet.losses import Cause, Kind, Loss


def outside(lanes: Lanes, folds: list[CompactedRange]) -> Lanes:
    """Cuts the compacted ranges out of the lanes. A replica that outlasted the loop still has a span across one."""
    for fold in folds:
        lanes = {replica: [part for piece in own for part in _cut(piece, fold)] for replica, own in lanes.items()}
    return lanes


def _cut(piece: Piece, fold: CompactedRange) -> Iterator[Piece]:
    if piece.start < fold.start:
        yield piece._replace(end=min(piece.end, fold.start))
    if piece.end > fold.end:
        yield piece._replace(start=max(piece.start, fold.end))


def carried(known: Iterable[Loss], fold: CompactedRange) -> list[Loss]:
    """The losses that were counted inside a compacted range, spread evenly over it."""
    held: dict[tuple[Kind, Cause], float] = defaultdict(float)
    for loss in known:
        if (inside := min(loss.end, fold.end) - max(loss.start, fold.start)) > 0:
            held[loss.kind, loss.cause] += loss.gpus * (inside / (fold.end - fold.start))
    return [Loss(kind, cause, fold.start, fold.end, gpus) for (kind, cause), gpus in held.items()]
