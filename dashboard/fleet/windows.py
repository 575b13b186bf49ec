"""The parameters that every fleet page and route takes."""

from typing import Any

import django_filters as filters
from django.utils import timezone

from dashboard.api.errors import bad_parameter
from dashboard.filters import MomentFilter
from history.fleet.window import USUAL, Window
from history.models import JobQuerySet


class Parameters(filters.FilterSet):  # type: ignore[misc]
    cluster = filters.CharFilter()
    namespace = filters.CharFilter()
    since = MomentFilter(help_text="A time, or an age such as 7d. By default, 30 days before `until`.")
    until = MomentFilter(help_text="A time, or an age such as 7d. By default, now.")


def window(visible: JobQuerySet, query: dict[str, Any]) -> Window:
    now = timezone.now()
    until = min(query.get("until", now), now)
    since = query.get("since", until - USUAL)
    if since >= until:
        raise bad_parameter("since", "The period must begin before it ends, and before now.")
    return Window(visible.filter(**{key: query[key] for key in ("cluster", "namespace") if key in query}), since, until)
