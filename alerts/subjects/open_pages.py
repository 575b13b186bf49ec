"""Resolves pages that get no all-clear alert, as when a node is repaired, a stuck job deleted or a test sent."""

from datetime import datetime, timedelta
from itertools import takewhile

from django.utils import timezone

from alerts import outbox, routes, subjects
from alerts.blocks import Message
from alerts.models import Alert, Kind, Route
from alerts.notification import Notification

SOON = timedelta(minutes=2)  # an alert that is due by then may resolve the page itself


def review() -> int:
    now = timezone.now()
    for route in routes.current():
        if route.paused_at or not routes.opens_pages(route):
            continue
        waiting = route.alerts.filter(status=Alert.Status.PENDING, due_at__lte=now + SOON).values("subject")
        tried = route.alerts.filter(attempts__gt=0).exclude(subject__in=waiting).order_by("closed_at", "id")
        for subject, last in {alert.subject: alert for alert in tried}.items():
            is_for_a_person_to_resolve = last.kind == Kind.FAILED and last.status in outbox.DELIVERED
            if not (last.resolves or is_for_a_person_to_resolve) and _is_open_and_over(route, subject, now):
                outbox.add(Alert(route=route, kind=Kind.RESOLVED, subject=subject, cluster=last.cluster, job=last.job))
    return 0


def _is_open_and_over(route: Route, subject: str, now: datetime) -> bool:
    tried = route.alerts.filter(subject=subject, attempts__gt=0).exclude(status=Alert.Status.PENDING)
    opening = list(takewhile(lambda alert: not alert.resolves, tried.order_by("-closed_at", "-id")[:50]))
    if delivered := next((alert for alert in opening if alert.status in outbox.DELIVERED), None):
        notification = subjects.by_kind().get(delivered.kind)
        return notification is not None and notification(delivered, [], now).is_over()
    # A dropped alert's unanswered try may still have arrived and opened a page.
    return any(alert.status == Alert.Status.DROPPED for alert in opening)


class ResolvedNotification(Notification):
    KINDS = (Kind.RESOLVED,)

    def why_obsolete(self) -> str:
        return "" if _is_open_and_over(self.alert.route, self.alert.subject, self.now) else "It is not over after all."

    def message(self) -> Message:
        return Message("The page is resolved", "", [])
