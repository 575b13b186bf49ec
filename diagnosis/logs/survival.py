"""Tells the errors that a program lived through from those that ended it."""

from bisect import bisect_left
from collections.abc import Sequence

from diagnosis.logs.lines import split_stamp
from diagnosis.logs.marks import Mark
from diagnosis.logs.sieve import Sieve

SAME_MOMENT = 0.1  # seconds. Buffered output is flushed after the traceback, but all at once
LONG_AFTER = 60.0
WELL_BEFORE = 10.0
STEPS_AT_THE_END = 6  # the other ranks may take a few steps before they notice
STEPS_BETWEEN = 3
LINES_BETWEEN = 6


def looks_handled(mark: Mark, marks: Sequence[Mark]) -> bool:
    """A quiet pod shows no steps after an error. But torch puts the rank before the traceback that nothing caught."""
    if not mark.raised or mark.role != "cause" or mark.phrase or mark.line.rank or mark.line.at is None:
        return False
    uncaught = (other.line.at or 0 for other in marks if other.raised and other.line.rank)
    return min(uncaught, default=0) > mark.line.at + WELL_BEFORE


class Activity:
    """The ordinary output of a log after its first mark. Lines are given by number."""

    def __init__(self, sieve: Sieve, lines: Sequence[str], marks: Sequence[Mark], quoted: set[int]) -> None:
        self._lines = lines
        self._ordinary: list[int] = []
        self._training: list[int] = []
        for index, training in sieve.ordinary(marks[0].line.number, len(lines)):
            if index + 1 not in quoted:
                self._ordinary.append(index + 1)
                if training and not self._same_moment(index + 1):
                    self._training.append(index + 1)

    def steps(self, start: int, end: int) -> int:
        return bisect_left(self._training, end) - bisect_left(self._training, start + 1)

    def unsurvived(self, marks: Sequence[Mark], end: int) -> list[Mark]:
        """Those of one round's marks that the program did not plainly live through."""
        kept: list[Mark] = []
        next_error = next_cause = 0
        for mark in reversed(marks):
            if mark.role in ("exit", "declare") or not self._survived(mark, next_error, next_cause, end):
                kept.append(mark)
            if not mark.passing and mark.weight != "vague" and mark.role in ("cause", "victim"):
                # The last error of each kind: what matters is how much was done before the end.
                next_error = next_error or mark.line.number
                next_cause = next_cause or (mark.line.number if mark.role == "cause" else 0)
        return kept[::-1]

    def _survived(self, mark: Mark, next_error: int, next_cause: int, end: int) -> bool:
        start = mark.line.number
        if mark.role == "waiting":
            return self._others(start, end) > 0
        if mark.passing or (mark.weight == "vague" and mark.category == "config_error"):
            return self.steps(start, end) > 0 or self._others(start, end) >= LINES_BETWEEN
        # torch puts the rank before a traceback only when nothing caught the exception.
        patience = 5 if mark.raised and mark.line.rank else 1
        if self.steps(start, end) >= STEPS_AT_THE_END * patience:
            return True
        if self.steps(start, next_error) >= STEPS_BETWEEN * patience:
            return True
        if patience > 1 or self._others(start, end) < LINES_BETWEEN or (next_error and not next_cause):
            return False
        last = self._at(self._ordinary[bisect_left(self._ordinary, end) - LINES_BETWEEN])
        if last is not None and mark.line.at is not None and last - mark.line.at > LONG_AFTER:
            return True
        could_be_handled = not mark.phrase or mark.weight != "sure"
        return could_be_handled and self._others(start, next_cause) >= 2 * LINES_BETWEEN

    def _others(self, start: int, end: int) -> int:
        return bisect_left(self._ordinary, end) - bisect_left(self._ordinary, start + 1)

    def _at(self, number: int) -> float | None:
        return split_stamp(self._lines[number - 1][:40])[0]

    def _same_moment(self, number: int) -> bool:
        at, before = self._at(number), self._at(self._training[-1]) if self._training else None
        return at is not None and before is not None and at - before < SAME_MOMENT
