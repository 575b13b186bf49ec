"""Decides which changes of a verdict raise an alert. It reads no database, as it runs on every change of a job."""

import logging
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from django.conf import settings

from alerts.models import Kind
from alerts.notification import Cause
from diagnosis.categories import BLAMES, CATEGORIES
from diagnosis.verdict import FINISHED, Finding, FirstFailure, Incident, Verdict

logger = logging.getLogger(__name__)

SETTLE = timedelta(seconds=10)  # time for logs to arrive, and for a cause that is reported after its victims
# How long a job must run without trouble to count as recovered.
STEADY, STEADY_AT_MOST = timedelta(minutes=5), timedelta(hours=1)
NO_STEPS = timedelta(minutes=5)  # the wait for a job that logs but makes no steps, as it may be evaluating
CORRECTED_BY = ", on the word of "  # marks a culprit that a person's correction named

_NEVER = datetime.min.replace(tzinfo=UTC)
_FINDINGS = {
    ("unbounded_retries", "critical"): Kind.LOOP,
    ("backoff_nearly_spent", "warning"): Kind.BACKOFF,
    ("loss_diverged", "critical"): Kind.LOSS_DIVERGED,
    ("loss_diverged", "warning"): Kind.LOSS_DIVERGED,
    ("not_resumed", "warning"): Kind.NOT_RESUMED,
    ("slowed_down", "warning"): Kind.SLOWED_DOWN,
    ("on_faulty_node", "critical"): Kind.ON_FAULTY_NODE,
} | {
    (code, severity): Kind.STUCK
    for code in ("stuck_pending", "stalled", "replica_dead_job_running", "never_started")
    for severity in ("warning", "critical")
}
FINDING_KINDS = tuple(dict.fromkeys(_FINDINGS.values()))
# A job has not recovered while one of these holds.
UNHEALTHY = (Kind.STUCK, Kind.LOSS_DIVERGED, Kind.SLOWED_DOWN, Kind.ON_FAULTY_NODE)
_DATED_BY_EVIDENCE = (*UNHEALTHY, Kind.NOT_RESUMED)


class Reason(NamedTuple):
    """A reason to raise an alert."""

    kind: Kind
    at: datetime  # when it happened; old events raise no alert
    wait: timedelta = SETTLE  # until the alert is due


def reasons(verdict: Verdict, previous: Verdict | None, now: datetime) -> list[Reason]:
    """The reasons that apply to `verdict` and did not apply to `previous`."""
    found: list[Reason] = []
    for rule in (_failed, _new_incident, _new_findings, _correction, _recovery):
        try:
            found += rule(verdict, previous, now)
        except Exception:  # a bug in one rule must not silence the others
            logger.exception("Cannot apply an alert rule to %s/%s (%s)", verdict.namespace, verdict.name, verdict.uid)
    return found


def since(found: list[Reason], verdict: Verdict, previous: Verdict, start: datetime) -> list[Reason]:
    """The reasons whose events happened at `start` or later."""
    return [reason for reason in found if _happened_at(reason, verdict, previous) >= start]


def findings(verdict: Verdict) -> list[tuple[Kind, Finding]]:
    live = [] if verdict.state in FINISHED else verdict.findings
    return [(kind, finding) for finding in live if (kind := _FINDINGS.get((finding.code, finding.severity)))]


def is_healthy(verdict: Verdict) -> bool:
    if verdict.state != "running":
        return verdict.state == "succeeded"
    failing = bool(verdict.incidents) and verdict.incidents[-1].recovered_at is None
    return not failing and all(kind not in UNHEALTHY for kind, _ in findings(verdict))


def is_doubtful(failure: FirstFailure) -> bool:
    """Whether the cause may yet change. A lost node looks like a hang for half a minute, until Kubernetes marks it."""
    return failure.by_elimination or failure.confidence == "low" or (not failure.pod and failure.blame == "open")


def culprit(incident: Incident | None) -> str:
    """Who is blamed for an incident, as text. It is stored with an alert and compared, so keep its format."""
    if incident is None:
        return "no failure"
    failure = incident.first_failure
    whose = CORRECTED_BY + failure.correction.by if failure.correction else ""
    meaning = CATEGORIES[failure.category]
    blame = "" if failure.blame == meaning.blame else f", {BLAMES[failure.blame]}"
    return f"{failure.pod or 'no pod'} ({meaning.title}{blame}){whose}"


def cause(incident: Incident | None, verdict: Verdict) -> Cause:
    if incident is None:
        return Cause("open", gpus=verdict.gpus)
    failure = incident.first_failure
    return Cause(failure.blame, failure.category, failure.confidence, verdict.gpus)


def recovery(verdict: Verdict, now: datetime) -> list[Reason]:
    return list(_recovery(verdict, None, now))


def _failed(verdict: Verdict, previous: Verdict | None, now: datetime) -> Iterator[Reason]:
    if verdict.state == "failed" and not (previous and previous.state == "failed"):
        yield Reason(Kind.FAILED, verdict.ended_at or _began(verdict, now))


def _new_incident(verdict: Verdict, previous: Verdict | None, now: datetime) -> Iterator[Reason]:
    """An incident is not new if only its id changed, or if it was split off from before the latest one."""
    before = previous.incidents if previous else []
    grew = verdict.incident_count > (previous.incident_count if previous else 0)
    if verdict.state not in FINISHED and grew and all(verdict.incidents[-1].id != each.id for each in before):
        yield Reason(Kind.INCIDENT, _began(verdict, now))


def _new_findings(verdict: Verdict, previous: Verdict | None, now: datetime) -> Iterator[Reason]:
    known = {finding.code for _, finding in findings(previous)} if previous else set()
    for kind, finding in findings(verdict):
        if finding.code in known:
            continue
        if kind in _DATED_BY_EVIDENCE:
            at = _stuck_at(finding, verdict, previous, now)
            yield Reason(kind, at, max(SETTLE, at - now))
        else:
            yield Reason(kind, _began(verdict, now))


def _correction(verdict: Verdict, previous: Verdict | None, now: datetime) -> Iterator[Reason]:
    if previous and _corrected(verdict, previous):
        yield Reason(Kind.CORRECTION, now)


def _corrected(verdict: Verdict, previous: Verdict) -> list[Incident]:
    culprits = {incident.id: culprit(incident) for incident in verdict.incidents}
    return [incident for incident in previous.incidents if culprits.get(incident.id) != culprit(incident)]


def _happened_at(reason: Reason, verdict: Verdict, previous: Verdict) -> datetime:
    """When the underlying event happened. A follow-up's own `at` is only when we noticed it."""
    if reason.kind == Kind.CORRECTION:
        return max(incident.began_at or _NEVER for incident in _corrected(verdict, previous))
    was_stuck = any(kind in UNHEALTHY for kind, _ in findings(previous))  # the end of a finding has no timestamp
    if reason.kind == Kind.RECOVERED and not was_stuck:
        return verdict.ended_at or next((each.recovered_at for each in reversed(verdict.incidents)), None) or _NEVER
    return reason.at


def _recovery(verdict: Verdict, previous: Verdict | None, now: datetime) -> Iterator[Reason]:
    if is_healthy(verdict) and not (previous and is_healthy(previous) and _progress(previous) == _progress(verdict)):
        yield Reason(Kind.RECOVERED, now, _recovery_wait(verdict))


def _began(verdict: Verdict, now: datetime) -> datetime:
    return (verdict.incidents[-1].began_at if verdict.incidents else None) or verdict.created_at or now


def _stuck_at(finding: Finding, verdict: Verdict, previous: Verdict | None, now: datetime) -> datetime:
    """When a finding has lasted long enough for its alert. This may be in the future, as for a bad image."""
    patience = {"stuck_pending": settings.PENDING_AFTER, "stalled": settings.STALLED_AFTER}.get(finding.code, 0)
    if (finding.code, finding.severity) == ("stalled", "warning"):
        patience = min(patience, NO_STEPS.seconds)
    since = max((step.at for step in finding.evidence if step.at), default=None)
    if since is None:
        return now if previous else verdict.created_at or now
    return min(since, now) + timedelta(seconds=patience)


def _progress(verdict: Verdict) -> tuple[str, int]:
    return verdict.state, verdict.incident_count


def _recovery_wait(verdict: Verdict) -> timedelta:
    """How long a job must stay healthy. One that crashes every ten minutes has not recovered after five."""
    if verdict.state == "succeeded":
        return SETTLE
    times = [incident.began_at for incident in verdict.incidents[-2:] if incident.began_at]
    return min(max(STEADY, 2 * (times[-1] - times[0])), STEADY_AT_MOST) if times else STEADY
