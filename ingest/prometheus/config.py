"""Which Prometheus serves which cluster."""

from functools import lru_cache

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from ingest.cluster import config
from ingest.prometheus.endpoint import Endpoint

UNNAMED = ""  # the key when there is one cluster, named by the kubeconfig


def endpoints() -> dict[str, Endpoint]:
    """Each cluster's Prometheus, by the cluster's name."""
    if settings.DEMO:
        return {}
    default = _default()
    if not settings.CLUSTERS:
        return {settings.CLUSTER_NAME: default} if default else {}
    clusters = _listed(settings.CLUSTERS)
    if default and len(clusters) > 1:  # their nodes may have the same names
        raise ImproperlyConfigured(
            "FIRSTFAULT_PROMETHEUS_URL serves one cluster. Unset it, and give each in FIRSTFAULT_CLUSTERS its own "
            "`prometheus`."
        )
    return {cluster.name: endpoint for cluster in clusters if (endpoint := cluster.prometheus or default)}


def name_for(cluster: str) -> str | None:
    """The key of `endpoints` that serves the cluster, if any does."""
    configured = endpoints()
    return next((name for name in (cluster, UNNAMED) if name in configured), None)


def _default() -> Endpoint | None:
    if not settings.PROMETHEUS_URL:
        return None
    try:
        return Endpoint(
            settings.PROMETHEUS_URL,
            token=settings.PROMETHEUS_TOKEN,
            token_file=settings.PROMETHEUS_TOKEN_FILE,
            ca=settings.PROMETHEUS_CA,
            ca_file=settings.PROMETHEUS_CA_FILE,
            labels=tuple(settings.PROMETHEUS_LABELS),
        )
    except ValueError as error:
        raise ImproperlyConfigured(f"FIRSTFAULT_PROMETHEUS_URL cannot be used: {error}.") from None


@lru_cache(maxsize=1)
def _listed(text: str) -> list[config.Cluster]:
    try:
        return [shard.cluster for shard in config.shard_configs(text, config.Cluster("")) if shard.number == 0]
    except config.BadConfig:  # which is reported at start, with the watch's settings
        return []
