"""Sends the outbox: at least once, at most one message a second on each route, and never from inside a transaction.

Several routes are served at the same time, so one that hangs does not delay the others. A route has one message in
flight at most, which keeps its messages in order. The pool's threads only make the requests: all database work
happens on the calling thread.
"""

import logging
import threading
from collections import deque
from collections.abc import Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from alerts import batches, routes, webhooks
from alerts.destinations.base import Address, Destination, Outcome, Result
from alerts.models import Alert, Kind, Route
from alerts.subjects.route_tests import RouteTestNotification

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=30)  # longer than a send; once it expires, a dead worker's message is sent again
PACE = timedelta(seconds=1)
FIRST_BACKOFF, LONGEST_BACKOFF = timedelta(seconds=2), timedelta(minutes=5)
THREADS = 8  # requests in flight in one call of `send_due`


class _Attempt(NamedTuple):
    """One try to send one message."""

    route: Route
    leased_until: datetime
    destination: Destination
    address: Address
    batch: batches.Batch


def send_due(stop: threading.Event | None = None) -> int:
    """Tries one message on each route that has one, and returns the number of tries. Safe in several processes.

    While it waits for a slow destination, it goes on sending what falls due on the other routes. Once `stop` is set,
    it only waits for the requests that are in flight.
    """
    waiting, tries = deque(_due_routes()), 0
    in_flight: dict[Future[Outcome], _Attempt] = {}
    with ThreadPoolExecutor(THREADS, thread_name_prefix="alerts") as pool:
        while waiting or in_flight:
            if stop and stop.is_set():
                waiting.clear()
            while waiting and len(in_flight) < _thread_limit(waiting[0]):
                if attempt := _begin(waiting.popleft()):
                    in_flight[pool.submit(attempt.destination.send, attempt.address, attempt.batch.payload)] = attempt
            answered = wait(in_flight, PACE.total_seconds(), FIRST_COMPLETED).done
            for future in answered:
                _finish(in_flight.pop(future), future.result())
            tries += len(answered)
            if in_flight and not answered:
                busy = {attempt.route.id for attempt in in_flight.values()}  # a request may outlast its lease
                waiting = deque(route for route in _due_routes() if route.id not in busy)
    return tries


def send_test(route: Route) -> Outcome:
    """Sends a test message now, even on a paused route. If it arrives, a disabled route is enabled again."""
    try:
        destination, address = webhooks.destination_of(route), webhooks.address_of(route)
    except webhooks.Unusable as error:
        return Outcome(Result.DEAD, str(error))
    notification = RouteTestNotification(Alert(route=route, kind=Kind.TEST), [], timezone.now())
    message = notification.message()
    outcome, now = (
        destination.send(address, destination.render(batches.envelope(notification, message))),
        timezone.now(),
    )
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


def _due_routes() -> list[Route]:
    """The routes that have an alert to send and may send now, with the failing ones last."""
    active = [route for route in routes.current() if not route.paused_at]
    for route in filter(_has_new_webhook, active):
        routes.reset_health(route)
        route.refresh_from_db(fields=["ready_at", *routes.HEALTHY])
    now = timezone.now()
    if not (ready := [route for route in active if route.ready_at <= now]):
        return []
    due = set(Alert.objects.filter(status=Alert.Status.PENDING, due_at__lte=now).values_list("route", flat=True))
    return sorted((route for route in ready if route.id in due), key=lambda route: (route.failures > 0, route.ready_at))


def _thread_limit(route: Route) -> int:
    """Failing routes get half the threads, so that an outage of one service leaves some for the healthy routes."""
    return THREADS // 2 if route.failures else THREADS


def _has_new_webhook(route: Route) -> bool:
    """Whether a failing route's address has changed in the settings. `RouteForm` handles the stored addresses."""
    if not ((route.from_environment or route.configured) and route.failing_webhook):
        return False
    try:
        return route.failing_webhook != webhooks.fingerprint(webhooks.address_of(route))
    except webhooks.Unusable:
        return False


def _begin(route: Route) -> _Attempt | None:
    """Leases the route and composes its next message. Returns None if there is nothing for this sender to send."""
    try:
        destination, address = webhooks.destination_of(route), webhooks.address_of(route)
    except webhooks.Unusable as error:
        if Route.objects.filter(id=route.id).exclude(problem=str(error)).update(problem=str(error)):
            logger.warning("Alerts wait on route %r: %s", route.name, error)
        return None
    if route.dead_webhook == webhooks.fingerprint(address):
        return None
    now = timezone.now()
    # Every send changes ready_at, so if this update matches, our copy of the route is still current.
    if not Route.objects.filter(id=route.id, ready_at=route.ready_at).update(ready_at=now + LEASE):
        return None
    if (batch := batches.take(route, now)) is None:
        Route.objects.filter(id=route.id, ready_at=now + LEASE).update(ready_at=now)
        return None
    return _Attempt(route, now + LEASE, destination, address, batch)


def _finish(attempt: _Attempt, outcome: Outcome) -> None:
    """Records the destination's answer, and releases the lease if we still hold it."""
    route, batch, now = attempt.route, attempt.batch, timezone.now()
    if outcome.problem:
        logger.warning("An alert on route %r was not delivered: %s", route.name, outcome.problem)
    is_job_digest = len(batch.notifications) > 1 and batch.notifications[0].alert.job is not None
    gather_until = now + batches.GATHER if is_job_digest and outcome.result == Result.SENT else route.gather_until
    health = _health(route, attempt.address, outcome)
    with transaction.atomic():
        leased = Route.objects.filter(id=route.id, ready_at=attempt.leased_until)
        leased.update(ready_at=now + _pause(route, outcome), gather_until=gather_until, **health)
        _close(batch, outcome, now)


def _pause(route: Route, outcome: Outcome) -> timedelta:
    """How long the route must wait before its next send."""
    if outcome.result != Result.RETRY:
        return PACE
    if outcome.retry_after is not None:
        return max(PACE, timedelta(seconds=outcome.retry_after))
    backoff: timedelta = FIRST_BACKOFF * 2 ** min(route.failures, 16)
    return min(backoff, LONGEST_BACKOFF)


def _health(route: Route, address: Address, outcome: Outcome) -> Mapping[str, object]:
    """The new values of the route's health columns."""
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
