"""What a job is doing now."""

import re

from diagnosis.assembly import LOOSE
from diagnosis.context import JobContext
from diagnosis.facts import PodFact
from diagnosis.incidents.describing import IncidentAnalysis
from diagnosis.pods import deleted_at, is_dead_but_running, main_runs
from diagnosis.signals import BEFORE_START, Signal
from diagnosis.verdict import State

_TRAINING_STEP = re.compile(r"(?<![a-z_])(?:global_step|step|iter|iteration|epoch)['\":= \[]{1,12}\d", re.IGNORECASE)


def state(context: JobContext, analyses: list[IncidentAnalysis]) -> State:
    if context.ending:
        return "failed" if hidden_failure(context, analyses) else context.ending.state
    if context.kind.is_suspended:
        return "suspended"
    current = context.current
    if context.kind.root.kind == LOOSE or not context.kind.root.changes:
        return _without_a_controller(context, current, analyses)
    if not any(main_runs(pod) for pod in context.pods):
        return "running" if context.kind.reports_running and not context.pods else "pending"
    giving_up = any(counter.left <= 0 for counter in context.tally.counters[:1])
    if analyses and not giving_up and any(_awaits_a_new_start(context, pod) for pod in current):
        return "restarting"
    resuming = context.kind.suspensions and not any(pod.alive and main_runs(pod) for pod in current)
    return "pending" if resuming and any(pod.alive for pod in current) else "running"


def hidden_failure(context: JobContext, analyses: list[IncidentAnalysis]) -> Signal | None:
    """The failure behind a job whose status is Succeeded. A failed Flyte task exits 0."""
    if not (analyses and context.ending and context.ending.state == "succeeded"):
        return None
    if not context.is_run_by_flyte:
        return None
    for failure in analyses[-1].group.signals:
        final = not failure.restarted and failure.resumed is None and failure.exit_code in (0, None)
        if final and (failure.declared or failure.category == "host_oom"):
            return failure
    return None


def _awaits_a_new_start(context: JobContext, pod: PodFact) -> bool:
    trainer = main_runs(pod)
    if not trainer:
        return any(main_runs(earlier) for earlier in context.replicas[context.replica_of[pod.uid]])
    if pod.uid in context.tally.abandoned or pod.uid in context.kind.retired or is_dead_but_running(pod):
        return False
    return deleted_at(pod) is not None or pod.phase == "Failed" or bool(trainer[-1].exit_code)


def _without_a_controller(context: JobContext, current: list[PodFact], analyses: list[IncidentAnalysis]) -> State:
    """Infers the state from the pods' phases or, with only logs, from whether they end in an error."""
    phases = {pod.phase for pod in current}
    if "Running" in phases:
        return "running"
    unrecovered = bool(analyses) and analyses[-1].incident.recovered_at is None
    if "Pending" in phases or (unrecovered and phases <= {""} and _kept_from_starting(analyses[-1].cause.signal)):
        return "pending"
    if unrecovered or "Failed" in phases:
        return "failed"
    if phases == {"Succeeded"}:
        return "succeeded"
    return "running" if current and all(_was_last_training(context, pod) for pod in _with_logs(context)) else "unknown"


def _kept_from_starting(cause: Signal) -> bool:
    """Whether the cause stopped a pod from starting. An evicted pod may have run, though no event shows it."""
    if cause.pod is None:
        return cause.category in ("admission", "config_error", "unschedulable") and cause.basis == "cluster"
    return cause.attempt.launcher_attempt == BEFORE_START and cause.basis != "cluster"


def _with_logs(context: JobContext) -> list[PodFact]:
    return [pod for pod in context.current if context.logs(pod)] or context.current


def _was_last_training(context: JobContext, pod: PodFact) -> bool:
    """Whether a log ends in a training step. Any other last line may be an error that we do not recognise."""
    return any(_TRAINING_STEP.search(log.summary.last_line) for log in context.logs(pod).values())
