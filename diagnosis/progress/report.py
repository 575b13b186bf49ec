"""A job's current progress, from its series and from its own status."""

from contextlib import suppress
from math import isfinite
from statistics import median
from typing import Annotated, Any

import msgspec

from diagnosis.facts import ControllerFact, PodFact
from diagnosis.progress import checkpoints
from diagnosis.progress.series import Segment, Series
from diagnosis.times import moment, seconds
from diagnosis.tolerances import CLOCK_TOLERANCE
from diagnosis.verdict import Progress

RECENT_SAMPLES = 9


class _Metric(msgspec.Struct):
    name: str = ""
    value: Any = ""


class _TrainerStatus(msgspec.Struct, rename="camel"):
    """A TrainJob's `status.trainerStatus`. The names of its metrics are free; Transformers sends those read here."""

    progress_percentage: Annotated[int, msgspec.Meta(ge=0, le=100)] | None = None
    estimated_remaining_seconds: Annotated[int, msgspec.Meta(ge=0, le=2**31)] | None = None
    metrics: list[_Metric] = []
    last_updated_time: Any = None

    def metric(self, *names: str) -> float | None:
        for metric in (each for name in names for each in self.metrics if each.name == name):
            with suppress(ValueError, TypeError):
                return float(metric.value)
        return None

    def count(self, *names: str) -> int | None:
        value = self.metric(*names)
        return int(value) if value is not None and 0 <= value < 2**53 else None


def progress(series: Series, root: ControllerFact | PodFact) -> Progress | None:
    logged = _from_logs(series) if series.segments else None
    if isinstance(root, ControllerFact) and root.status.get("trainerStatus"):
        with suppress(msgspec.ValidationError):
            return _with_status(logged or Progress(), msgspec.convert(root.status["trainerStatus"], _TrainerStatus))
    return logged


def recent_pace(segment: Segment) -> float | None:
    paces = [sample.seconds_per_step for sample in segment.samples if sample.seconds_per_step]
    return float(f"{median(paces[-RECENT_SAMPLES:]):.5g}") if paces else None


def _from_logs(series: Series) -> Progress:
    latest = series.segments[-1]
    losses = [each.loss for each in latest.samples if each.has_loss]
    losses += [each.value for each in latest.cursor.losses.waiting] if latest.cursor else []
    is_exact = not latest.is_approximate
    return Progress(
        step=latest.last.step if is_exact else None,
        total_steps=series.total_steps if is_exact else None,
        loss=losses[-1] if losses else None,
        seconds_per_step=None if latest.counts_other_units else recent_pace(latest),
        at=moment(latest.last.at),
        checkpoint_step=checkpoints.latest_complete(series.segments) if is_exact else None,
        steps_redone=series.steps_redone,
    )


def _with_status(logged: Progress, status: _TrainerStatus) -> Progress:
    """Prefers the job's own status, unless that has stopped updating while the log goes on."""
    at = seconds(status.last_updated_time)
    if at and logged.at and logged.step is not None and logged.at.timestamp() > at + CLOCK_TOLERANCE:
        return logged
    step, loss = status.count("current_step", "global_step", "step"), status.metric("loss", "train_loss")
    return msgspec.structs.replace(
        logged,
        step=logged.step if step is None else step,
        total_steps=status.count("total_steps", "max_steps") or logged.total_steps,
        loss=logged.loss if loss is None else loss if isfinite(loss) else None,
        at=logged.at if step is None and logged.step is not None else moment(at),
        percent_done=status.progress_percentage,
        seconds_left=status.estimated_remaining_seconds,
    )
