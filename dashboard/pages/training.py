"""A job's progress and goodput, for its page: the box, and what static/js/timeline/training.js draws."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from diagnosis.goodput import words
from diagnosis.goodput.figures import PARTS, PhaseKind
from diagnosis.goodput.restarts import last_step_before_nan
from diagnosis.progress.series import Checkpoint, Sample, Segment, Series
from diagnosis.times import duration, moment
from diagnosis.verdict import Finding, Progress, Timeline, Verdict


class ProgressSummary(NamedTuple):
    """How far a job has got."""

    step: str
    done: float | None  # the share of all steps, from 0 to 1
    left: str  # the time left, in words


class GoodputPart(NamedTuple):
    kind: PhaseKind
    title: str
    share: float
    offset: float  # where it begins in the bar: the sum of the shares before it


def progress_summary(progress: Progress | None, state: str, findings: list[Finding]) -> ProgressSummary | None:
    if progress is None:
        return None
    left = words.seconds_left(progress, state, findings)
    return ProgressSummary(words.step_of_total(progress), words.share_done(progress), duration(left) if left else "")


def ends_in_nan(series: Series) -> bool:
    return bool(series.segments) and last_step_before_nan(series.segments[-1]) is not None


def goodput_parts(hours: object) -> list[GoodputPart]:
    """The parts that have any time, in the order of the bar. `hours` has an attribute for each."""
    amounts = {part: getattr(hours, part) for part in PARTS if getattr(hours, part)}
    found, offset = [], 0.0
    for part, amount in amounts.items():
        found.append(GoodputPart(part, words.TITLES[part], amount / sum(amounts.values()), offset))
        offset += found[-1].share
    return found


def curves(series: Series, verdict: Verdict, timeline: Timeline) -> dict[str, Any] | None:
    """A column for each value, with times in milliseconds. A row of nulls breaks the curves at each restart."""
    rows = list(_rows(series))
    if not rows:
        return None
    samples = [sample for _, sample in rows]
    return {
        "at": [at for at, _ in rows],
        "step": [sample and sample.step for sample in samples],
        "loss": [sample and sample.loss for sample in samples],
        "seconds_per_step": [sample and sample.seconds_per_step for sample in samples],
        "not_finite": list(_not_finite(samples)),
        "checkpoints": [mark for segment in series.segments for mark in _checkpoints(segment)],
        "incidents": [incident.began_at for incident in verdict.incidents if incident.began_at],
        "phases": timeline.phases,
    }


def _rows(series: Series) -> Iterator[tuple[float, Sample | None]]:
    """Each sample with its time. The chart needs times in order, so one that goes back (clock skew) is moved up."""
    latest = 0.0
    for segment in series.segments:
        if latest:
            yield latest, None
        for sample in segment.samples:
            if sample.at is not None:
                latest = max(latest, round(sample.at * 1000))
                yield latest, sample


def _not_finite(samples: list[Sample | None]) -> Iterator[dict[str, Any]]:
    """Each stretch in which the loss was NaN or infinite. A sample that has no loss does not end one."""
    reported = [(row, each) for row, each in enumerate(samples) if each is None or each.is_nan or each.loss is not None]
    for is_nan, alike in groupby(reported, key=lambda pair: pair[1] is not None and pair[1].is_nan):
        (first_row, first), *others = alike
        last_row, last = others[-1] if others else (first_row, first)
        if is_nan and first and last:
            steps = f"steps {first.step:,} to {last.step:,}" if others else f"step {first.step:,}"
            yield {
                "kind": "diverged", "start": moment(first.at), "end": moment(last.at), "from": first_row,
                "to": last_row, "title": f"The loss was NaN or infinite at {steps}", "caption": "NaN or ∞",
            }  # fmt: skip


def _checkpoints(segment: Segment) -> Iterator[dict[str, Any]]:
    for each in segment.checkpoints:
        if at := each.finished_at or each.began_at:
            yield {"kind": "checkpoint", "at": moment(at), "text": _checkpoint_text(each)}


def _checkpoint_text(checkpoint: Checkpoint) -> str:
    text = f"Checkpoint at step {checkpoint.step:,}"
    if checkpoint.began_at and checkpoint.finished_at:
        return f"{text}, saved in {duration(max(checkpoint.finished_at - checkpoint.began_at, 0))}"
    return text if checkpoint.is_whole else f"{text}, not known to be whole"
