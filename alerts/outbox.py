"""Writes alerts in the transaction of their cause."""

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

STAMP_ERROR = timedelta(seconds=2)  # Kubernetes stamps whole seconds
RECENT = timedelta(minutes=15)  # a job that came and failed while we restarted is still news
STALE = timedelta(days=1)
KEEP = timedelta(days=30)
HEARD = (Alert.Status.SENT, Alert.Status.MERGED)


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
                corrections.forgo(job, verdict, previous, redone_before)
        if reasons:
            with transaction.atomic():
                _write(job, verdict, reasons, is_first=previous is None)
        if previous and _causes(verdict) != _causes(previous):
            with transaction.atomic():
                reconsider(job, verdict, previous, redone_before)
    except (OperationalError, InterfaceError):
        raise  # it will pass, and the verdict and its alerts are then saved together
    except Exception:  # it would happen again each time, and the job would never get a verdict
        logger.exception("Cannot write the alerts of %s/%s (%s)", job.namespace, job.name, job.uid)


def _write(job: Job, verdict: Verdict, reasons: list[rules.Reason], *, is_first: bool) -> None:
    now, subject, everyone = timezone.now(), subject_of(job), routes.current()
    if not everyone or Mute.objects.filter(subject=subject).exists():
        return
    news_since = max(now - STALE, min(job.noticed_at, now - RECENT))
    last = verdict.incidents[-1] if verdict.incidents else None
    for route in everyone:
        # What a first list finds may be dated by its receipt, and so look new.
        was_found = is_first and job.created_at < route.created_at.replace(microsecond=0)
        since = now if was_found else max(news_since, route.created_at) - STAMP_ERROR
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
    # The lock waits for a sender that is just now leaving one out by the previous verdict.
    rows = job.alerts.filter(Q(left_out=True) | Q(status=Alert.Status.PENDING), raised_at__gte=since)
    left_out = [alert for alert in rows.select_for_update().order_by("id") if alert.left_out]
    by_id = {route.id: route for route in routes.current()} if left_out else {}
    for alert in left_out:
        route = by_id.get(alert.route_id)
        was, cause = (rules.cause(corrections.meant_by(alert, each), each) for each in (previous, verdict))
        if route is None or route.paused_at or cause == was or filters.refusing(route, cause):
            continue
        alert.status, alert.left_out, alert.closed_at, alert.note = Alert.Status.PENDING, False, None, ""
        alert.due_at, alert.culprit = now + rules.SETTLE, ""
        alert.save()
        for kind, _, wait in rules.recovery(verdict, now):  # the first came to nothing, as the route had heard nothing
            if routes.wants(route, kind, job.cluster, job):
                about = {"subject": alert.subject, "cluster": job.cluster, "job": job}
                add(Alert(route=route, kind=kind, due_at=now + wait, **about))


def add(alert: Alert) -> None:
    """An alert of its kind that still waits stands for this one too, so a crash loop does not fill the outbox."""
    earlier = Alert.objects.filter(route=alert.route, subject=alert.subject)
    if alert.kind in FOLLOW_UPS and not earlier.exists():
        return
    # Once it has been tried, its message may already be on the way.
    waiting = earlier.filter(kind=alert.kind, status=Alert.Status.PENDING, attempts=0)
    if alert.job:
        waiting.exclude(job=alert.job).update(
            job=alert.job, incident_id=alert.incident_id, incident_number=alert.incident_number,
            raised_at=alert.raised_at, due_at=alert.due_at,
        )  # fmt: skip
    must_last = alert.kind not in (Kind.FAILED, Kind.LOOP, Kind.BACKOFF, Kind.INCIDENT)
    if not waiting.update(**{"due_at": alert.due_at} if must_last else {"job": alert.job}):
        alert.save()


def told(route: Route, subject: str) -> QuerySet[Alert]:
    """The newest first."""
    return Alert.objects.filter(route=route, subject=subject, status__in=HEARD).order_by("-closed_at", "-id")


def log() -> QuerySet[Alert]:
    """Without the follow-ups that are yet to be judged: most come to nothing."""
    return Alert.objects.exclude(kind__in=FOLLOW_UPS, status=Alert.Status.PENDING, attempts=0)


def overdue(now: datetime) -> QuerySet[Alert]:
    """Those that wait for a destination or for a worker, and not by design."""
    return Alert.objects.filter(Q(due_at__lte=now) | Q(attempts__gt=0), status=Alert.Status.PENDING)


def tidy() -> int:
    now = timezone.now()
    Alert.objects.filter(status=Alert.Status.PENDING, due_at__lt=now - STALE).update(
        status=Alert.Status.FAILED, closed_at=now, note="It could not be delivered for a day."
    )
    Alert.objects.filter(closed_at__lt=now - KEEP).delete()
    _mask_again()
    return 0


def _mask_again() -> None:
    """For what an older firstfault wrote. The log is small, so it is read whole and its rows need no version."""
    for column in ("headline", "note", "culprit"):
        for text in Alert.objects.order_by().values_list(column, flat=True).distinct():
            if (masked := mask(text)) != text:
                Alert.objects.filter(**{column: text}).update(**{column: masked})
