"""Each start of training, with the times at which it did its steps."""

from bisect import bisect_left
from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from diagnosis.context import JobContext
from diagnosis.facts import PodFact
from diagnosis.fleet.exposure import Interval
from diagnosis.pods import main_container, main_runs
from diagnosis.progress.series import Segment


class Point(NamedTuple):
    at: float
    step: int
    pause: float = 0.0  # the seconds since the previous point that were not spent on steps


class TrainingAttempt(NamedTuple):
    segment: Segment
    points: list[Point]  # never empty. The first is where stepping began, if `is_seen_from_start`
    is_seen_from_start: bool
    started: float | None = None  # when its container started
    ended: float | None = None
    read_until: float = inf  # its log holds no later step up to this time

    @property
    def first(self) -> Point:
        return self.points[0]

    @property
    def last(self) -> Point:
        return self.points[-1]

    def time_of(self, step: float) -> float:
        """When that step was done. Between two points, steps are taken to be evenly spaced."""
        index = bisect_left(self.points, step, key=lambda point: point.step)
        if index in (0, len(self.points)):
            return self.first.at if index == 0 else self.last.at
        before, after = self.points[index - 1], self.points[index]
        return before.at + (after.at - before.at) * (step - before.step) / (after.step - before.step)


def attempt_of(segment: Segment, started: float | None = None) -> TrainingAttempt | None:
    """None if its log has no times."""
    points: list[Point] = []
    for sample in segment.samples:
        if sample.at is None or (points and sample.step <= points[-1].step):
            continue
        before = points[-1] if points else Point(sample.at, sample.step)
        at = max(sample.at, before.at)
        stepping = (sample.step - before.step) * sample.seconds_per_step if sample.seconds_per_step else inf
        points.append(Point(at, sample.step, max(at - before.at - stepping, 0)))
    if not points:
        return None
    first, resumed, pace = points[0], segment.resumed_from, opening_pace(segment)
    if resumed is not None and resumed < first.step and pace:
        # No line says when the first step began, so go back from the first line at the pace that followed it.
        began = max(first.at - (first.step - resumed) * pace, min(started or -inf, first.at))
        return TrainingAttempt(segment, [Point(began, resumed), *points], True, started)
    is_first_step = resumed is not None and first.step <= resumed + 1
    return TrainingAttempt(segment, points, is_first_step, started)


def opening_pace(segment: Segment) -> float | None:
    """The pace at the segment's start. The first sample's is the last resort, since it includes the warm-up."""
    samples = [*segment.samples[1:], segment.first]
    return next((sample.seconds_per_step for sample in samples if sample.seconds_per_step), None)


def attempts_of(context: JobContext) -> list[TrainingAttempt]:
    """The job's attempts, oldest first. Empty unless all of them have times."""
    found = [_with_its_container(context, segment) for segment in context.series.segments]
    timed = [attempt for attempt in found if attempt]
    return timed if len(timed) == len(found) else []


def _with_its_container(context: JobContext, segment: Segment) -> TrainingAttempt | None:
    pod = _pod_of(context, segment)
    if pod is None:
        return attempt_of(segment)
    container = segment.container or main_container(pod)
    run = next((run for run in pod.runs if (run.container, run.restart) == (container, segment.restart)), None)
    attempt = attempt_of(segment, context.started_at(pod, run) if run else None)
    if attempt is None:
        return None
    log = context.logs(pod).get((container, segment.restart))
    read_until = (log.checked or inf) if log and not log.missing else attempt.last.at
    ended = (context.finished_at(pod, run) or pod.gone_seen) if run else None
    return attempt._replace(ended=ended, read_until=read_until)


def _pod_of(context: JobContext, segment: Segment) -> PodFact | None:
    pod = context.pod_named(segment.pod, segment.last.at)
    if not segment.pod_uid or (pod and pod.uid == segment.pod_uid):
        return pod
    return next((each for each in context.pods if each.uid == segment.pod_uid), None)


def unread_runs(context: JobContext) -> Iterator[Interval]:
    """When a replica that prints progress ran but left neither steps nor a log. It may or may not have trained."""
    printers = [(pod, segment) for segment in context.series.segments if (pod := _pod_of(context, segment))]
    with_steps = {(pod.uid, segment.restart) for pod, segment in printers}
    for replica in {context.replica_of[pod.uid] for pod, _ in printers}:
        for pod in context.replicas[replica]:
            for run in main_runs(pod):
                log = context.logs(pod).get((run.container, run.restart))
                if (pod.uid, run.restart) not in with_steps and (log is None or log.missing):
                    yield Interval(context.started_at(pod, run), context.finished_at(pod, run) or pod.gone_seen or inf)
