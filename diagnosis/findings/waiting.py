"""Jobs and pods that have not started."""

from diagnosis.categories import CATEGORIES
from diagnosis.context import JobContext
from diagnosis.detectors import starts, whole_job
from diagnosis.facts import PodFact
from diagnosis.findings.diagnosed_job import DiagnosedJob
from diagnosis.findings.flyte import PROPELLER
from diagnosis.kinds.fix import Fix
from diagnosis.pods import created_at, main_runs
from diagnosis.shortening import shortened
from diagnosis.signals import step
from diagnosis.times import duration
from diagnosis.verdict import Finding, Severity
from diagnosis.words import count

_FLYTE_TIMEOUT = 60.0  # the default of plugins.kf-operator.timeout


def too_large_for_its_queue(job: DiagnosedJob) -> Finding | None:
    """Kueue gives a reason for each pod set and flavor. Waiting helps only if one is about quota that is in use."""
    context = job.context
    if context.pods or job.verdict.state != "suspended":
        return None
    refusals = (each.current("QuotaReserved") for each in context.facts.controllers if each.kind == "Workload")
    for refusal in (each for each in refusals if each and each.status == "False"):
        for part in refusal.message.split("couldn't assign flavors to "):
            if "maximum capacity" in part and "unused quota" not in part:
                return Finding(
                    code="never_started",
                    severity="warning",
                    message=f"The job asks for more than its queue can ever give: {shortened(part.strip('; '))}.",
                    advice="Ask for less, or raise the ClusterQueue's quota.",
                    fix=job.kubectl("describe", "workloads.kueue.x-k8s.io"),
                    evidence=[step("condition", "Kueue has not admitted it.", refusal.time)],
                )
    return None


def never_started(job: DiagnosedJob) -> Finding | None:
    context, verdict, root = job.context, job.verdict, job.context.kind.root
    if context.pods or job.analyses or not root.changes or verdict.state in ("succeeded", "failed", "running"):
        return None
    since, suspended = root.created or root.seen, context.kind.is_suspended
    if context.kind.has_started:
        return None
    since = since if suspended or not context.kind.suspensions else context.kind.suspensions[-1][1] or since
    by_flyte = verdict.run is not None and verdict.run.system == "flyte" and root.api_version.startswith("kubeflow.org")
    patience = _FLYTE_TIMEOUT if by_flyte else context.patience.suspended if suspended else context.patience.pending
    if job.is_live and not job.has_lasted(since, patience):
        return None
    awaited = "" if suspended else context.kind.waits_for
    how = "suspended" if suspended else f"waiting for {awaited}" if awaited else "untouched by its operator"
    length = (
        f"for {duration(context.ending.at - since)} and then deleted"
        if context.ending
        else f"for over {duration(patience)}"
    )
    # Pods may have come and gone while we were not watching.
    saw_it_all = not any(gap.lost for gap in context.gaps)
    opening = "The job never started: it" if saw_it_all else "The job was not seen to start. As far as we saw, it"
    message = f"{opening} {'was' if context.ending else 'has been'} {how} {length}."
    queue = root.labels.get("kueue.x-k8s.io/queue-name")
    advice = f"See why Kueue has not admitted it from queue {queue}." if queue else "Resume it, or see what holds it."
    fix = job.kubectl("describe", "workloads.kueue.x-k8s.io" if queue else job.resource)
    if awaited:
        advice, fix = f"See whether {awaited} exists and is ready.", job.kubectl("describe", awaited)
    elif not suspended:
        advice = "Check that its operator is running and watches this namespace."
    if by_flyte:
        message += (
            " Flyte gives up on a job with no start time after plugins.kf-operator.timeout, one minute by default, with"
            ' "kubeflow operator hasn\'t updated the … custom resource since creation time".'
        )
        advice = "Raise the timeout above the longest wait in the queue. Flyte 1 spares suspended jobs from v1.15.2."
        fix = Fix({"plugins": {"kf-operator": {"timeout": "24h"}}}, where=PROPELLER).text()
    if saw_it_all:
        evidence = [step("condition", "No pod was ever created for it.")]
    else:
        evidence = [step("missing", "No pod of it was seen, but part of its life was not watched.")]
    return Finding(code="never_started", severity="warning", message=message, advice=advice, fix=fix, evidence=evidence)


def stuck_pending(job: DiagnosedJob) -> Finding | None:
    context = job.context
    if not job.is_live or job.verdict.state == "suspended":
        return None
    waiting = [pod for pod in context.current if pod.alive and not pod.deleting and not main_runs(pod)]
    waiting = [pod for pod in waiting if pod.phase == "Pending"]
    held = job.gpus_held
    holding = f" Meanwhile the job holds {count(held, 'GPU')}." if held else ""
    if refusals := whole_job.refusals(context):
        event = refusals[-1]
        return Finding(
            code="stuck_pending", severity="warning", message=f"Pods cannot be created: {event.message}{holding}",
            advice=CATEGORIES["admission"].advice, fix=job.kubectl("describe", "resourcequota,limitrange"),
            evidence=[step("event", event.message, event.last_at, None)],
        )  # fmt: skip
    if not waiting:
        return _gang_not_placed(job)
    blockers = [(pod, found) for pod in waiting if (found := _current_blocker(context, pod))]
    slowest = max(waiting, key=_init_has_failed)
    pod, blocker = min(blockers, key=lambda pair: (not pair[1].is_error, pair[1].since), default=(slowest, None))
    lasted = job.has_lasted(blocker.since if blocker else created_at(pod), context.patience.pending)
    in_error = blocker.is_error if blocker else _init_has_failed(pod)
    if not (blocker or lasted or in_error):
        return None
    severity: Severity = "warning" if lasted or in_error else "info"
    if lasted and context.training and held:
        severity = "critical"
    why = blocker.message.rstrip(".") if blocker else _slow_start(pod)
    who = pod.name if len(waiting) == 1 else f"{pod.name} and {count(len(waiting) - 1, 'other pod')}"
    return Finding(
        code="stuck_pending", severity=severity, message=f"{who} cannot start: {why}.{holding}",
        advice=blocker.advice if blocker else "See what the pod is waiting for.",
        fix=job.kubectl("describe", f"pod/{pod.name}"),
        evidence=[step(blocker.source if blocker else "condition", why, blocker and blocker.since, pod)],
    )  # fmt: skip


def _gang_not_placed(job: DiagnosedJob) -> Finding | None:
    """Volcano makes no pods for a gang that its queue has no room for."""
    waiting = whole_job.waiting_gang(job.context)
    if waiting is None:
        return None
    group, condition = waiting
    lasted = job.has_lasted(condition.time, job.context.patience.pending)
    return Finding(
        code="stuck_pending", severity="warning" if lasted else "info",
        message=f"The gang cannot be placed: {condition.message}", advice="Free or add capacity, or ask for less.",
        fix=job.kubectl("describe", f"podgroups.scheduling.volcano.sh/{group.name}"),
        evidence=[step("condition", condition.message, condition.time)],
    )  # fmt: skip


def _init_has_failed(pod: PodFact) -> bool:
    """Whether an init container has failed and has not succeeded since."""
    passed = {run.container for run in pod.runs if run.exit_code == 0}
    passed |= {container.name for container in pod.containers if container.role == "sidecar"}
    return any(run.exit_code and run.container not in passed for run in pod.runs)


def _current_blocker(context: JobContext, pod: PodFact) -> starts.Blocker | None:
    found = starts.find_blocker(context, pod)
    return found if found and starts.cleared_at(context, pod, found) is None else None


def _slow_start(pod: PodFact) -> str:
    if pod.runs:
        return f"init container {pod.runs[-1].container} has not succeeded"
    return "its containers are still being created" if pod.node else "it has not been scheduled"
