"""The template variables that every page gets."""

from collections.abc import Set
from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject

from dashboard.access import scope
from dashboard.live import access


def common(request: HttpRequest) -> dict[str, Any]:
    user = getattr(request, "user", None)
    if user is None or not user.is_authenticated:
        return {"demo": settings.DEMO}
    held = access.of_page(request, user)
    return {
        "demo": settings.DEMO,
        "access_digest": held.digest,
        "is_admin": held.is_admin,
        "watch_problems": SimpleLazyObject(lambda: watch_problems(held.reach)),
    }


def watch_problems(reach: Set[scope.Place]) -> list[str]:
    watches = scope.clusters_within(reach)
    return list(dict.fromkeys(f"{each.cluster}: {each.problem}" for each in watches if each.problem))
