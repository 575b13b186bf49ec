"""Runs the checks in order, and leaves out those that an earlier fault makes pointless."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from firstfault.doctor import clusters, configuration, database, locations, prometheus, workers
from firstfault.doctor.results import Result
from ingest.prometheus.config import endpoints
from ingest.watch import plan


def sections() -> Iterator[tuple[str, Iterable[Result]]]:
    yield "Settings", configuration.check()
    yield "Database", database.check()
    if not settings.EMBEDDED:
        yield "Redis and Celery", workers.check()
    with suppress(ImproperlyConfigured):  # reported under Settings
        for shard in plan.shard_configs():
            if shard.number == 0:
                cluster = shard.named().cluster
                yield f"Cluster {cluster.name}", clusters.check(cluster)
    with suppress(ImproperlyConfigured):  # likewise
        for name, endpoint in endpoints().items():
            yield f"Prometheus of {name}" if name else "Prometheus", prometheus.check(endpoint)
    if settings.ERROR_LOCATIONS:
        yield "Error documents", locations.check(settings.ERROR_LOCATIONS)
