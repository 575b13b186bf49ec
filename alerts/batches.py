"""Chooses a route's next message: a notification on one subject, or a digest of several."""

import logging
from collections.abc import Iterator
from datetime import datetime, timedelta
from hashlib import sha256
from typing import Any, NamedTuple

from django.db import InterfaceError, OperationalError, transaction

from alerts import rules, webhooks
from alerts.blocks import Message
from alerts.destinations.base import Envelope
from alerts.models import Alert, Route
from alerts.notification import Notification
from alerts.triage import streak, triage
from history.models import storable

logger = logging.getLogger(__name__)

MOST_SUBJECTS = 500
GATHER = timedelta(minutes=1)  # after a digest, job alerts wait this long so that late ones share the next digest


class Batch(NamedTuple):
    payload: Any
    notifications: list[Notification]

    @property
    def alerts(self) -> list[Alert]:
        return [alert for notification in self.notifications for alert in notification.alerts]


@transaction.atomic
def take(route: Route, now: datetime) -> Batch | None:
    """Composes the route's next message and counts the attempt. Its alerts stay pending until the send is answered."""
    destination, ready = webhooks.destination_of(route), list(_ready(route, now))
    first = next(
        (notification for notification in ready if any(alert.due_at <= now for alert in notification.alerts)), None
    )
    if first is None:
        return None
    alike = [notification for notification in ready if type(notification) is type(first)]
    chosen = first.digest_group(alike) if destination.TAKES_DIGESTS else [first]
    try:
        with transaction.atomic():
            message = first.digest(chosen) if len(chosen) > 1 else first.message()
            for notification in chosen:
                _record(notification, message)
            return Batch(destination.render(envelope(first, message)), chosen)
    except (OperationalError, InterfaceError):
        raise
    except Exception:
        _give_up(first.alerts, now)
        return None


def envelope(notification: Notification, message: Message) -> Envelope:
    """Gives a message its ids. They include the route's creation time, so two installations never share an id."""
    alert = notification.alert
    route = alert.route.id, alert.route.created_at.timestamp()
    # Receivers ignore an id that they have seen, so a retry that names a different culprit needs a new id.
    id = _hash(route, alert.id or alert.raised_at, alert.culprit)
    return Envelope(f"msg_{id}", f"firstfault-{_hash(route, alert.subject)}", message, notification)


def _hash(*parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()[:32]


def _record(notification: Notification, message: Message) -> None:
    for alert in notification.alerts:
        alert.attempts += 1
        alert.headline, alert.streak, alert.resolves = (
            storable(message.title),
            streak(notification),
            notification.resolves(),
        )
        notification.record(alert)
        alert.save()


def _ready(route: Route, now: datetime) -> Iterator[Notification]:
    """The notifications that can be sent, the longest waiting first. Nearly due ones are included for digests."""
    pending = route.alerts.filter(status=Alert.Status.PENDING)
    if route.gather_until > now:
        pending.filter(due_at__lte=now, job__isnull=False).update(
            due_at=route.gather_until, note="Gathering what follows a digest."
        )
    soon = pending.filter(due_at__lte=now + rules.SETTLE).order_by("due_at", "id")
    subjects: dict[str, list[Alert]] = {
        subject: [] for subject in soon.values_list("subject", flat=True)[:MOST_SUBJECTS]
    }
    # A locked alert is being updated along with its verdict. It is left for the next round.
    rows = pending.filter(subject__in=subjects).select_for_update(skip_locked=True).prefetch_related("job__saved")
    for alert in rows.order_by("id"):
        subjects[alert.subject].append(alert)
    for alerts in filter(None, subjects.values()):
        try:
            with transaction.atomic():
                notification = triage(alerts, now)
        except (OperationalError, InterfaceError):
            raise
        except Exception:
            _give_up(alerts, now)
        else:
            yield from [notification] if notification else []


def _give_up(alerts: list[Alert], now: datetime) -> None:
    """Marks alerts failed after an exception, so that a bug which one job triggers does not block the whole route."""
    logger.exception("Cannot compose the alert on %s", alerts[0].subject)
    Alert.objects.filter(id__in=[alert.id for alert in alerts]).update(
        status=Alert.Status.FAILED, closed_at=now, note="A bug kept it from being composed: see firstfault's log."
    )
