"""Detects a job that goes on logging but has stopped making steps, judged against its own pace."""

from statistics import median
from typing import NamedTuple

from diagnosis.progress.series import Segment, Series
from diagnosis.tolerances import SHORTEST_STALL

FEWEST_WAITS = 4  # intervals between reports that are needed to know its pace
USUAL_WAITS = 10
LONGEST_WAITS = 2  # allow this many times the longest pause so far, which may well recur
MOST_SILENCES = 4  # but at most this many times `silence`, so that one long stall cannot hide the next
FRAMES_HELD_BACK = 500  # more than enough to fill the buffer in which a container runtime holds back a bar


class Stall(NamedTuple):
    segment: Segment
    since: float  # the last report of a step
    last_line_at: float


def find(series: Series, silence: float) -> Stall | None:
    """`silence` is how long a job may log nothing. An announced evaluation or checkpoint may take that long too."""
    segment = series.segments[-1] if series.segments else None
    cursor = segment and segment.cursor
    if not (segment and cursor and cursor.read_until and silence):
        return None
    arrivals = cursor.arrivals
    is_step_due = not (segment.is_finished or cursor.signs.is_announced)
    if not (is_step_due and arrivals.last_at and len(arrivals.waits) >= FEWEST_WAITS):
        return None
    patience = max(
        SHORTEST_STALL,
        USUAL_WAITS * median(arrivals.waits),
        min(LONGEST_WAITS * arrivals.longest_wait, MOST_SILENCES * silence),
        FRAMES_HELD_BACK * (segment.last.seconds_per_step or 0) if arrivals.are_frames else 0,
    )
    due = max(arrivals.last_at + patience, (arrivals.busy_at or 0) + silence)
    return Stall(segment, arrivals.last_at, cursor.read_until) if cursor.read_until >= due else None
