"""What each incident cost: the steps that were lost, the time until training had caught up, and the GPU hours."""

from collections.abc import Iterable, Sequence

from diagnosis.goodput import restarts
from diagnosis.goodput.attempts import TrainingAttempt
from diagnosis.goodput.figures import Cost
from diagnosis.goodput.held import HeldGpus
from diagnosis.goodput.phases import JobHistory, Period
from diagnosis.goodput.restarts import NextAttempt
from diagnosis.progress.series import Segment, steps_lost
from diagnosis.tolerances import CLOCK_TOLERANCE

HOUR = 3600


def costs(job: JobHistory, periods: list[Period], gpus: HeldGpus | None) -> list[Cost]:
    """One cost for each fault. If several came between two attempts, the first is charged with the lost steps."""
    found = [Cost(steps_lost=0) for _ in job.faults]  # the cost of a fault that the job trained through
    for index, faults in job.interruptions.items():
        for fault in faults:
            own = [period for period in periods if period.fault == fault]
            is_known = all(period.kind != "unknown" for period in own if period.end > period.start)
            if index >= 0 and fault == faults[0]:
                cost = _of_lost_steps(job, index, job.faults[fault])
            else:
                cost = Cost(steps_lost=0 if is_known else None)
            if gpus and is_known and cost.steps_lost is not None:
                hours = sum(gpus.seconds(period.start, period.end) for period in own) / HOUR
                if job.next_attempt and fault == len(job.faults) - 1:
                    hours += job.next_attempt.recovery_gpu_hours
                cost.gpu_hours = round(hours, 6)
            found[fault] = cost
    return found


def _of_lost_steps(job: JobHistory, index: int, fault_at: float) -> Cost:
    attempt, later = job.attempts[index], job.attempts[index + 1 :]
    if not later and not job.is_cut_short:  # it came after the last step of a job that succeeded
        return Cost(steps_lost=0)
    cost = of_steps([each.segment for each in job.attempts], index, job.next_attempt)
    cost.exact = attempt.read_until >= fault_at - CLOCK_TOLERANCE
    if cost.basis == "resume":
        at = caught_up_at(later, attempt.last.step) if later else job.next_attempt and job.next_attempt.caught_up_at
        cost.seconds_to_catch_up = round(max(at - fault_at, 0), 3) if at else None
    return cost


def of_steps(segments: Sequence[Segment], index: int, next_attempt: NextAttempt | None = None) -> Cost:
    """The steps lost when that segment ended. This part of a cost needs no times."""
    segment = segments[index]
    cost = Cost(last_step=segment.last.step)
    if index + 1 < len(segments):
        following = segments[index + 1]
        if not following.dropped_before and (lost := steps_lost(segment, following)) is not None:
            cost.steps_lost, cost.basis = lost, "resume"
    elif next_attempt:
        cost.steps_lost, cost.basis = max(segment.last.step - next_attempt.resumed_from, 0), "resume"
    elif (saved := restarts.last_checkpoint(segments)) is not None:
        cost.steps_lost, cost.basis = max(segment.last.step - saved, 0), "checkpoint"
    return cost


def caught_up_at(later: Iterable[TrainingAttempt], step: int) -> float | None:
    """When one of these attempts first reached that step. None if none has, or if we did not see it."""
    for attempt in later:
        if attempt.segment.dropped_before:
            return None
        if attempt.last.step >= step:
            is_seen = attempt.is_seen_from_start or attempt.first.step <= step
            return attempt.time_of(step) if is_seen else None
    return None
