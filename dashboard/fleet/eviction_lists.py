"""The evictions behind each count on the page. The URL selects them: `?by=pool&value=burst`."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from django.db.models import Q
from django.http import QueryDict

from dashboard.api.errors import bad_parameter
from dashboard.fleet.evictions import EvictionCount
from diagnosis.categories import CATEGORIES, EVICTIONS
from history.fleet.models import Eviction
from history.fleet.window import Window
from history.models import Incident

_NO_ONE = ("", "a drain")  # actors that add nothing to their category
_CAPACITIES = {"spot": "Spot", "on_demand": "On-demand", "unknown": "Unknown"}


class Selection(NamedTuple):
    by: str
    value: str
    label: str
    condition: Q


def _all(value: str) -> Selection:
    return Selection("all", "", "All evictions", Q())


def _preventable(value: str) -> Selection:
    return Selection("preventable", "", "Preventable by one annotation", ~Q(annotation=""))


def _by_actor(value: str) -> Selection:
    """The value is a category, with the actor after a colon if there is one."""
    name, _, actor = value.partition(":")
    category = next((each for each in EVICTIONS if each == name), None)
    if category is None:
        raise bad_parameter("value", f"It must begin with one of {', '.join(EVICTIONS)}.")
    label = CATEGORIES[category].title + (actor and f" · {actor}")
    return Selection("actor", value, label, Q(category=category, actor__in=[actor] if actor else _NO_ONE))


def _by_pool(value: str) -> Selection:
    return Selection("pool", value, value or "No pool label", Q(pool=value))


def _by_capacity(value: str) -> Selection:
    if value not in _CAPACITIES:
        raise bad_parameter("value", f"Give one of {', '.join(_CAPACITIES)}.")
    return Selection("capacity", value, _CAPACITIES[value], Q(capacity=value))


_SELECTORS: dict[str, Callable[[str], Selection]] = {
    "all": _all,
    "preventable": _preventable,
    "actor": _by_actor,
    "pool": _by_pool,
    "capacity": _by_capacity,
}


def selection(query: QueryDict) -> Selection | None:
    by, value = query.get("by", ""), query.get("value", "")
    if not by:
        return None
    if by not in _SELECTORS:
        raise bad_parameter("by", f"Give one of {', '.join(_SELECTORS)}.")
    if "\0" in value:
        raise bad_parameter("value", "Null characters are not allowed.")
    return _SELECTORS[by](value)


def splits(rows: list[EvictionCount], most: int) -> dict[str, list[tuple[Selection, int]]]:
    """The largest counts under each heading, each with the selection that lists it."""
    actors, pools, capacities = Counter[str](), Counter[str](), Counter[str]()
    for row in rows:
        actors[row.category if (row.actor or "") in _NO_ONE else f"{row.category}:{row.actor}"] += row.evictions
        pools[row.pool or ""] += row.evictions
        capacities[row.capacity] += row.evictions
    return {
        "By who did it": [(_by_actor(value), number) for value, number in actors.most_common(most)],
        "By node pool": [(_by_pool(value), number) for value, number in pools.most_common(most)],
        "By capacity": [(_by_capacity(value), number) for value, number in capacities.most_common(most)],
    }


def selected(window: Window, chosen: Selection) -> Any:
    rows = window.moments(Eviction).filter(chosen.condition).select_related("job")
    return rows.defer("job__digest_data", "job__search", "job__labels").order_by("-at", "-id")


def with_incidents(evictions: list[Eviction]) -> list[tuple[Eviction, Incident | None]]:
    """Pairs evictions with their incidents by job, category and time, since an eviction has no incident id."""
    incidents = Incident.objects.filter(job__in={each.job_id for each in evictions}, category__in=EVICTIONS)
    known = {(each.job_id, each.category, each.at.timestamp()): each for each in incidents}
    return [(each, known.get((each.job_id, each.category, each.at))) for each in evictions]
