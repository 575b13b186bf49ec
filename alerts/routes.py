"""Which routes there are, what each one wants, and whether it works."""

from fnmatch import fnmatchcase

from django.conf import settings

from alerts import webhooks
from alerts.models import Kind, Route
from history.models import Job


def current() -> list[Route]:
    """SLACK_WEBHOOK_URL has a row like any other route, for its filters, its pace and its log."""
    routes = list(Route.objects.all())
    if not settings.SLACK_WEBHOOK_URL:
        return [route for route in routes if not route.from_environment]
    if not any(route.from_environment for route in routes):
        routes.insert(0, Route.objects.get_or_create(from_environment=True, defaults={"name": "SLACK_WEBHOOK_URL"})[0])
    return routes


def wants(route: Route, kind: Kind, cluster: str, job: Job | None) -> bool:
    """A lost cluster is lost for all of its namespaces and labels."""
    if route.kinds and kind not in (*route.kinds, Kind.CORRECTION, Kind.CLUSTER_BACK):
        return False
    if not _matches(cluster, route.clusters):
        return False
    return job is None or (
        _matches(job.namespace, route.namespaces)
        and all(key in job.labels and _matches(job.labels[key], [value]) for key, value in route.labels.items())
    )


def _matches(name: str, patterns: list[str]) -> bool:
    return not patterns or any(fnmatchcase(name, pattern) for pattern in patterns)


def why_disabled(route: Route) -> str:
    try:
        url = webhooks.url_of(route)
    except webhooks.Unusable as error:
        return str(error)
    return route.problem if route.dead_webhook == webhooks.fingerprint(url) else ""
