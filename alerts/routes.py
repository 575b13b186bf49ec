"""Which routes there are, what each one wants, and whether it works."""

from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from alerts import configured, destinations, filters, webhooks
from alerts.models import FOLLOW_UPS, Alert, Kind, Route
from history.models import Job

LASTING_FAILURES = 5  # tries in a row, which take half a minute or more
HEALTHY = {"failures": 0, "refusals": 0, "problem": "", "failing_webhook": "", "dead_webhook": ""}


class Health(NamedTuple):
    """Whether a route's messages arrive. Pausing does not affect it."""

    state: Literal["on", "retrying", "failing", "disabled"]
    problem: str = ""


def current() -> list[Route]:
    """All routes. It creates missing rows for those in the settings, to hold their rate limit, health and log."""
    routes = stored()
    missing: list[dict[str, Any]] = [
        {"configured": True, "name": entry.name, "type": entry.type}
        for entry in configured.entries().values()
        if not any(route.configured and route.name == entry.name for route in routes)
    ]
    if settings.SLACK_WEBHOOK_URL and not any(route.from_environment for route in routes):
        missing.append({"from_environment": True, "defaults": {"name": "SLACK_WEBHOOK_URL"}})
    for columns in missing:
        Route.objects.get_or_create(**columns)
    return stored() if missing else routes


def stored(rows: QuerySet[Route] | None = None) -> list[Route]:
    """Like `current`, but read-only. A route that was removed from the settings is skipped; its row keeps its log."""
    entries, routes = configured.entries(), []
    for route in Route.objects.all() if rows is None else rows:
        if route.configured:
            if (entry := entries.get(route.name)) is None or entry.type != route.type:
                continue
            for column, value in entry.filters.items():
                setattr(route, column, value)
        if settings.SLACK_WEBHOOK_URL or not route.from_environment:
            routes.append(route)
    return routes


def mistakes() -> Iterator[str]:
    """The mistakes in the settings that define routes."""
    readers: list[Callable[[], object]] = [configured.entries, configured.slack_ids]
    if settings.SLACK_WEBHOOK_URL:
        readers.append(webhooks.from_environment)
    for read in readers:
        try:
            read()
        except (ImproperlyConfigured, webhooks.Unusable) as error:
            yield str(error)


def wants(route: Route, kind: Kind, cluster: str, job: Job | None) -> bool:
    """Whether to queue an alert for the route. Filters on the cause apply at send time, once the verdict settles."""
    matches_kind = filters.matches_kind(route, kind) or (kind.is_all_clear and opens_pages(route))
    return not route.paused_at and matches_kind and filters.matches_scope(route, cluster, job)


def opens_pages(route: Route) -> bool:
    destination = destinations.by_type().get(route.type)
    return destination is not None and destination.OPENS_PAGES


def why_disabled(route: Route) -> str:
    try:
        address = webhooks.address_of(route)
    except webhooks.Unusable as error:
        return str(error)
    return route.problem if route.dead_webhook == webhooks.fingerprint(address) else ""


def health(route: Route) -> Health:
    if why := why_disabled(route):
        return Health("disabled", why)
    if not route.problem:
        return Health("on")
    if route.refusals:
        lost = (
            f"{route.refusals} messages were refused, and are" if route.refusals > 1 else "message was refused, and is"
        )
        return Health("failing", f"The last {lost} lost. {route.problem}")
    return Health("failing" if route.failures >= LASTING_FAILURES else "retrying", route.problem)


def reset_health(route: Route) -> None:
    """Clears the failures and the back-off when a route gets a new webhook.

    This also takes the lease from a sender that still waits for the old one, so its answer cannot change the health.
    """
    Route.objects.filter(id=route.id).update(ready_at=timezone.now(), **HEALTHY)


@transaction.atomic
def pause(route: Route, by: str) -> None:
    """Pauses a route and drops its waiting alerts. Events during the pause are not sent later."""
    Route.objects.filter(id=route.id, paused_at=None).update(paused_at=timezone.now(), paused_by=by)
    _drop_waiting(route)


@transaction.atomic
def resume(route: Route) -> None:
    if Route.objects.filter(id=route.id).exclude(paused_at=None).update(paused_at=None, paused_by=""):
        _drop_waiting(route)  # an alert may have been written just as it was paused


def _drop_waiting(route: Route) -> None:
    waiting = route.alerts.filter(status=Alert.Status.PENDING)
    waiting.filter(kind__in=FOLLOW_UPS, attempts=0).delete()  # these are not in the delivery log yet
    waiting.update(status=Alert.Status.DROPPED, closed_at=timezone.now(), note="The route was paused.")
