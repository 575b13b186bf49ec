"""The state of the watch, as far as one person may know it."""

from typing import Any

from dashboard.access import scope
from ingest import health


def clusters(user: Any) -> list[health.ClusterHealth]:
    visible = scope.visible_clusters(user)
    return [each for each in health.clusters() if each.cluster in visible]


def problems(user: Any) -> list[str]:
    return list(dict.fromkeys(f"{each.cluster}: {each.problem}" for each in clusters(user) if each.problem))
