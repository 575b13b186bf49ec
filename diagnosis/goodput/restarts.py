"""Which steps survived. A step is kept unless a later start of training began below it."""

from collections.abc import Iterator, Sequence
from math import inf
from typing import Literal, NamedTuple

from msgspec import Struct

from diagnosis.goodput.attempts import TrainingAttempt, opening_pace
from diagnosis.progress.series import Segment

SOURCE, KEY = "goodput", "next-attempt"  # of the attachment that holds a NextAttempt


class NextAttempt(Struct, frozen=True):
    """How the job's run continued in later jobs. The server attaches it, since a diagnosis sees only its own job."""

    resumed_from: int  # in the next job that trained
    lowest_resume: int  # in any later job
    caught_up_at: float | None  # when training was back at this job's last step
    recovery_gpu_hours: float  # held by the next job before its first step


class Resume(NamedTuple):
    """The step from which training resumed after an attempt. It is a range if the log does not say."""

    lowest: float
    highest: float


NOTHING_LOST = Resume(inf, inf)


class Slice(NamedTuple):
    """Some of an attempt's steps, and what became of them."""

    kind: Literal["productive", "redone", "unknown"]
    above: float
    through: float
    lost_after: int | None = None  # the index of the attempt whose end lost them


def resume_of(attempt: TrainingAttempt) -> Resume:
    """Where the attempt resumed. If its log does not say, the time before its first step bounds the answer."""
    if (step := attempt.segment.resumed_from) is not None:
        return Resume(step, step)
    pace = opening_pace(attempt.segment)
    most_steps = max(attempt.first.at - attempt.started, 0) / pace if attempt.started and pace else inf
    return Resume(attempt.first.step - most_steps, attempt.first.step)


def last_checkpoint(segments: Sequence[Segment]) -> int | None:
    """The step that the last segment could resume from. None if the job logs no saves, since it may still make them."""
    if saved := [each.step for each in segments[-1].checkpoints if each.is_whole]:
        return max(saved)
    logs_its_saves = any(segment.checkpoints for segment in segments)
    return segments[-1].resumed_from if logs_its_saves else None


def last_step_before_nan(segment: Segment) -> int | None:
    """The last step with a finite loss. None unless the loss then became NaN or infinite, and stayed so."""
    reported = [sample for sample in segment.samples if sample.is_nan or sample.loss is not None]
    if not reported or not reported[-1].is_nan:
        return None
    return next((sample.step for sample in reversed(reported) if not sample.is_nan), segment.resumed_from or 0)


def slices(attempts: Sequence[TrainingAttempt], resumes: Sequence[Resume]) -> list[list[Slice]]:
    """Each attempt's steps by fate, lowest first. `resumes[i]` followed attempt i, and any more came in later jobs."""
    abandoned = {index for index in range(len(attempts)) if _is_abandoned(attempts, index, resumes[index])}
    # The resume that began an abandoned attempt loses none of the earlier attempts' steps.
    counted = [(index, resume) for index, resume in enumerate(resumes) if index + 1 not in abandoned]
    return [
        [Slice("redone", -inf, inf, index)]
        if index in abandoned
        else sorted(_slices([each for each in counted if each[0] >= index]), key=lambda each: each.above)
        for index in range(len(attempts))
    ]


def _is_abandoned(attempts: Sequence[TrainingAttempt], index: int, resume: Resume) -> bool:
    """Whether the attempt started over by mistake, and training then resumed from an earlier attempt's checkpoint."""
    is_beyond_it = attempts[index].last.step < resume.lowest < inf
    return is_beyond_it and any(each.first.step < resume.lowest <= each.last.step for each in attempts[:index])


def _slices(later: Sequence[tuple[int, Resume]]) -> Iterator[Slice]:
    lost_above = inf
    for index, resume in later:
        if resume.highest < lost_above:
            yield Slice("redone", resume.highest, lost_above, index)
            lost_above = resume.highest
    kept_through = min((resume.lowest for _, resume in later), default=inf)
    if kept_through < lost_above:
        yield Slice("unknown", kept_through, lost_above)
    if kept_through > -inf:
        yield Slice("productive", -inf, kept_through)
