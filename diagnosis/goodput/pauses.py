"""Which pauses between steps were stalls. The others, such as checkpoints and evaluations, belong to training."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from diagnosis.fleet.exposure import Interval
from diagnosis.goodput.attempts import Point, TrainingAttempt
from diagnosis.tolerances import SHORTEST_STALL

ROUTINE_AFTER = 3  # pauses of about one length
ALIKE = 1.25  # the ratio of two lengths that are about the same
RECENT_POINTS = 9


def stalls(attempts: Sequence[TrainingAttempt]) -> list[Interval]:
    """The long pauses that training recovered from by itself."""
    pauses = [
        Interval(before.at, before.at + length)
        for attempt in attempts
        for before, after in pairwise(attempt.points)
        if (length := _unexplained_pause(attempt, before, after))
    ]
    lengths = [pause.end - pause.start for pause in pauses]
    return [pause for pause, length in zip(pauses, lengths, strict=True) if not _is_routine(length, lengths)]


def _unexplained_pause(attempt: TrainingAttempt, before: Point, after: Point) -> float:
    # Between thinned points, many short pauses add up. So a single long pause must fill most of the interval.
    if after.pause < max(SHORTEST_STALL, (after.at - before.at) / 2):
        return 0
    saves = [each for each in attempt.segment.checkpoints if before.step <= each.step < after.step]
    times = [each.finished_at - each.began_at for each in saves if each.began_at and each.finished_at]
    if len(times) < len(saves):
        return 0  # the save may have taken all of it
    rest = after.pause - sum(times)
    return rest if rest >= SHORTEST_STALL else 0


def _is_routine(length: float, lengths: list[float]) -> bool:
    return sum(length / ALIKE <= other <= length * ALIKE for other in lengths) >= ROUTINE_AFTER


def is_overdue(attempt: TrainingAttempt, at: float) -> bool:
    """Whether its next step should have been logged long before then."""
    intervals = [after.at - before.at for before, after in pairwise(attempt.points[-RECENT_POINTS:])]
    return at - attempt.last.at >= SHORTEST_STALL + (median(intervals) if intervals else 0)
