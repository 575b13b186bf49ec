"""Chooses a route's next message: one subject's news, or a digest of many."""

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
GATHER = timedelta(minutes=1)  # after a digest, for its stragglers


class Batch(NamedTuple):
    payload: Any
    notifications: list[Notification]

    @property
    def alerts(self) -> list[Alert]:
        return [alert for notification in self.notifications for alert in notification.alerts]


@transaction.atomic
def take(route: Route, now: datetime) -> Batch | None:
    """Counts the attempt, and notes what is about to be said. The alerts stay pending until there is an answer."""
    destination, ready = webhooks.destination_of(route), list(_ready(route, now))
    first = next(
        (notification for notification in ready if any(alert.due_at <= now for alert in notification.alerts)), None
    )
    if first is None:
        return None
    alike = [notification for notification in ready if type(notification) is type(first)]
    chosen = first.company(alike) if destination.TAKES_DIGESTS else [first]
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
    """The time at which the route was made keeps its ids apart from those of another installation."""
    alert = notification.alert
    route = alert.route.id, alert.route.created_at.timestamp()
    # A receiver drops an id that it has seen, so a retry that names another culprit must have another.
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
    """The longest waiting first. Those that are nearly due come too, as they may join a digest."""
    pending = route.alerts.filter(status=Alert.Status.PENDING)
    if route.gather_until > now:
        pending.filter(due_at__lte=now, job__isnull=False).update(
            due_at=route.gather_until, note="Gathering what follows a digest."
        )
    soon = pending.filter(due_at__lte=now + rules.SETTLE).order_by("due_at", "id")
    subjects: dict[str, list[Alert]] = {
        subject: [] for subject in soon.values_list("subject", flat=True)[:MOST_SUBJECTS]
    }
    # A locked alert is being revised with its verdict, and is for the next round.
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
    """Or a bug that one job sets off would hold up the whole route."""
    logger.exception("Cannot compose the alert on %s", alerts[0].subject)
    Alert.objects.filter(id__in=[alert.id for alert in alerts]).update(
        status=Alert.Status.FAILED, closed_at=now, note="A bug kept it from being composed: see firstfault's log."
    )
