"""Keeps a series small, however long its job runs and however often it restarts."""

import heapq
from itertools import accumulate, pairwise
from math import log

from msgspec.structs import replace

from diagnosis.progress import checkpoints, divergence, pace
from diagnosis.progress.series import Sample, Segment, Series, steps_lost

MOST_SAMPLES, SAMPLES_AFTER_THINNING = 720, 480  # far apart, so that thinning is seldom needed
NEVER_THINNED = 40  # the latest samples
MOST_CHECKPOINTS, CHECKPOINTS_NEVER_THINNED = 160, 40
FIRST_SEGMENTS, LATEST_SEGMENTS = 10, 70
OPEN_SEGMENTS = 4  # the latest, whose logs may still grow
# Added to each sample's age, as a share of the whole, so the newest are about fifty times as dense as the oldest.
YOUNG = 0.02


def thin(series: Series) -> None:
    _drop_middle_segments(series.segments)
    for segment in series.segments[:-OPEN_SEGMENTS]:
        segment.cursor = None
    if sum(len(each.checkpoints) for each in series.segments) > MOST_CHECKPOINTS:
        _thin_checkpoints(series)
    if sum(len(each.samples) for each in series.segments) > MOST_SAMPLES:
        _thin_samples(series.segments)


def _drop_middle_segments(segments: list[Segment]) -> None:
    if len(segments) > FIRST_SEGMENTS + LATEST_SEGMENTS:
        stretch = segments[FIRST_SEGMENTS - 1 : len(segments) - LATEST_SEGMENTS + 1]
        redone = sum(steps_lost(*pair) or 0 for pair in pairwise(stretch))
        stretch[-1].dropped_before = sum(each.dropped_before + 1 for each in stretch[1:]) - 1
        stretch[-1].redone_before = redone
        del segments[FIRST_SEGMENTS:-LATEST_SEGMENTS]


def _thin_checkpoints(series: Series) -> None:
    """Drops every other old checkpoint, except a segment's last complete one and the last before a divergence."""
    diverged = divergence.find(series)
    needed = {checkpoints.latest_complete([segment]) for segment in series.segments}
    needed.add(diverged.checkpoint_step if diverged else None)
    for _ in range(20):
        old = [each for segment in series.segments for each in segment.checkpoints][:-CHECKPOINTS_NEVER_THINNED]
        if len(old) + CHECKPOINTS_NEVER_THINNED <= MOST_CHECKPOINTS:
            return
        kept = {id(next((c for c in reversed(s.checkpoints) if c.step in needed), None)) for s in series.segments}
        spare = [each for each in old if id(each) not in kept]
        dropped = {id(each) for each in spare[1::2] if not (diverged and each.step == diverged.checkpoint_step)}
        for segment in series.segments:
            segment.checkpoints = [each for each in segment.checkpoints if id(each) not in dropped]


def _thin_samples(segments: list[Segment]) -> None:
    """Repeatedly drops the sample that matters least to the curve."""
    samples = [sample for segment in segments for sample in segment.samples]
    ends = list(accumulate(len(segment.samples) for segment in segments))
    fixed = {0, *ends, *(end - 1 for end in ends), *range(len(samples) - NEVER_THINNED, len(samples))}
    places = _places(samples)
    before, after = list(range(-1, len(samples))), list(range(1, len(samples) + 1))

    def cost(index: int) -> float:
        left, right = before[index], after[index]
        age = places[-1] - places[index] + YOUNG * places[-1]
        return (places[right] - places[left]) / age * _importance(samples[left], samples[index], samples[right])

    costs = {index: cost(index) for index in range(len(samples)) if index not in fixed}
    heap = sorted((each, index) for index, each in costs.items())
    dropped: set[int] = set()
    while heap and len(samples) - len(dropped) > SAMPLES_AFTER_THINNING:
        then, index = heapq.heappop(heap)
        if costs.get(index) != then:
            continue
        del costs[index]
        dropped.add(index)
        left, right = before[index], after[index]
        samples[right] = _merged(samples[left], samples[index], samples[right])
        after[left], before[right] = right, left
        for neighbour in (left, right):
            if neighbour in costs:
                costs[neighbour] = cost(neighbour)
                heapq.heappush(heap, (costs[neighbour], neighbour))
    for segment, (start, end) in zip(segments, pairwise([0, *ends]), strict=True):
        segment.samples = [samples[index] for index in range(start, end) if index not in dropped]


def _places(samples: list[Sample]) -> list[float]:
    """Each sample's distance from the first: in seconds, or in steps if the log has no times."""
    lengths = (b.at - a.at if a.at and b.at else b.step - a.step for a, b in pairwise(samples))
    return list(accumulate((max(length, 0.001) for length in lengths), initial=0.0))


def _importance(left: Sample, middle: Sample, right: Sample) -> float:
    """1 on a straight line, and more at the ends of a pause, a change of pace, a jump in the loss or a run of NaN."""
    importance = 1.0
    share = (middle.step - left.step) / max(right.step - left.step, 1)
    if left.at and middle.at and right.at and right.at > left.at:
        importance += 30 * abs((middle.at - left.at) / (right.at - left.at) - share)
    if middle.seconds_per_step and right.seconds_per_step:
        importance += 100 * log(right.seconds_per_step / middle.seconds_per_step) ** 2
    if left.is_nan != middle.is_nan or middle.is_nan != right.is_nan:
        return importance * 1e6
    if left.loss is not None and middle.loss is not None and right.loss is not None:
        off_the_line = abs(middle.loss - left.loss - share * (right.loss - left.loss))
        importance += 30 * min(off_the_line / (min(abs(left.loss), abs(right.loss)) + 0.1), 5)
    return importance if middle.has_loss else importance / 2


def _merged(left: Sample, middle: Sample, right: Sample) -> Sample:
    """`right`, with the pace of the whole interval from `left`."""
    if not (middle.seconds_per_step and right.seconds_per_step and left.step < middle.step < right.step):
        return right
    seconds = (middle.step - left.step) * middle.seconds_per_step + (right.step - middle.step) * right.seconds_per_step
    return replace(right, seconds_per_step=pace.rounded(seconds / (right.step - left.step)))
