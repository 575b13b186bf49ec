"""Detects steps that now take much longer than they did, and have done for a while."""

from itertools import pairwise
from statistics import median
from typing import NamedTuple

from diagnosis.progress.series import Sample, Segment, Series
from diagnosis.tolerances import SLOW_AT_LEAST, SLOW_AT_MOST

SLOWER = 1.5  # times as long
SAME = 1.25  # an interval up to this many times as fast as the latest still counts as slow
FEWEST_INTERVALS, FEWEST_STEPS, FEWEST_FLUSHES = 5, 20, 8  # needed both before and after the change
COMPARED = 30  # earlier intervals to compare with. A slow drift, as when sequences grow, hardly shows over so few
STEADY = 0.85  # this share of the later intervals must be slow. Frequent evaluations slow only some
SHARE = 0.25  # it must last this share of the time that the job ran well, since a long job may have a slow patch


class _Interval(NamedTuple):
    segment: Segment
    start: Sample
    end: Sample
    pace: float

    @property
    def steps(self) -> int:
        return self.end.step - self.start.step


class Slowdown(NamedTuple):
    segment: Segment
    since: Sample  # the last step before the slow ones
    before: float  # seconds per step
    after: float
    earlier_segment: Segment | None  # the last fast one, if the slowdown began with a restart


def find(series: Series) -> Slowdown | None:
    intervals = _comparable(series)
    if len(intervals) < 2 * FEWEST_INTERVALS or intervals[-1].segment is not series.segments[-1]:
        return None
    latest = median(each.pace for each in intervals[-FEWEST_INTERVALS:])
    start = _start_of_the_slow(intervals, latest / SAME)
    quick, slow = intervals[:start], intervals[start:]
    if not (_is_enough(quick) and _is_enough(slow)):
        return None
    before, after = _usual(quick[-COMPARED:]), _usual(slow)
    has_lasted = _seconds(slow) >= min(max(SLOW_AT_LEAST, SHARE * _seconds(quick)), SLOW_AT_MOST)
    # A pace that it has often had is normal, as when a job alternates between two kinds of work.
    is_familiar = _seconds([each for each in quick[COMPARED // 3 :] if each.pace > after / SAME]) > _seconds(quick) / 3
    is_steady = sum(each.pace >= SAME * before for each in slow) >= STEADY * len(slow)
    if min(after, latest) < SLOWER * before or not (has_lasted and is_steady) or is_familiar:
        return None
    # The first slow intervals were mistaken for pauses when they were read, so move the start back over them.
    while (
        len(quick) > FEWEST_INTERVALS
        and len(intervals) - len(quick) < len(slow) + 2
        and _took(quick[-1]) > after / SAME
    ):
        quick.pop()
    first = intervals[len(quick)]
    restarted = first.segment is not quick[-1].segment
    return Slowdown(first.segment, first.start, before, after, quick[-1].segment if restarted else None)


def _is_enough(intervals: list[_Interval]) -> bool:
    """Whether these are enough to judge a pace. A buffer hides pauses among its steps, so many flushes are needed."""
    if len(intervals) < FEWEST_INTERVALS:
        return False
    fewest = max(FEWEST_STEPS, FEWEST_FLUSHES * intervals[-1].segment.steps_a_flush)
    return sum(each.steps for each in intervals) >= fewest


def _comparable(series: Series) -> list[_Interval]:
    """The intervals since the work in a step last changed, as far as the log shows that."""
    intervals: list[_Interval] = []
    for before, segment in pairwise([None, *series.segments]):
        assert segment
        if segment.resized_at_step or (before and (before.is_finished or before.total_steps != segment.total_steps)):
            intervals.clear()
        intervals += [
            _Interval(segment, start, end, end.seconds_per_step)
            for start, end in pairwise(segment.samples)
            if end.seconds_per_step and start.step >= (segment.resized_at_step or 0)
        ]
    return intervals


def _start_of_the_slow(intervals: list[_Interval], slow: float) -> int:
    """The index at which the slow intervals begin: going backwards, just after three fast ones in a row."""
    start, quick = len(intervals), 0
    for place in range(len(intervals) - 1, -1, -1):
        start, quick = (place, 0) if intervals[place].pace >= slow else (start, quick + 1)
        if quick == 3:
            break
    return start


def _usual(intervals: list[_Interval]) -> float:
    """The pace of the median step."""
    left = sum(each.steps for each in intervals) / 2
    for each in sorted(intervals, key=lambda each: each.pace):
        left -= each.steps
        if left <= 0:
            break
    return each.pace


def _seconds(intervals: list[_Interval]) -> float:
    return sum(each.steps * each.pace for each in intervals)


def _took(interval: _Interval) -> float:
    """Seconds per step, including any pause."""
    return ((interval.end.at or 0) - (interval.start.at or 0)) / max(interval.steps, 1)
