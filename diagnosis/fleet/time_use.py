"""The GPU time that one job held, and what the known part of it went into."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from diagnosis import kinds
from diagnosis.facts import CompactedRange
from diagnosis.fleet.exposure import Lanes
from diagnosis.goodput.figures import Part
from diagnosis.goodput.held import HeldGpus, held_intervals
from diagnosis.verdict import FINISHED, Timeline, Verdict

UPDATED_EVERY = 5 * 60  # seconds. A running job's last phase grows in steps of this, and not with each sample


class TimeUse(NamedTuple):
    kind: Part | Literal["held"]  # the parts lie within the held time, and the rest of that is unknown
    start: float
    end: float
    gpus: float  # on average


def time_uses(
    verdict: Verdict, timeline: Timeline, lanes: Lanes, gpus: Mapping[str, int], ranges: list[CompactedRange]
) -> Iterator[TimeUse]:
    """The held time and its parts. A job with too little known for its own goodput has no parts, to avoid skew."""
    if verdict.goodput is None and kinds.current().kind(verdict.kind).serves:
        return  # its GPUs are not for training, as far as we can see
    yield from (TimeUse("held", *each) for each in HeldGpus(held_intervals(lanes, gpus, ranges)).intervals())
    if verdict.goodput is None or verdict.goodput.share is None:
        return
    for phase in timeline.phases:
        start, end = phase.start.timestamp(), phase.end.timestamp()
        is_growing = phase is timeline.phases[-1] and verdict.state not in FINISHED
        if is_growing:
            end = start + (end - start) // UPDATED_EVERY * UPDATED_EVERY
        if phase.kind != "unknown" and phase.gpus and end > start:
            yield TimeUse(phase.kind, start, end, round(phase.gpus, 1) if is_growing else phase.gpus)
