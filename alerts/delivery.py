"""Sends the outbox: at least once, one message a second on each route, and never from inside a transaction."""

import logging
from collections.abc import Mapping
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from alerts import batches, routes, webhooks
from alerts.destinations.base import Address, Outcome, Result
from alerts.models import Alert, Kind, Route
from alerts.subjects.trials import Trial

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=30)  # outlasts a send; when it ends, a dead worker's message is sent again
PACE = timedelta(seconds=1)
FIRST_BACKOFF, LONGEST_BACKOFF = timedelta(seconds=2), timedelta(minutes=5)


def send_due() -> int:
    """Tries one message on each route that has one, and returns how many. Safe in several processes at once."""
    active = [route for route in routes.current() if not route.paused_at]
    for route in filter(_has_new_webhook, active):
        routes.start_afresh(route)
        route.refresh_from_db(fields=["ready_at", *routes.HEALTHY])
    now = timezone.now()
    if not (ready := [route for route in active if route.ready_at <= now]):
        return 0
    due = set(Alert.objects.filter(status=Alert.Status.PENDING, due_at__lte=now).values_list("route", flat=True))
    return sum(_serve(route) for route in ready if route.id in due)


def send_test(route: Route) -> Outcome:
    """Goes at once, also on a paused route. It revives a disabled one if it arrives."""
    try:
        destination, address = webhooks.destination_of(route), webhooks.address_of(route)
    except webhooks.Unusable as error:
        return Outcome(Result.DEAD, str(error))
    trial = Trial(Alert(route=route, kind=Kind.TEST), [], timezone.now())
    message = trial.message()
    outcome, now = destination.send(address, destination.render(batches.envelope(trial, message))), timezone.now()
    with transaction.atomic():
        unchanged = Route.objects.filter(
            id=route.id, encrypted_webhook=route.encrypted_webhook, encrypted_secret=route.encrypted_secret
        )
        unchanged.update(**_health(route, address, outcome))
        if route.failures and outcome.result == Result.SENT:  # its back-off is over
            unchanged.filter(ready_at__gt=now + LEASE).update(ready_at=now + PACE)
        status = Alert.Status.SENT if outcome.result == Result.SENT else Alert.Status.FAILED
        route.alerts.create(
            kind=Kind.TEST, status=status, attempts=1, closed_at=now, headline=message.headline, note=outcome.problem
        )
    return outcome


def _has_new_webhook(route: Route) -> bool:
    """Nothing else tells of a change to the settings. The form for a stored webhook sees to that itself."""
    if not ((route.from_environment or route.configured) and route.failing_webhook):
        return False
    try:
        return route.failing_webhook != webhooks.fingerprint(webhooks.address_of(route))
    except webhooks.Unusable:
        return False


def _serve(route: Route) -> bool:
    try:
        destination, address = webhooks.destination_of(route), webhooks.address_of(route)
    except webhooks.Unusable as error:
        if Route.objects.filter(id=route.id).exclude(problem=str(error)).update(problem=str(error)):
            logger.warning("Alerts wait on route %r: %s", route.name, error)
        return False
    if route.dead_webhook == webhooks.fingerprint(address):
        return False
    now = timezone.now()
    # Every send changes ready_at, so whoever wins this also holds a fresh copy of the route.
    if not Route.objects.filter(id=route.id, ready_at=route.ready_at).update(ready_at=now + LEASE):
        return False
    leased = Route.objects.filter(id=route.id, ready_at=now + LEASE)
    if (batch := batches.take(route, now)) is None:
        leased.update(ready_at=now)
        return False
    outcome = destination.send(address, batch.payload)
    if outcome.problem:
        logger.warning("An alert on route %r was not delivered: %s", route.name, outcome.problem)
    now = timezone.now()
    with transaction.atomic():
        is_digest = (
            len(batch.notifications) > 1
            and batch.notifications[0].alert.job is not None
            and outcome.result == Result.SENT
        )
        gather_until = now + batches.GATHER if is_digest else route.gather_until
        leased.update(
            ready_at=now + _pause(route, outcome), gather_until=gather_until, **_health(route, address, outcome)
        )
        _close(batch, outcome, now)
    return True


def _pause(route: Route, outcome: Outcome) -> timedelta:
    if outcome.result != Result.RETRY:
        return PACE
    if outcome.retry_after is not None:
        return max(PACE, timedelta(seconds=outcome.retry_after))
    backoff: timedelta = FIRST_BACKOFF * 2 ** min(route.failures, 16)
    return min(backoff, LONGEST_BACKOFF)


def _health(route: Route, address: Address, outcome: Outcome) -> Mapping[str, object]:
    if outcome.result == Result.SENT:
        return routes.HEALTHY
    webhook = webhooks.fingerprint(address)
    failed = routes.HEALTHY | {"problem": outcome.problem, "failing_webhook": webhook}
    if outcome.result == Result.REFUSED:  # the next message may be fine, so there is no back-off
        return failed | {"refusals": route.refusals + 1}
    return failed | {"failures": route.failures + 1, "dead_webhook": webhook if outcome.result == Result.DEAD else ""}


def _close(batch: batches.Batch, outcome: Outcome, now: datetime) -> None:
    rows = Alert.objects.filter(id__in=[alert.id for alert in batch.alerts], status=Alert.Status.PENDING)
    if outcome.result == Result.SENT:
        leads = [notification.alert.id for notification in batch.notifications]
        rows.filter(id__in=leads).update(status=Alert.Status.SENT, closed_at=now, note="")
        rows.update(status=Alert.Status.MERGED, closed_at=now, note="")
    elif outcome.result == Result.REFUSED:
        rows.update(status=Alert.Status.FAILED, closed_at=now, note=outcome.problem)
    else:
        rows.update(note=outcome.problem)
