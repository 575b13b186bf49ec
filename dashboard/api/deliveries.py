"""Alert routes and the delivery log, for administrators. Webhook URLs are never returned."""

from typing import Any

from django.http import Http404
from msgspec import Struct
from rest_framework.request import Request
from rest_framework.response import Response

from alerts import models, outbox, routes
from dashboard.access import scope
from dashboard.api import alerts, paging, parameters
from dashboard.api.authentication import principal
from dashboard.api.endpoint import Endpoint


class Route(Struct, kw_only=True):
    """An alert route. An empty filter matches everything. `problem` says why it is disabled or its last try failed.

    `type` is slack, webhook, pagerduty or apprise. A route is `read_only` if FIRSTFAULT_ROUTES defines it.
    """

    id: int
    name: str
    type: str
    read_only: bool
    clusters: list[str]
    namespaces: list[str]
    labels: dict[str, str]
    kinds: list[str]
    blame: list[str]
    category: list[str]
    min_confidence: str | None
    min_severity: str | None
    min_gpus: int
    weekly_summary: bool
    paused: bool
    disabled: bool
    problem: str | None


class Delivery(alerts.Alert, kw_only=True):
    """An alert, with the id of its route. `headline` is empty until it has been tried."""

    route: int
    cluster: str
    job_uid: str | None
    headline: str


def _route(route: models.Route) -> Route:
    health = routes.health(route)
    return Route(
        id=route.id, name=route.name, clusters=route.clusters, namespaces=route.namespaces, labels=route.labels,
        kinds=route.kinds, paused=bool(route.paused_at), disabled=health.state == "disabled",
        problem=health.problem or None, type=route.type, read_only=route.configured, blame=route.blame,
        category=route.category, min_confidence=route.min_confidence or None, min_severity=route.min_severity or None,
        min_gpus=route.min_gpus, weekly_summary=route.weekly_summary,
    )  # fmt: skip


def _delivery(row: models.Alert) -> Delivery:
    uid = row.job.uid if row.job else None
    return Delivery(**alerts.fields(row), route=row.route_id, cluster=row.cluster, job_uid=uid, headline=row.headline)


class _AdminEndpoint(Endpoint):
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if not scope.reads_as_admin(principal(request)):
            raise Http404("This is for administrators, and for their tokens that read everything.")


class RouteList(_AdminEndpoint):
    returns, many = Route, True

    def get(self, request: Request) -> Response:
        """List the alert routes, and whether each works. For administrators."""
        return self.listed(map(_route, routes.current()))


class DeliveryList(_AdminEndpoint):
    returns, many, key, filters = Delivery, True, {"-id": paging.Id}, parameters.Deliveries

    def get(self, request: Request) -> Response:
        """List the alerts of the last 30 days, the newest first. For administrators."""
        return self.paged(self.filtered(outbox.log()).select_related("job"), lambda found: map(_delivery, found))
