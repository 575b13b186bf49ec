"""Findings about the retry budget."""

from diagnosis import retries
from diagnosis.categories import EVICTIONS
from diagnosis.context import JobContext
from diagnosis.findings.diagnosed_job import DiagnosedJob, incident_steps
from diagnosis.incidents.describing import IncidentAnalysis
from diagnosis.kinds import container_restarts
from diagnosis.kinds.tally import Counter
from diagnosis.verdict import Finding, Incident, Severity, Step
from diagnosis.words import count

_CRASHES_TO_ALLOW = 2
_LOOP_INCIDENTS = 2  # this many uncounted retries of the job's own faults make a loop
_LOOP_RETRIES = 5  # this many retries of each replica within one incident are more than a recovery takes
_NO_HIGHER_LIMIT = "A higher limit would be refused or ignored for this job. Have whatever submits it try again."


def _rule(counter: Counter) -> list[Step]:
    return [Step(source="spec", text=counter.rule)]


def _limit_for(counter: Counter, cost: int) -> int:
    """The limit at which the job survives two crashes, and the third ends it."""
    # Under restartPolicy Never the fix is to restart in place, and such a job fails on reaching its limit.
    in_place = counter.ends_on_reaching or counter.field == "restartPolicy"
    return cost * (_CRASHES_TO_ALLOW + in_place)


def _was_retried_without_limit(context: JobContext, analysis: IncidentAnalysis) -> bool:
    """False if a limit counted the failure: that brings the job's end nearer, whatever its other budgets allow."""
    failure, incident = analysis.cause.signal, analysis.incident
    own_fault = failure.basis != "cluster" and not failure.restarted
    unbounded = incident.uncounted or (incident.counted and context.tally.counters[0].unlimited)
    return own_fault and not incident.ended_job and bool(unbounded)


def _why_unbounded(counter: Counter) -> str:
    if counter.field == container_restarts.FIELD:
        return "its container has a restart policy of its own, which no limit counts"
    if counter.field == "restartPolicy" and not counter.limit:
        return "its restartPolicy knows no limit"
    return f"no {counter.field} is set" if counter.limit is None else f"its policy ignores the limit of {counter.limit}"


def unbounded_retries(job: DiagnosedJob) -> Finding | None:
    context, verdict = job.context, job.verdict
    counter = next((counter for counter in context.tally.counters if counter.unlimited), None)
    if context.kind.deadline or context.kind.serves or not context.tally.counters:
        return None
    if counter is None:
        return _loop_past_the_limit(job)
    retried = [analysis for analysis in job.analyses if _was_retried_without_limit(context, analysis)]
    if not retried and not job.is_live:
        return None
    why = _why_unbounded(counter)
    severity: Severity = "info"
    message = f"Nothing limits this job's retries: {why}."
    if retried and verdict.state != "succeeded":
        severity = "critical" if len(retried) > 1 and job.is_live else "warning"
        will = "will" if job.is_live else "was set to"
        failures = count(len(retried) + verdict.incident_count - len(verdict.incidents), "failure")
        message = f"Retried after {failures}, and nothing {will} stop it: {why}."
    if severity != "critical" and (retries := _retries_without_recovery(job)):
        severity = "critical"
        message = f"Retried {retries:,} times without recovering from one failure, and nothing will stop it: {why}."
    advice, fix = _how_to_limit(job, counter, urgent=severity == "critical")
    evidence = _rule(counter) + incident_steps(retried)
    return Finding(
        code="unbounded_retries", severity=severity, message=message, advice=advice, fix=fix, evidence=evidence
    )


def _how_to_limit(job: DiagnosedJob, counter: Counter, *, urgent: bool) -> tuple[str, str]:
    """The advice and the fix. Deletion is offered only for a job that is looping now.

    Any other job may be healthy, or its name may belong to another job by now.
    """
    limit = _limit_for(counter, max(job.verdict.replicas, 1))
    if counter.field != container_restarts.FIELD and (fix := job.fix_for_limit(limit)):
        return "Give it a limit that its controller obeys.", job.yaml(fix)
    if urgent:
        return "Stop it, or narrow the rule that retries it.", job.delete_command
    return "Narrow the rule that retries it.", job.kubectl("get", job.resource, "-o", "yaml")


def _retries_without_recovery(job: DiagnosedJob) -> int:
    """The retries in an ongoing incident, if they amount to a loop, as when peers keep crashing for lack of one pod."""
    if not job.is_live or not job.analyses or (latest := job.analyses[-1].incident).recovered_at:
        return 0
    retries = latest.counted + latest.uncounted
    return retries if retries >= _LOOP_RETRIES * max(job.verdict.replicas, 1) else 0


def _loop_past_the_limit(job: DiagnosedJob) -> Finding | None:
    """The job has a limit, but the way in which it keeps failing is exempt from it."""
    context = job.context
    recent = job.analyses[-_LOOP_INCIDENTS - 1 :]  # the latest may not have been retried yet
    free = [analysis for analysis in recent if _was_not_counted(context, analysis)]
    if not job.is_live or len(free) < _LOOP_INCIDENTS or recent[-1].incident.counted:
        return None
    return Finding(
        code="unbounded_retries", severity="critical",
        message="It keeps failing in a way that its controller retries without counting, so nothing will stop it.",
        advice="Stop it until the cause is mended. A deadline would bound such a loop.",
        fix=job.delete_command,
        evidence=_rule(context.tally.counters[0]) + incident_steps(free),
    )  # fmt: skip


def _was_not_counted(context: JobContext, analysis: IncidentAnalysis) -> bool:
    """True if a policy ignores the exit code, or an init container failed: Kubeflow does not count Pending pods."""
    incident, failure = analysis.incident, analysis.cause.signal
    own_exit = incident.first_failure.blame == "job" or incident.first_failure.category == "unknown"
    if incident.counted or failure.restarted or not own_exit or failure.pod is None:
        return False
    charged = any(spend.pod_uid == failure.pod.uid for counter in context.tally.counters for spend in counter.spends)
    never_charged_init = failure.pod.phase == "Pending" and bool(failure.exit_code) and not charged
    return bool(incident.uncounted) or (never_charged_init and context.tally.counters[0].field == "backoffLimit")


def _higher_limit(job: DiagnosedJob, top: Counter) -> tuple[int, str]:
    """The limit to suggest, and what it lets the job survive. All of a job's findings suggest the same one."""
    never = top.field == "restartPolicy"
    cost = max(job.verdict.replicas if never else top.cost, retries.cost(top, job.analyses))
    limit = _limit_for(top, cost)
    if never or limit > (top.limit or 0):
        return limit, "two crashes"
    return (top.limit or 0) + cost, "one more crash"


def _spent_the_limit(top: Counter, spenders: list[IncidentAnalysis]) -> Incident | None:
    """The one incident that spent the whole limit. A limit of 1 is worth reporting only if it ended the job."""
    if not top.limit or top.fails_at is None:
        return None
    if top.left <= 0 and len(spenders) == 1:
        return spenders[0].incident
    return next((analysis.incident for analysis in spenders if analysis.incident.counted >= top.limit > 1), None)


def backoff_nearly_spent(job: DiagnosedJob) -> Finding | None:
    context, verdict = job.context, job.verdict
    if not context.tally.counters or verdict.kind == "Pod":
        return None
    top = context.tally.counters[0]
    spenders = [analysis for analysis in job.analyses if analysis.incident.counted]
    spent_by_one = None if job.is_live else _spent_the_limit(top, spenders)
    if not (spent_by_one or (job.is_live and verdict.retries.incidents_left == 0 and top.left > 0)):
        return None
    never = top.field == "restartPolicy"
    setting, cost = f"{top.field} {top.limit}", retries.cost(top, job.analyses)
    if never:
        message = top.rule
    elif spent_by_one:
        message = f"One incident spent all of {setting}: it counted as {count(spent_by_one.counted, 'failure')}."
    elif top.counted and top.left > 1:
        message = f"{top.left:.0f} more failures end the job, and one crash of all its replicas counts as {cost}."
    elif top.counted:
        message = "The next failure ends the job."
    elif cost > 1 and top.limit:
        message = f"{setting} cannot survive one crash of {cost:,} replicas, because each of them counts."
    else:
        message = f"With {setting}, the first failure ends the job."
    limit, gain = _higher_limit(job, top)
    fix = job.fix_for_limit(limit)
    if not (fix or top.counted):
        return None  # nothing has gone wrong, and nothing can be changed
    advice = f"{'Restart in place with a limit of' if never else 'Raise the limit to'} {limit} to survive {gain}."
    return Finding(
        code="backoff_nearly_spent",
        severity="warning" if top.counted else "info",
        message=message,
        advice=advice if fix else _NO_HIGHER_LIMIT,
        fix=job.yaml(fix),
        evidence=_rule(top) + incident_steps(spenders),
    )


def disruptions_consume_backoff(job: DiagnosedJob) -> Finding | None:
    context = job.context
    evictions = [c for c in job.analyses if c.incident.first_failure.category in EVICTIONS and c.incident.counted]
    if not evictions or job.verdict.kind == "Pod" or context.tally.counters[0].fails_at is None:
        return None
    top, spent = context.tally.counters[0], sum(analysis.incident.counted for analysis in evictions)
    limit, gain = _higher_limit(job, top)
    advice, fix = "Have the controller leave evicted pods out of its count.", job.fix_for_evictions()
    if not fix or context.tally.free_pods & {analysis.incident.first_failure.pod_uid for analysis in evictions}:
        advice = (
            f"What an eviction sets off counts like any failure here. Raise the limit to {limit} to survive {gain}."
        )
        fix = job.fix_for_limit(limit)
    elif top.cost > 1:
        advice += f" Peers that crash with them still count: a limit of {limit} survives {gain}."
    return Finding(
        code="disruptions_consume_backoff",
        severity="warning",
        message=f"The cluster caused {count(spent, 'failure')} that counted against the job's limit.",
        advice=advice if fix else _NO_HIGHER_LIMIT,
        fix=job.yaml(fix),
        evidence=incident_steps(evictions),
    )
