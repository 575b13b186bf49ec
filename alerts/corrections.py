"""Finds the incident that an alert was about. If that incident's culprit changes later, a correction is sent."""

from datetime import datetime

from alerts import rules
from alerts.models import Alert, Kind
from diagnosis.verdict import Incident, Verdict
from history.models import Job, storable


def incident_of(alert: Alert, verdict: Verdict) -> Incident | None:
    """The alert's incident, or the one with the same number if regrouping has changed its id."""
    by_id = (each for each in verdict.incidents if each.id == alert.incident_id)
    by_number = (each for each in verdict.incidents if each.number == alert.incident_number)
    return next(by_id, None) or next(by_number, None)


def incident_or_latest(alert: Alert, verdict: Verdict) -> Incident | None:
    return incident_of(alert, verdict) or next(reversed(verdict.incidents), None)


def suppress(job: Job, verdict: Verdict, previous: Verdict, redone_before: datetime) -> None:
    """Keeps a verdict that is redone after an upgrade from sending corrections, now or later.

    It records the new culprits on the job's old alerts, as if those had been sent. Recent incidents are left alone, and
    so are corrections that were already waiting.
    """
    alerts = list(job.alerts.all())
    waiting = {each.route_id for each in alerts if each.kind == Kind.CORRECTION and each.status == Alert.Status.PENDING}
    for alert in (each for each in alerts if each.culprit):
        old_incident = incident_or_latest(alert, previous)
        was_pending = alert.route_id in waiting and alert.culprit != rules.culprit(old_incident)
        is_recent = (
            old_incident is not None and old_incident.began_at is not None and old_incident.began_at >= redone_before
        )
        if was_pending or is_recent:
            continue
        if incident := incident_or_latest(alert, verdict):
            alert.incident_id, alert.incident_number = incident.id, incident.number
        alert.culprit = storable(rules.culprit(incident)) if incident else ""
        alert.save(update_fields=["incident_id", "incident_number", "culprit"])
