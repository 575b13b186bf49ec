"""Writes alerts in the same transaction as the event that raised them, so that a crash loses none."""

import logging
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import InterfaceError, OperationalError, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from alerts import corrections, filters, routes, rules
from alerts.models import FOLLOW_UPS, Alert, Kind, Mute, Route, subject_of
from alerts.notification import Cause
from diagnosis.masking import mask
from diagnosis.verdict import Verdict
from history.models import Job

logger = logging.getLogger(__name__)

TIMESTAMP_TOLERANCE = timedelta(seconds=2)  # Kubernetes' timestamps have whole seconds only
RECENT = timedelta(minutes=15)  # a job that started and failed while firstfault restarted still gets its alert
STALE = timedelta(days=1)
KEEP = timedelta(days=30)
DELIVERED = (Alert.Status.SENT, Alert.Status.MERGED)


def on_verdict(
    job: Job, verdict: Verdict, previous: Verdict | None, redone_before: datetime | None = None, **_: Any
) -> None:
    if job.imported or settings.DEMO:
        return
    try:
        reasons = rules.reasons(verdict, previous, timezone.now())
        if previous and redone_before:
            reasons = rules.since(reasons, verdict, previous, redone_before)
            with transaction.atomic():
                corrections.suppress(job, verdict, previous, redone_before)
        if reasons:
            with transaction.atomic():
                _write(job, verdict, reasons, is_first=previous is None)
        if previous and _causes(verdict) != _causes(previous):
            with transaction.atomic():
                reconsider(job, verdict, previous, redone_before)
    except (OperationalError, InterfaceError):
        raise  # temporary: the verdict and its alerts are saved together on the next try
    except Exception:  # raising would fail on every try, and the job would never get a verdict
        logger.exception("Cannot write the alerts of %s/%s (%s)", job.namespace, job.name, job.uid)


def _write(job: Job, verdict: Verdict, reasons: list[rules.Reason], *, is_first: bool) -> None:
    now, subject, all_routes = timezone.now(), subject_of(job), routes.current()
    if not all_routes or Mute.objects.filter(subject=subject).exists():
        return
    earliest = max(now - STALE, min(job.noticed_at, now - RECENT))
    last = verdict.incidents[-1] if verdict.incidents else None
    for route in all_routes:
        # An old job's events may be dated by when we first listed them, which makes them look new.
        predates_route = is_first and job.created_at < route.created_at.replace(microsecond=0)
        since = now if predates_route else max(earliest, route.created_at) - TIMESTAMP_TOLERANCE
        for kind, at, wait in reasons:
            if at >= since and routes.wants(route, kind, job.cluster, job):
                alert = Alert(route=route, kind=kind, subject=subject, cluster=job.cluster, job=job, due_at=now + wait)
                alert.incident_id, alert.incident_number = (last.id, last.number) if last else ("", 0)
                add(alert)


def _causes(verdict: Verdict) -> list[Cause]:
    return [rules.cause(incident, verdict) for incident in verdict.incidents]


def reconsider(job: Job, verdict: Verdict, previous: Verdict, redone_before: datetime | None) -> None:
    """Raises again the alerts that a route's filters left out, if they pass them now."""
    now = timezone.now()
    since = max(now - STALE, redone_before or now - STALE)
    # The lock waits for a sender that is filtering one of these out by the previous verdict right now.
    rows = job.alerts.filter(Q(left_out=True) | Q(status=Alert.Status.PENDING), raised_at__gte=since)
    left_out = [alert for alert in rows.select_for_update().order_by("id") if alert.left_out]
    by_id = {route.id: route for route in routes.current()} if left_out else {}
    for alert in left_out:
        route = by_id.get(alert.route_id)
        was, cause = (rules.cause(corrections.incident_or_latest(alert, each), each) for each in (previous, verdict))
        if route is None or route.paused_at or cause == was or filters.rejecting_filter(route, cause):
            continue
        alert.status, alert.left_out, alert.closed_at, alert.note = Alert.Status.PENDING, False, None, ""
        alert.due_at, alert.culprit = now + rules.SETTLE, ""
        alert.save()
        # Any earlier recovery was dropped, as the route had got no warning.
        for kind, _, wait in rules.recovery(verdict, now):
            if routes.wants(route, kind, job.cluster, job):
                about = {"subject": alert.subject, "cluster": job.cluster, "job": job}
                add(Alert(route=route, kind=kind, due_at=now + wait, **about))


def add(alert: Alert) -> None:
    """Queues an alert. If one of the same kind is waiting, that is updated instead, so crash loops add no rows."""
    earlier = Alert.objects.filter(route=alert.route, subject=alert.subject)
    if alert.kind in FOLLOW_UPS and not earlier.exists():
        return
    # An alert that has been tried is left alone, as its message may already be on the way.
    waiting = earlier.filter(kind=alert.kind, status=Alert.Status.PENDING, attempts=0)
    if alert.job:
        waiting.exclude(job=alert.job).update(
            job=alert.job, incident_id=alert.incident_id, incident_number=alert.incident_number,
            raised_at=alert.raised_at, due_at=alert.due_at,
        )  # fmt: skip
    # These kinds are sent only if their condition lasts, so each new occurrence restarts the wait.
    must_last = alert.kind not in (Kind.FAILED, Kind.LOOP, Kind.BACKOFF, Kind.INCIDENT)
    if not waiting.update(**{"due_at": alert.due_at} if must_last else {"job": alert.job}):
        alert.save()


def delivered(route: Route, subject: str) -> QuerySet[Alert]:
    """The alerts on a subject that the route has received, the newest first."""
    return Alert.objects.filter(route=route, subject=subject, status__in=DELIVERED).order_by("-closed_at", "-id")


def log() -> QuerySet[Alert]:
    """The delivery log. It hides follow-ups that are not yet triaged, as most of those are dropped."""
    return Alert.objects.exclude(kind__in=FOLLOW_UPS, status=Alert.Status.PENDING, attempts=0)


def overdue(now: datetime) -> QuerySet[Alert]:
    """The pending alerts that should have been sent by now."""
    return Alert.objects.filter(Q(due_at__lte=now) | Q(attempts__gt=0), status=Alert.Status.PENDING)


def tidy() -> int:
    """Fails the alerts that could not be delivered for a day, and deletes old ones."""
    now = timezone.now()
    Alert.objects.filter(status=Alert.Status.PENDING, due_at__lt=now - STALE).update(
        status=Alert.Status.FAILED, closed_at=now, note="It could not be delivered for a day."
    )
    Alert.objects.filter(closed_at__lt=now - KEEP).delete()
    _mask_again()
    return 0


def _mask_again() -> None:
    """Applies today's masking rules to what older versions wrote. The log is small, so all of it is read."""
    for column in ("headline", "note", "culprit"):
        for text in Alert.objects.order_by().values_list(column, flat=True).distinct():
            if (masked := mask(text)) != text:
                Alert.objects.filter(**{column: text}).update(**{column: masked})
