"""The parameters that every fleet page and route takes."""

from collections.abc import Set
from typing import Any

import django_filters as filters
from django.utils import timezone

from dashboard.access.scope import Place, jobs_within
from dashboard.api.errors import bad_parameter
from dashboard.filters import MomentFilter
from dashboard.models import ANY
from history.fleet import listing
from history.fleet.models import Node
from history.fleet.places import Places
from history.fleet.window import USUAL, Window


class Parameters(filters.FilterSet):  # type: ignore[misc]
    cluster = filters.CharFilter()
    namespace = filters.CharFilter()
    since = MomentFilter(help_text="A time, or an age such as 7d. By default, 30 days before `until`.")
    until = MomentFilter(help_text="A time, or an age such as 7d. By default, now.")


class NodeParameters(Parameters):
    avoid = filters.BooleanFilter(help_text="With true, the nodes to keep jobs off: the faulty and the flagged ones.")
    order = filters.ChoiceFilter(
        choices=[(each, each) for each in listing.ORDERS],
        help_text="With recent_faults, the nodes likeliest to fail next come first, whatever their standing.",
    )


def window(reach: Set[Place], query: dict[str, Any]) -> Window:
    """The window for a request. Query it inside a `snapshot()`."""
    now = timezone.now()
    until = min(query.get("until", now), now)
    since = query.get("since", until - USUAL)
    if since >= until:
        raise bad_parameter("since", "The period must begin before it ends, and before now.")
    chosen = {key: query[key] for key in ("cluster", "namespace") if key in query}
    places = Places(frozenset((_named(each.cluster), _named(each.namespace)) for each in reach)).narrowed(**chosen)
    return Window(jobs_within(reach).filter(**chosen), since, until, whole_clusters(reach, query), places)


def _named(name: str) -> str | None:
    return None if name == ANY else name


def whole_clusters(reach: Set[Place], query: dict[str, Any]) -> frozenset[str]:
    """The clusters that are granted in full, or none if the query names a namespace."""
    granted = {place.cluster for place in reach if place.namespace == ANY}
    if not granted or "namespace" in query:
        return frozenset()
    if ANY in granted:
        granted = set(Node.objects.values_list("cluster", flat=True).distinct())
    return frozenset(granted & {query["cluster"]} if "cluster" in query else granted)
