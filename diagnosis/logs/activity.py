"""The ordinary output of a log after its first error, which shows whether the program went on."""

from bisect import bisect_left
from collections.abc import Sequence

from diagnosis.logs.lines import split_stamp
from diagnosis.logs.matches import Match
from diagnosis.logs.prefilter import Prefilter
from diagnosis.tolerances import ONE_FLUSH

LAST_LINES = 100  # lines read before the first error, or the end of a log with none, to find a trailing error


class Activity:
    """Counts ordinary output between two line numbers. Both ends are excluded."""

    def __init__(self, prefilter: Prefilter, lines: Sequence[str], matches: Sequence[Match], taken: set[int]) -> None:
        self.end = len(lines) + 1
        self._lines = lines
        self._ordinary: list[int] = []
        self._training: list[int] = []
        start = next((match.line.number for match in matches if match.role != "layout"), len(lines))
        for index, is_training in prefilter.ordinary(max(start - LAST_LINES, 0), len(lines)):
            if index + 1 in taken:
                continue
            self._ordinary.append(index + 1)
            if is_training and not self._came_with_the_last_step(index + 1):
                self._training.append(index + 1)

    def steps(self, start: int, end: int) -> int:
        """How many lines report training."""
        return bisect_left(self._training, end) - bisect_left(self._training, start + 1)

    def lines(self, start: int, end: int) -> int:
        """How many lines are ordinary output, as opposed to errors and noise."""
        return bisect_left(self._ordinary, end) - bisect_left(self._ordinary, start + 1)

    def time_before(self, end: int, lines: int) -> float | None:
        """The time of the ordinary line that is `lines` back from `end`."""
        return self._time(self._ordinary[bisect_left(self._ordinary, end) - lines])

    def _time(self, number: int) -> float | None:
        return split_stamp(self._lines[number - 1][:40])[0]

    def _came_with_the_last_step(self, number: int) -> bool:
        if not self._training:
            return False
        at, before = self._time(number), self._time(self._training[-1])
        return at is not None and before is not None and at - before < ONE_FLUSH
