"""How often a job should checkpoint, by Young's formula with Daly's correction.

With a save that takes C, an interval T between saves and a mean time M between failures, a job spends C / T of its
time on saving and loses T / 2M to failures. The sum is least near T = sqrt(2CM) - C.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import sqrt
from statistics import median
from typing import NamedTuple

from diagnosis.goodput.attempts import TrainingAttempt

FEWEST_FAILURES = 3
FEWEST_SAVES = 3
# A rate from three failures can be off by half, and the optimum is flat, so only a clear case is reported.
LEAST_EXCESS = 2.0  # times the best interval
LEAST_GAIN = 0.02  # of the job's time


class Schedule(NamedTuple):
    """Times are seconds."""

    failures: int
    time_between_failures: float
    save_time: float
    interval: float

    @property
    def best_interval(self) -> float:
        """Never shorter than a save, below which the formula no longer holds."""
        return max(sqrt(2 * self.save_time * self.time_between_failures) - self.save_time, self.save_time)

    def waste(self, interval: float) -> float:
        return min(self.save_time / interval + interval / (2 * self.time_between_failures), 1)

    @property
    def gain(self) -> float:
        return self.waste(self.interval) - self.waste(self.best_interval)

    @property
    def is_too_rare(self) -> bool:
        return self.interval >= LEAST_EXCESS * self.best_interval and self.gain >= LEAST_GAIN


def schedule(attempts: Sequence[TrainingAttempt], faults: Sequence[float]) -> Schedule | None:
    """None without enough failures and timed saves."""
    failures = sum(_is_chance_failure(attempts, index, faults) for index in range(len(attempts) - 1))
    saves = [each for attempt in attempts for each in attempt.segment.checkpoints]
    save_times = [each.finished_at - each.began_at for each in saves if each.began_at and each.finished_at]
    intervals = [interval for attempt in attempts for interval in _intervals(attempt)]
    if failures < FEWEST_FAILURES or len(save_times) < FEWEST_SAVES or not intervals or median(save_times) <= 0:
        return None
    trained = sum(attempt.last.at - attempt.first.at for attempt in attempts)
    # The shortest interval, since thinning drops old checkpoints and we may miss one.
    return Schedule(failures, trained / failures, median(save_times), min(intervals))


def _is_chance_failure(attempts: Sequence[TrainingAttempt], index: int, faults: Sequence[float]) -> bool:
    """Whether an incident ended the attempt and the next got further.

    Checkpoints do not help with a bug at one step.
    """
    attempt, later = attempts[index], attempts[index + 1 :]
    had_incident = any(attempt.first.at <= at < later[0].first.at for at in faults)
    return had_incident and later[0].last.step > attempt.last.step


def _intervals(attempt: TrainingAttempt) -> Iterator[float]:
    """The times between the attempt's saves, and from its start to the first."""
    steps = [attempt.first.step] if attempt.is_seen_from_start else []
    steps += [each.step for each in attempt.segment.checkpoints]
    times = (attempt.time_of(after) - attempt.time_of(before) for before, after in pairwise(steps))
    return (time for time in times if time > 0)
