"""Divides a job's time into periods that were each used for one thing, with no gaps or overlaps."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import NamedTuple

from diagnosis.fleet.exposure import Interval, joined
from diagnosis.goodput import pauses, restarts
from diagnosis.goodput.attempts import TrainingAttempt
from diagnosis.goodput.figures import PhaseKind
from diagnosis.goodput.restarts import NOTHING_LOST, NextAttempt, Resume, Slice
from diagnosis.tolerances import CLOCK_TOLERANCE, LONGEST_STOP
from diagnosis.verdict import FINISHED, State


class Period(NamedTuple):
    kind: PhaseKind
    start: float
    end: float
    fault: int | None = None  # the index of the fault that it is charged to


@dataclass
class JobHistory:
    """Everything about a job that the accounting needs."""

    attempts: list[TrainingAttempt]  # never empty
    faults: list[float]  # when each incident began, in order
    state: State
    since: float  # when it first held anything
    until: float  # its end, or its latest evidence
    is_stalled: bool = False  # a finding says that it is stalled now
    diverged_after: int | None = None  # the steps after this one have a NaN loss, so they will be thrown away
    is_retry: bool = False  # a later attempt of a run, whose start-up counts as recovery
    unread: list[Interval] = field(default_factory=list)  # periods whose logs we lack, which may hold steps
    compacted: list[Interval] = field(default_factory=list)  # periods of which nothing is known
    next_attempt: NextAttempt | None = None

    @cached_property
    def interruptions(self) -> dict[int, list[int]]:
        """For each attempt, the faults between its last step and the next attempt. Under -1, those before any step."""
        found: dict[int, list[int]] = {index: [] for index in range(-1, len(self.attempts))}
        for fault, at in enumerate(self.faults):
            index = bisect_right(self.attempts, at, key=lambda attempt: attempt.first.at) - 1
            if index < 0 or not self._trained_through(index, at):
                found[index].append(fault)
        return found

    def _trained_through(self, index: int, fault_at: float) -> bool:
        """Whether training went on after the fault.

        A rank may log for a while after a peer dies, so an ended attempt needs longer.
        """
        attempt, is_last = self.attempts[index], index == len(self.attempts) - 1
        goes_on = is_last and (attempt.ended is None or self.state == "succeeded") and self.state != "failed"
        return attempt.last.at > fault_at + (CLOCK_TOLERANCE if goes_on else LONGEST_STOP)

    @property
    def is_cut_short(self) -> bool:
        """Whether the last attempt was interrupted, with no later attempt in this job making a step."""
        is_interrupted = bool(self.interruptions[len(self.attempts) - 1]) or self.state in ("failed", "suspended")
        return self.next_attempt is not None or (is_interrupted and self.state != "succeeded")

    def is_followed_by_other_work(self, index: int) -> bool:
        """Whether the attempt did all its steps, nothing failed, and the next did not resume it, as in a sweep."""
        before, *later = (attempt.segment for attempt in self.attempts[index : index + 2])
        return bool(later) and before.is_finished and not (self.interruptions[index] or later[0].resumed_from)

    @cached_property
    def resumes(self) -> list[Resume]:
        """Where training resumed after each attempt, plus one entry for the later jobs of its run."""
        inside = [
            NOTHING_LOST if self.is_followed_by_other_work(index) else restarts.resume_of(following)
            for index, following in enumerate(self.attempts[1:])
        ]
        if later := self.next_attempt:
            return [*inside, *(Resume(step, step) for step in (later.resumed_from, later.lowest_resume))]
        if not self.is_cut_short:
            return [*inside, NOTHING_LOST]
        if (saved := restarts.last_checkpoint([attempt.segment for attempt in self.attempts])) is not None:
            return [*inside, Resume(saved, saved)]
        return [*inside, Resume(restarts.resume_of(self.attempts[-1]).lowest, inf)]


def periods(job: JobHistory) -> list[Period]:
    stalls = pauses.stalls(job.attempts)
    found = list(_overlaid(_before_steps(job, -1, job.since), job.unread, "unknown"))
    divergence = [] if job.diverged_after is None else [Resume(job.diverged_after, job.diverged_after)]
    for index, slices in enumerate(restarts.slices(job.attempts, job.resumes + divergence)):
        found += _overlaid(_steps(job, index, slices), stalls, "stalled", keeps_fault=False)
        found += _overlaid(_after_steps(job, index, slices), job.unread, "unknown")
    return list(_overlaid(_in_sequence(found, job.since, job.until), job.compacted, "unknown"))


def _first_fault(job: JobHistory, attempt: int | None) -> int | None:
    return None if attempt is None else next(iter(job.interruptions.get(attempt, [])), None)


def _steps(job: JobHistory, index: int, slices: list[Slice]) -> Iterator[Period]:
    attempt = job.attempts[index]
    for each in slices:
        start, end = attempt.time_of(each.above), attempt.time_of(each.through)
        yield Period(each.kind, start, end, _first_fault(job, each.lost_after))


def _after_steps(job: JobHistory, index: int, slices: list[Slice]) -> Iterator[Period]:
    """From an attempt's last step to the next attempt's first, or to the end."""
    attempt, fault = job.attempts[index], _first_fault(job, index)
    if index == len(job.attempts) - 1 and not job.is_cut_short:
        yield from _after_the_last_step(job, attempt)
        return
    following = job.attempts[index + 1].first.at if index + 1 < len(job.attempts) else job.until
    if job.is_followed_by_other_work(index):
        yield Period("startup", attempt.last.at, following)
        return
    if fault is not None:
        stopped = job.faults[fault]
    else:  # it was suspended, or restarted itself within its container
        stopped = attempt.ended if attempt.ended and attempt.ended <= following else attempt.last.at
    kind = _last_moments(attempt, stopped, slices)
    yield Period(kind, attempt.last.at, stopped, None if kind == "productive" else fault)
    yield from _before_steps(job, index, stopped)


def _last_moments(attempt: TrainingAttempt, stopped: float, slices: list[Slice]) -> PhaseKind:
    """What the time between an attempt's last logged step and its fault went into."""
    next_step = next(each for each in slices if each.above <= attempt.last.step < each.through)
    if not pauses.is_overdue(attempt, stopped):
        return next_step.kind
    trained_unseen = next_step.kind == "productive"
    return "stalled" if _is_read_until(attempt, stopped) and not trained_unseen else "unknown"


def _is_read_until(attempt: TrainingAttempt, at: float) -> bool:
    return attempt.read_until >= at - CLOCK_TOLERANCE


def _after_the_last_step(job: JobHistory, attempt: TrainingAttempt) -> Iterator[Period]:
    """The time after the last step of a job that was not cut short. A step in progress is not counted yet."""
    start, end = attempt.last.at, job.until
    if job.state not in FINISHED:
        if job.is_stalled:
            yield Period("stalled", start, end)
    elif not pauses.is_overdue(attempt, end):
        yield Period("startup", start, end)
    elif job.state == "deleted" and _is_read_until(attempt, end):
        yield Period("stalled", start, end)
    else:  # it may have gone on to other work, such as an evaluation
        yield Period("unknown", start, end)


def _before_steps(job: JobHistory, index: int, start: float) -> Iterator[Period]:
    """From the end of an attempt, or with -1 from the job's start, until the next attempt begins to step."""
    following = job.attempts[index + 1] if index + 1 < len(job.attempts) else None
    end = known_until = following.first.at if following else job.until
    if following and following.segment.dropped_before:
        known_until = start
    elif following and not following.is_seen_from_start:
        known_until = max(following.started or start, start)
    kind: PhaseKind = "startup" if index < 0 and not job.is_retry else "recovery"
    charged = None
    for fault in job.interruptions[index]:
        if (at := max(job.faults[fault], start)) <= known_until:
            yield Period(kind, start, at, charged)
            kind, start, charged = "recovery", at, fault
    yield Period(kind, start, known_until, charged)
    yield Period("unknown", known_until, end, charged)


def _overlaid(
    found: Iterable[Period], intervals: list[Interval], kind: PhaseKind, *, keeps_fault: bool = True
) -> Iterator[Period]:
    """The periods, with the parts that lie in those intervals changed to `kind`."""
    intervals = joined(intervals, 0)
    for period in found:
        start = period.start
        for each in intervals:
            if each.end > start and each.start < period.end:
                inside = Interval(max(each.start, start), min(each.end, period.end))
                yield period._replace(start=start, end=inside.start)
                yield Period(kind, *inside, period.fault if keeps_fault else None)
                start = inside.end
        yield period._replace(start=start)


def _in_sequence(found: Iterable[Period], since: float, until: float) -> Iterator[Period]:
    """Makes each period begin where the previous one ended, even if two clocks disagree."""
    start = since
    for period in found:
        if (end := min(period.end, until)) > start:
            yield period._replace(start=start, end=end)
            start = end
