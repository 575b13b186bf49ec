"""Adds a log, or a new piece of one, to a job's series. Adding the same text again changes nothing."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from diagnosis.progress import checkpoints, thinning
from diagnosis.progress.scanning import ProgressLog
from diagnosis.progress.series import Sample, Segment, Series
from diagnosis.progress.tracking import Tracker
from diagnosis.tolerances import CLOCK_TOLERANCE, LONGEST_STOP, STAMP

# A log that was cut to a tail has at least so many lines or characters.
_TAIL_LINES, _TAIL_SIZE = 1000, 400_000


class LogOrigin(NamedTuple):
    """The container run that a log is from."""

    pod: str
    pod_uid: str
    container: str
    restart: int
    started: float | None = None  # by its node's clock, like the stamps in its log


def add_all(series: Series, logs: Iterable[tuple[LogOrigin, str]]) -> None:
    """Calls `add` for each log, then again for those whose checkpoints were read before the steps they belong to."""
    # Keyed by the checkpoints that a log names, so that only one of a thousand peers' logs is held in memory.
    too_early: dict[object, tuple[int, LogOrigin, str]] = {}
    for origin, text in logs:
        known = len(series.segments)
        add(series, origin, text)
        if "checkpoint" in text and not any(is_from(each, origin) for each in series.segments):
            named = tuple((each.role, each.step) for each in ProgressLog(text).checkpoints())
            too_early.setdefault(named, (known, origin, text))
    for known, origin, text in too_early.values():  # steps that were read since may now take its checkpoints
        if len(series.segments) > known:
            add(series, origin, text)


def add(series: Series, origin: LogOrigin, text: str) -> None:
    """Changes `series` in place. Logs may come in any order, but the pieces of one log must come in order."""
    log = ProgressLog(text)
    own = [each for each in series.segments if is_from(each, origin)]
    beside = _running_beside(series, origin, log)
    if own and (beside is None or _end(own[-1]) >= _end(beside) or own[-1].cursor):
        _go_on(series, own[-1], origin, log)
    elif beside:
        _add_peer(series, beside, origin, log)
    elif not _was_dropped(series, log):
        series.segments += _follow(origin, log, None, None)
    _put_in_order(series)
    for before, segment in pairwise([None, *series.segments]):
        if segment and (segment.cursor or segment.resumed_from is None) and not segment.names_its_checkpoint:
            segment.resumed_from = _inferred_start(before, segment)
    thinning.thin(series)


def holds_all_of(segment: Segment, text: str) -> bool:
    """Whether the final log of the segment's run is whole, so that reading it again loses nothing."""
    log = ProgressLog(text)
    began = segment.first.at
    return not _may_be_a_tail(log) and bool(began and log.first_at) and (log.first_at or 0) <= (began or 0) + STAMP


def is_from(segment: Segment, origin: LogOrigin) -> bool:
    return (segment.pod_uid, segment.container, segment.restart) == (origin.pod_uid, origin.container, origin.restart)


def _end(segment: Segment) -> float:
    return segment.last.at or 0


def _follow(origin: LogOrigin, log: ProgressLog, last: Segment | None, since: float | None) -> list[Segment]:
    if last is None and not log.may_show_steps(since):
        return []
    blank = Segment(
        pod=origin.pod, pod_uid=origin.pod_uid, container=origin.container, restart=origin.restart, samples=[]
    )
    has_gap = last is not None and (log.first_at or 0) > (since or 0) and _may_be_a_tail(log)
    is_near_its_start = bool(origin.started and log.first_at and log.first_at - (origin.started or 0) < LONGEST_STOP)
    sees_the_start = not has_gap if since else is_near_its_start or not _may_be_a_tail(log)
    tracker = Tracker(blank, last, sees_the_start=sees_the_start)
    if has_gap and tracker.cursor.counting.scope != "epoch":
        signs = tracker.cursor.signs
        signs.open_for = max(signs.open_for, 1)  # it may have restarted in the lines that we missed
    tracker.follow(log.readings(since))
    tracker.cursor.read_until = max(log.last_at or 0, since or 0) or None
    if log.first_at is None:  # any times are by the program's own clock
        for segment in tracker.segments:
            segment.samples = [replace(sample, at=None) for sample in segment.samples]
    return tracker.segments


def _may_be_a_tail(log: ProgressLog) -> bool:
    return len(log.lines) >= _TAIL_LINES or log.size >= _TAIL_SIZE


def _go_on(series: Series, last: Segment, origin: LogOrigin, log: ProgressLog) -> None:
    since = last.cursor.read_until if last.cursor else None
    if since is not None and log.last_at is not None and log.last_at >= since:
        place = next(place for place, each in enumerate(series.segments) if each is last)
        series.segments[place : place + 1] = _follow(origin, log, last, since)


def _running_beside(series: Series, origin: LogOrigin, log: ProgressLog) -> Segment | None:
    """The latest segment of another container that trained while this one ran."""
    if log.first_at is None or log.last_at is None:
        return None
    for segment in reversed(series.segments):
        first, last = segment.first.at, segment.last.at
        is_same_container = (segment.pod_uid, segment.container) == (origin.pod_uid, origin.container)
        if first is None or last is None or is_same_container or log.last_at < first:
            continue
        # The middle leaves room for two nodes' clocks to differ.
        had_started = origin.started < (first + last) / 2 if origin.started else log.first_at <= last
        if had_started:
            return segment
    return None


def _add_peer(series: Series, segment: Segment, origin: LogOrigin, log: ProgressLog) -> None:
    """Adds what a peer's log may have: checkpoints (as in Megatron), later steps, or the steps after a restart."""
    _add_checkpoints(series, log)
    if (log.last_at or 0) <= _end(segment):
        return
    found = _follow(origin, log, None, _end(segment))
    if found and not found[0].follows_a_restart:
        same = found.pop(0)
        later = [sample for sample in same.samples if sample.step > segment.last.step]
        if later and _goes_on_from(segment, later[0]) and not (same.is_approximate or segment.is_approximate):
            segment.samples += later
            if segment.cursor and same.cursor:
                segment.cursor.arrivals.last_at = same.cursor.arrivals.last_at
    series.segments += found if segment is series.segments[-1] else []


def _goes_on_from(segment: Segment, sample: Sample) -> bool:
    """Whether the sample continues the segment. In a sweep it does not, since each pod counts its own steps."""
    seconds, pace = (sample.at or 0) - _end(segment), segment.last.seconds_per_step or 0
    is_next = sample.step - segment.last.step <= max(segment.stride, 1)
    return seconds >= 0 and (is_next or 0.5 * seconds <= (sample.step - segment.last.step) * pace <= 2 * seconds)


def _add_checkpoints(series: Series, log: ProgressLog) -> None:
    starts = [segment.first.at or 0 for segment in series.segments]
    for reading in log.checkpoints():
        place = bisect_right(starts, (reading.logged_at or 0) + STAMP) - 1
        if place >= 0 and reading.step is not None:
            known = series.segments[place].checkpoints
            is_thinned_away = bool(known) and reading.step < known[-1].step and len(known) > 2
            if not is_thinned_away or any(each.step == reading.step for each in known):
                note = checkpoints.finish if reading.role == "saved" else checkpoints.begin
                note(known, reading.step, reading.logged_at)


def _was_dropped(series: Series, log: ProgressLog) -> bool:
    """Whether the log is from the middle of a long loop, whose segments were already counted and dropped."""
    gaps = [(_end(a), b.first.at or 0) for a, b in pairwise(series.segments) if b.dropped_before]
    return any(start < (log.last_at or 0) < end for start, end in gaps)


def _put_in_order(series: Series) -> None:
    """Sorts the segments. Of two pods that trained at the same time, only one is kept."""
    if any(segment.first.at is None for segment in series.segments):
        return
    kept: list[Segment] = []
    for segment in sorted(series.segments, key=lambda each: each.first.at or 0):
        if not (kept and _ran_beside(kept[-1], segment)):
            kept.append(segment)
    series.segments = kept


def _ran_beside(before: Segment, segment: Segment) -> bool:
    """Whether two pods trained at once. A restart may seem to overlap through clock skew, but then goes on longer."""
    overlaps = before.pod_uid != segment.pod_uid and (segment.first.at or 0) < _end(before)
    return overlaps and _end(segment) < _end(before) + CLOCK_TOLERANCE


def _inferred_start(before: Segment | None, segment: Segment) -> int | None:
    """Infers the step that training resumed from, using its first report and the steps between reports."""
    first, stride = segment.first.step, segment.stride or (before.stride if before else 0)
    if segment.is_approximate or (before and before.is_approximate):
        return None
    if first <= max(stride, 1):
        # A script that resumes may yet count from 0, and a job that has done all its steps may begin other work.
        is_doubtful = before is not None and (segment.says_resumed or before.is_finished)
        is_other_total = before is not None and before.total_steps != segment.total_steps and segment.total_steps
        return None if is_doubtful or is_other_total else 0
    if not (stride and segment.shows_its_start and (before or segment.says_resumed)):
        return None
    saved = checkpoints.latest_complete([before], up_to=first) if before else None
    return saved if saved is not None and first - saved <= stride else first - stride
