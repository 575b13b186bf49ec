"""A lane for each replica, across all its pods and restarts."""

import re
from collections import defaultdict
from collections.abc import Iterator

from diagnosis.clocks import when
from diagnosis.context import JobContext
from diagnosis.detectors import starts
from diagnosis.facts import PodFact
from diagnosis.health import agents
from diagnosis.health.exposure import exposures
from diagnosis.incidents.affected import message_of, role_of
from diagnosis.incidents.decision import RootCause
from diagnosis.incidents.describing import IncidentAnalysis
from diagnosis.pods import has_status, main_container, main_runs, over_at, scheduled_at
from diagnosis.signals import Signal
from diagnosis.times import earliest, latest, moment
from diagnosis.tolerances import POSTING_DELAY
from diagnosis.verdict import Incident, Lane, Mark, Span, SpanKind, Timeline

_JOB_TITLES = {
    "Failed": "Failed", "FailureTarget": "Giving up", "Complete": "Succeeded", "Completed": "Succeeded",
    "Succeeded": "Succeeded", "Restarting": "Restarting", "RestartingJobSet": "Restarting", "Suspended": "Suspended",
}  # fmt: skip
_QUEUE_TITLES = {"Admitted": "Admitted by Kueue", "Evicted": "Evicted by Kueue", "Requeued": "Requeued by Kueue"}


def timeline(context: JobContext, analyses: list[IncidentAnalysis]) -> Timeline:
    marks = _failure_marks(context, analyses)
    lost = {
        f.pod.uid: f.at
        for analysis in analyses
        for f in analysis.group.signals
        if f.pod and f.estimated and not f.non_fatal
    }
    lanes = []
    for replica in sorted(context.replicas, key=_natural_order):
        pods = context.replicas[replica]
        spans = [span for pod in pods for span in _spans(context, pod, lost.get(pod.uid))]
        own = marks[replica] + [mark for pod in pods for mark in _quiet_marks(context, pod, marks[replica])]
        lanes.append(Lane(replica, spans, sorted(own, key=lambda mark: mark.at)))
    end = context.ending.at if context.ending else None
    across = [_span("suspended", start, earliest(until, end)) for start, until in context.kind.suspensions]
    for gap in context.gaps:
        text = "Not watching; what happened then is lost" if gap.lost else "Not watching; caught up afterwards"
        across.append(Span(kind="unwatched", start=moment(gap.start), end=moment(gap.end), text=text))
    return Timeline(lanes, sorted([*_job_marks(context), *marks[""]], key=lambda mark: mark.at), across)


def _natural_order(replica: str) -> list[tuple[str, int]]:
    return [(word, int(number or -1)) for word, number in re.findall(r"(\D*)(\d{0,9})", replica)]


def _span(kind: SpanKind, start: float, end: float | None) -> Span:
    return Span(kind=kind, start=moment(start), end=moment(None if end is None else max(start, end)))


def _spans(context: JobContext, pod: PodFact, lost_at: float | None) -> Iterator[Span]:
    blocker = starts.find_blocker(context, pod)
    reached = None
    for kind, start, end, restart in _intervals(context, pod):
        start = start and latest(start, reached)
        if kind == "running" and start:
            end = reached = _last_moment(
                context, pod, restart, earliest(end, lost_at if (lost_at or 0) >= start else None)
            )
        ranges = context.facts.folds if kind == "backoff" else ()
        is_compacted = any(start and start < compacted.start < (end or context.now) for compacted in ranges)
        if start and (kind == "running" or end is None or end > start) and not is_compacted:
            span = _span(kind, start, end)
            span.pod, span.pod_uid, span.restart = pod.name, pod.uid, restart
            span.node = pod.node or None if kind != "pending" else None
            if blocker and kind == ("pending" if blocker.category == "unschedulable" else "starting"):
                span.text = blocker.message
            yield span


def _last_moment(context: JobContext, pod: PodFact, restart: int | None, end: float | None) -> float | None:
    """Refines a run's end with the time of its last log line, since an exit is stamped in whole seconds."""
    log = context.logs(pod).get((main_container(pod), restart or 0))
    last = context.true_time(pod, log.summary.last_at) if log and log.summary.last_at else None
    return last if end and last and end < last < end + 1 else end


def _intervals(context: JobContext, pod: PodFact) -> Iterator[tuple[SpanKind, float | None, float | None, int | None]]:
    if not has_status(pod):
        for (_, restart), log in context.logs(pod).items():
            yield "running", log.summary.first_at, log.summary.last_at, restart
        return
    runs, scheduled = main_runs(pod), scheduled_at(pod)
    job_end = context.ending.at if context.ending else None
    over = earliest(over_at(pod), job_end)
    yield "pending", pod.created or pod.seen, earliest(scheduled, over), None
    first_start = context.started_at(pod, runs[0]) if runs else over
    yield "starting" if not runs or runs[0].restart == 0 else "backoff", scheduled, first_start, None
    finished = None
    for run, following in zip(runs, [*runs[1:], None], strict=False):
        next_start = context.started_at(pod, following) if following else None
        # A run on a lost node never reports its end.
        finished = (
            context.finished_at(pod, run) or next_start or earliest(pod.gone_seen, job_end and latest(job_end, over))
        )
        yield "running", context.started_at(pod, run), finished, run.restart
        if following or (run.exit_code and pod.restart_policy != "Never"):
            yield "backoff", finished, next_start or over, run.restart
    if (successor := context.successor(pod)) and not any(
        start <= (over or 0) + 1 <= (end or context.now) for start, end in context.kind.suspensions
    ):
        yield "backoff", latest(finished, over), successor.created or successor.seen, None


def _failure_marks(context: JobContext, analyses: list[IncidentAnalysis]) -> dict[str, list[Mark]]:
    """The failure marks by replica. Those that belong to no pod are under ""."""
    marks: dict[str, list[Mark]] = defaultdict(list)
    for incident, group, cause in analyses:
        for signal in group.signals:
            is_the_first_failure = signal.pod is cause.pod and signal.attempt == cause.signal.attempt
            if signal.pod and signal.at and not is_the_first_failure:
                marks[context.replica_of[signal.pod.uid]].append(_mark(signal, signal.pod, cause, incident))
        first = incident.first_failure
        if first.at:
            evicted = first.actor is not None and cause.signal.basis == "cluster"
            marks[first.replica or ""].append(
                Mark(
                    kind="eviction" if evicted else "cause", at=first.at, text=first.message, first=True,
                    category=first.category, incident=incident.id, pod=first.pod, pod_uid=first.pod_uid,
                )
            )  # fmt: skip
    return marks


def _mark(signal: Signal, pod: PodFact, cause: RootCause, incident: Incident) -> Mark:
    role = role_of(signal, cause)
    return Mark(
        kind="eviction" if role == "cause" and signal.basis == "cluster" else role,
        at=moment(signal.at),
        text=message_of(signal, cause),
        category=signal.category,
        incident=incident.id,
        pod=pod.name,
        pod_uid=pod.uid,
    )


def _quiet_marks(context: JobContext, pod: PodFact, failures: list[Mark]) -> Iterator[Mark]:
    """Marks for a successful exit, and for trouble on the node while the pod was there."""
    runs = main_runs(pod)
    finished = context.finished_at(pod, runs[-1]) if runs else None
    if finished and runs[-1].exit_code == 0 and not pod.deleted_alive:
        since = moment(context.started_at(pod, runs[-1]))
        hidden = context.facts.documents and any(mark.pod_uid == pod.uid and mark.at >= since for mark in failures)
        if not hidden:
            yield Mark(kind="succeeded", at=moment(finished), text="Exited with code 0", pod=pod.name, pod_uid=pod.uid)
    if start := scheduled_at(pod):
        for at, text in _node_trouble(context, pod, start, finished or pod.gone_seen or context.now):
            yield Mark(kind="node", at=moment(at), text=text, pod=pod.name, pod_uid=pod.uid)


def _node_trouble(context: JobContext, pod: PodFact, start: float, end: float) -> Iterator[tuple[float, str]]:
    for exposure in exposures(context, pod):
        if exposure.fault.dated and start <= exposure.fault.start <= end + POSTING_DELAY:
            yield exposure.fault.start, exposure.report
    node = context.node(pod)
    for condition in node.conditions if node else ():
        if start <= condition.time <= end + 1 and not agents.is_read("condition", condition.type):
            is_unhealthy = (condition.status != "True") == condition.type.endswith("Ready")
            what = "is not ready" if condition.type == "Ready" else f"reports {condition.type}"
            if is_unhealthy:
                yield condition.time, f"{pod.node} {what}: {condition.message}".rstrip(": ")


def _job_marks(context: JobContext) -> Iterator[Mark]:
    root = context.kind.root
    if root.created:
        yield Mark(kind="job", at=moment(root.created), text="Created")
    for compacted in context.facts.folds:
        what = f"{compacted.incidents:,} more incidents" if compacted.incidents else "More restarts"
        yield Mark(
            kind="job", at=moment(compacted.start), text=f"{what} followed from here; only their counts are kept"
        )
    for fact in (root, *context.facts.controllers):
        titles = _QUEUE_TITLES if fact.kind == "Workload" else _JOB_TITLES if fact is root else {}
        if fact.kind == "Workload" and fact.created:
            yield Mark(kind="job", at=moment(fact.created), text="Queued in Kueue")
        for condition in fact.conditions:
            resumed = condition.type == "Suspended" and "Resume" in condition.reason and fact is root
            if resumed or (condition.status == "True" and condition.type in titles):
                title = "Resumed" if resumed else titles[condition.type]
                text = f"{title}: {condition.message}" if condition.message else title
                yield Mark(kind="job", at=moment(when(condition.at, condition.seen)), text=text)
    if gone := earliest(root.deleting, root.gone_seen):
        yield Mark(
            kind="job", at=moment(gone), text="Found to be gone" if root.vanished and not root.deleting else "Deleted"
        )
