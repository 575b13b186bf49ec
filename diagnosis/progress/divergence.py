"""Detects a loss that has become NaN or infinite, or has blown up, and has stayed that way."""

from statistics import median
from typing import NamedTuple

from diagnosis.progress import checkpoints
from diagnosis.progress.series import Sample, Segment, Series

NAN_REPORTS = 3  # in a row, since training survives one bad batch
NAN_STEPS = 10  # it also survives an overflow in half precision, while the loss scale comes down
WINDOW = 9  # samples, whose median is the level of a noisy loss
HIGH_SAMPLES, HIGH_STEPS = 10, 20  # how long a high loss must last
TIMES, PLUS = 2.0, 1.0  # a high loss is both this many times its best level and this much above it
# A loss is recovering if the last third of a high period is below this share of the higher other third.
RECOVERING = 0.85
STILL_FALLING = 0.95  # and also below this share of the middle third


class Divergence(NamedTuple):
    segment: Segment
    first: Sample  # the first bad one
    best_loss: float | None  # the level before a blow-up; None for NaN
    checkpoint_step: int | None  # the last one saved while the loss was healthy


def find(series: Series, *, may_recover: bool = True) -> Divergence | None:
    """Looks only at the latest start of training, since a restart from a healthy checkpoint is the cure."""
    if not series.segments:
        return None
    segment = series.segments[-1]
    if segment.cursor and segment.cursor.losses.nans >= NAN_REPORTS:
        nan = _nan(series.segments)
        steps = max(segment.cursor.losses.nans, segment.last.step - nan.first.step + 1)
        return None if may_recover and nan.segment is segment and steps < NAN_STEPS else nan
    losses = [(each, each.loss) for each in segment.samples if each.loss is not None]
    if found := _blow_up([loss for _, loss in losses]):
        (sound, _), (first, _) = losses[found[0] - 1 : found[0] + 1]
        if segment.last.step - first.step >= HIGH_STEPS:
            return Divergence(segment, first, found[1], checkpoints.latest_complete(series.segments, sound.step))
    return None


def _nan(segments: list[Segment]) -> Divergence:
    """Finds where the NaN began. That may be before a restart, since a checkpoint can hold the NaN."""
    where, first = segments[-1], segments[-1].last
    for place in range(len(segments), 0, -1):
        for sample in reversed(segments[place - 1].samples):
            if sample.loss is not None:
                return Divergence(where, first, None, checkpoints.latest_complete(segments[:place], sample.step))
            if sample.is_nan:
                where, first = segments[place - 1], sample
        if not segments[place - 1].resumed_from:
            break
    return Divergence(where, first, None, None)


def _blow_up(losses: list[float]) -> tuple[int, float] | None:
    """The index of the first high loss, and the best level before it."""
    if len(losses) < WINDOW + HIGH_SAMPLES or min(losses[-HIGH_SAMPLES:]) < _high(min(losses)):
        return None
    best = min(median(losses[start : start + WINDOW]) for start in range(len(losses) - WINDOW + 1))
    start = len(losses)
    while start and losses[start - 1] >= _high(best):
        start -= 1
    high, before = losses[start:], sorted(losses[max(start - 30, 0) : start])
    if best <= 0 or len(high) < HIGH_SAMPLES or start < WINDOW:  # a loss that may be negative has no scale
        return None
    third = len(high) // 3
    is_noise = median(high) < 1.5 * before[len(before) * 9 // 10] and min(high) < before[-1]
    early, middle, late = median(high[:third]), median(high[-2 * third : -third]), median(high[-third:])
    is_recovering = late < STILL_FALLING * middle and late < RECOVERING * max(early, middle)
    return None if is_noise or is_recovering else (start, best)


def _high(level: float) -> float:
    return max(TIMES * level, level + PLUS)
