"""What in a verdict is worth an alert. It reads no database, as it runs on every change of every job."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from django.conf import settings

from alerts.models import Kind
from diagnosis.categories import CATEGORIES
from diagnosis.verdict import FINISHED, Finding, FirstFailure, Incident, Verdict

SETTLE = timedelta(seconds=10)  # for logs, and for the cause that is reported after its victims
STEADY, STEADY_AT_MOST = timedelta(minutes=5), timedelta(hours=1)

_FINDINGS = {
    ("unbounded_retries", "critical"): Kind.LOOP,
    ("backoff_nearly_spent", "warning"): Kind.BACKOFF,
} | {
    (code, severity): Kind.STUCK
    for code in ("stuck_pending", "stalled", "replica_dead_job_running", "never_started")
    for severity in ("warning", "critical")
}


class Reason(NamedTuple):
    kind: Kind
    at: datetime  # when it came about, to tell news from history
    wait: timedelta = SETTLE


def reasons(verdict: Verdict, previous: Verdict | None, now: datetime) -> Iterator[Reason]:
    """What holds of `verdict`, and did not of `previous`."""
    last = verdict.incidents[-1] if verdict.incidents else None
    began = (last and last.began_at) or verdict.created_at or now
    if verdict.state == "failed" and not (previous and previous.state == "failed"):
        yield Reason(Kind.FAILED, verdict.ended_at or began)
    if verdict.state not in FINISHED and _has_a_new_incident(verdict, previous):
        yield Reason(Kind.INCIDENT, began)
    known = {finding.code for _, finding in findings(previous)} if previous else set()
    for kind, finding in findings(verdict):
        if finding.code not in known:
            at = _stuck_at(finding, verdict, previous, now) if kind == Kind.STUCK else began
            yield Reason(kind, at, max(SETTLE, at - now) if kind == Kind.STUCK else SETTLE)
    if previous and _has_another_culprit(verdict, previous):
        yield Reason(Kind.CORRECTION, now)
    if is_well(verdict) and not (previous and is_well(previous) and _progress(previous) == _progress(verdict)):
        yield Reason(Kind.RECOVERED, now, _time_to_prove_itself(verdict))


def findings(verdict: Verdict) -> list[tuple[Kind, Finding]]:
    live = [] if verdict.state in FINISHED else verdict.findings
    return [(kind, finding) for finding in live if (kind := _FINDINGS.get((finding.code, finding.severity)))]


def is_well(verdict: Verdict) -> bool:
    if verdict.state != "running":
        return verdict.state == "succeeded"
    failing = bool(verdict.incidents) and verdict.incidents[-1].recovered_at is None
    return not failing and all(kind != Kind.STUCK for kind, _ in findings(verdict))


def is_doubtful(failure: FirstFailure) -> bool:
    """A lost node looks like a hang until Kubernetes marks it, half a minute after the job has failed."""
    return failure.by_elimination or failure.confidence == "low" or (not failure.pod and failure.blame == "open")


def culprit(incident: Incident | None) -> str:
    if incident is None:
        return "no failure"
    failure = incident.first_failure
    return f"{failure.pod or 'no pod'} ({CATEGORIES[failure.category].title})"


def _has_a_new_incident(verdict: Verdict, previous: Verdict | None) -> bool:
    """One that only has a new id, or was split off before the latest, is no news."""
    before = previous.incidents if previous else []
    grew = verdict.incident_count > (previous.incident_count if previous else 0)
    return grew and all(verdict.incidents[-1].id != each.id for each in before)


def _has_another_culprit(verdict: Verdict, previous: Verdict) -> bool:
    now = {incident.id: culprit(incident) for incident in verdict.incidents}
    return any(now.get(incident.id) != culprit(incident) for incident in previous.incidents)


def _stuck_at(finding: Finding, verdict: Verdict, previous: Verdict | None, now: datetime) -> datetime:
    """It may lie ahead: a bad image is a finding at once, but is told as an incident until it has lasted."""
    patience = {"stuck_pending": settings.PENDING_AFTER, "stalled": settings.STALLED_AFTER}.get(finding.code, 0)
    since = max((step.at for step in finding.evidence if step.at), default=None)
    if since is None:
        return now if previous else verdict.created_at or now
    return min(since, now) + timedelta(seconds=patience)


def _progress(verdict: Verdict) -> tuple[str, int]:
    return verdict.state, verdict.incident_count


def _time_to_prove_itself(verdict: Verdict) -> timedelta:
    """A job that crashes every ten minutes has not recovered after five."""
    if verdict.state == "succeeded":
        return SETTLE
    times = [incident.began_at for incident in verdict.incidents[-2:] if incident.began_at]
    return min(max(STEADY, 2 * (times[-1] - times[0])), STEADY_AT_MOST) if times else STEADY
