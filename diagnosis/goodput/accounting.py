"""Puts goodput and each incident's cost on a verdict, and the phases behind them on its timeline."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from diagnosis.context import JobContext
from diagnosis.fleet.exposure import Interval, lanes_of
from diagnosis.goodput import costs, phases, restarts
from diagnosis.goodput.attempts import attempts_of, unread_runs
from diagnosis.goodput.costs import HOUR
from diagnosis.goodput.figures import STALL_FINDINGS, Phase, PhaseKind, goodput_of
from diagnosis.goodput.held import HeldGpus, held_intervals
from diagnosis.goodput.phases import JobHistory, Period
from diagnosis.times import moment
from diagnosis.verdict import Incident, Timeline, Verdict


def account(context: JobContext, verdict: Verdict, timeline: Timeline, last_evidence: float) -> None:
    attempts = attempts_of(context)
    if not attempts:
        _without_times(context, verdict)
        return
    findings = {finding.code for finding in verdict.findings}
    is_stalled = not findings.isdisjoint(STALL_FINDINGS)
    if verdict.ended_at:
        until = verdict.ended_at.timestamp()
    else:  # up to the last evidence, so that time alone does not change a healthy job's verdict
        until = max(context.now if is_stalled else last_evidence, attempts[-1].last.at)
    gpus = {replica: pods[-1].gpus for replica, pods in context.replicas.items()}
    has_gpus = any(gpus.values())
    held = HeldGpus(
        held_intervals(lanes_of(timeline, until), gpus if has_gpus else dict.fromkeys(gpus, 1), context.facts.folds)
    )
    incidents = _dated(verdict.incidents)
    job = JobHistory(
        attempts=attempts,
        faults=[at for at, _ in incidents],
        state=verdict.state,
        since=held.since or attempts[0].first.at,
        until=until,
        is_stalled=is_stalled,
        diverged_after=restarts.last_step_before_nan(attempts[-1].segment) if "loss_diverged" in findings else None,
        is_retry=bool(verdict.run and (verdict.run.attempt or 1) > 1),
        unread=[*unread_runs(context), *(Interval(gap.start, gap.end) for gap in context.gaps if gap.lost)],
        compacted=[Interval(each.start, each.end) for each in context.facts.folds],
        next_attempt=next(iter(context.attached(restarts.SOURCE, restarts.NextAttempt)), None),
    )
    periods = [period for period in phases.periods(job) if period.end > period.start]
    for (_, incident), cost in zip(incidents, costs.costs(job, periods, held if has_gpus else None), strict=True):
        incident.cost = cost
    if periods:
        verdict.goodput = goodput_of(hours_of(periods, held), "gpu" if has_gpus else "pod", moment(periods[-1].end))
        timeline.phases = list(_phases(periods, held if has_gpus else HeldGpus([])))


def _dated(incidents: list[Incident]) -> list[tuple[float, Incident]]:
    found = [(incident.began_at.timestamp(), incident) for incident in incidents if incident.began_at]
    return sorted(found, key=lambda each: each[0])


def hours_of(periods: list[Period], held: HeldGpus) -> dict[PhaseKind, float]:
    hours: dict[PhaseKind, float] = defaultdict(float)
    for period in periods:
        hours[period.kind] += held.seconds(period.start, period.end) / HOUR
    return hours


def _phases(periods: list[Period], gpus: HeldGpus) -> Iterator[Phase]:
    for kind, alike in groupby(periods, key=lambda period: period.kind):
        found = list(alike)
        start, end = found[0].start, found[-1].end
        if moment(end) > moment(start):
            yield Phase(kind, moment(start), moment(end), round(gpus.seconds(start, end) / (end - start), 6))


def _without_times(context: JobContext, verdict: Verdict) -> None:
    """With no times, incidents can be paired with interrupted segments only if there are equally many of each."""
    segments = context.series.segments
    interrupted = len(segments) if verdict.state == "failed" else len(segments) - 1
    if len(verdict.incidents) == interrupted:
        for index, incident in enumerate(verdict.incidents):
            incident.cost = costs.of_steps(segments, index)
