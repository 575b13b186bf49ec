"""Decides from the current state whether a subject's alerts are sent now, later or never."""

from datetime import datetime, timedelta

from alerts import filters, outbox, rules, subjects
from alerts.models import FOLLOW_UPS, Alert, Kind, Mute
from alerts.notification import Notification

RECHECK_AFTER = timedelta(seconds=2)
FIRST_GAP, LONGEST_GAP = timedelta(minutes=10), timedelta(hours=24)
CALM = timedelta(hours=1)  # this long without trouble ends a streak

_AWAITING = "Waiting for evidence that names the cause."


def triage(pending: list[Alert], now: datetime) -> Notification | None:
    """Takes the pending alerts of one route and subject, and returns what to send now. Drops or postpones the rest."""
    route, subject, known = pending[0].route, pending[0].subject, subjects.by_kind()
    history = list(outbox.delivered(route, subject)[:50])
    muted = Mute.objects.filter(subject=subject).exists()
    sendable = []
    pending = [alert for alert in pending if alert.kind in known]  # unknown kinds wait for a newer firstfault
    for alert in sorted(pending, key=lambda alert: list(Kind).index(Kind(alert.kind))):
        if alert.due_at > now + rules.SETTLE:
            continue
        notification = known[alert.kind](alert, history, now)
        if why := "The job is muted." if muted and notification.kind != Kind.RESOLVED else notification.why_obsolete():
            if alert.due_at <= now:
                drop(alert, why, now)
        elif (until := _quiet_until(notification)) and until > now:
            _postpone(alert, until, "A repeat: each waits longer than the one before.")
        elif notification.kind not in FOLLOW_UPS and (
            filter_name := filters.rejecting_filter(route, notification.cause())
        ):
            _leave_out(notification, filter_name)
        else:
            sendable.append(notification)
    if not sendable:
        return None
    notification = sendable[0]
    if notification.awaits_evidence():
        for each in sendable:
            if each.alert.due_at <= now:
                _postpone(each.alert, now + RECHECK_AFTER, _AWAITING)
        return None
    notification.alerts += [
        alert for alert in pending if alert is not notification.alert and _covers(notification.alert, alert, sendable)
    ]
    return notification


def drop(alert: Alert, why: str, now: datetime) -> None:
    alert.status, alert.note, alert.closed_at = Alert.Status.DROPPED, why, now
    if alert.kind in FOLLOW_UPS:  # most are raised just in case, and would clutter the log
        Alert.objects.filter(id=alert.id).delete()
    else:
        alert.save()


def streak(notification: Notification) -> int:
    """How many messages on this subject came before this one without a calm period in between."""
    last = _last_warning(notification.history)
    return last.streak + 1 if last and last.closed_at and notification.alert.raised_at < last.closed_at + CALM else 0


def _leave_out(notification: Notification, filter_name: str) -> None:
    """Drops a filtered alert once its verdict has settled. `outbox.reconsider` requeues it if the verdict changes."""
    alert, now = notification.alert, notification.now
    if alert.due_at > now:
        return
    if notification.awaits_evidence():
        _postpone(alert, now + RECHECK_AFTER, _AWAITING)
    else:
        notification.record(alert)
        alert.left_out = True
        drop(alert, f"The route’s filter on {filter_name} leaves it out.", now)


def _postpone(alert: Alert, until: datetime, why: str) -> None:
    alert.due_at, alert.note = until, why
    alert.save(update_fields=["due_at", "note"])


def _last_warning(history: list[Alert]) -> Alert | None:
    return next((alert for alert in history if alert.kind not in FOLLOW_UPS), None)


def _gap(streak: int) -> timedelta:
    gap: timedelta = FIRST_GAP * 3 ** min(streak, 10)
    return min(gap, LONGEST_GAP)


def _quiet_until(notification: Notification) -> datetime | None:
    """The time until which a repeat is held back. The first alert of each kind is not held."""
    last = _last_warning(notification.history)
    if notification.kind in FOLLOW_UPS or not (
        streak(notification) and notification.is_repeat() and last and last.closed_at
    ):
        return None
    # Any failure may be the run's last attempt, so it never waits for hours.
    return last.closed_at + (min(_gap(last.streak), CALM) if notification.kind == Kind.FAILED else _gap(last.streak))


def _covers(lead: Alert, other: Alert, sendable: list[Notification]) -> bool:
    """Whether the message of `lead` also says what `other` would."""
    if other.status != Alert.Status.PENDING:
        return False
    if lead.kind == Kind.CORRECTION:
        return other.kind == lead.kind and other.job_id == lead.job_id
    if lead.kind == Kind.RECOVERED:  # of the repeats that were held back
        return other.kind in (Kind.INCIDENT, Kind.FAILED, Kind.RECOVERED)
    if other.job_id != lead.job_id or (other.kind in FOLLOW_UPS and other.kind != lead.kind):
        return False
    return other.kind in (lead.kind, Kind.INCIDENT) or any(other is notification.alert for notification in sendable)
