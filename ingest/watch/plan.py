"""The streams that a shard consists of."""

from typing import NamedTuple

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from diagnosis import kinds
from diagnosis.kinds import Resource
from ingest.cluster import config
from ingest.cluster.discovery import EVENTS, NODES, PODS, SLICES, full_name


class Scope(NamedTuple):
    resource: Resource
    namespace: str = ""
    selector: str = ""

    @property
    def key(self) -> tuple[str, str]:
        """The resource and namespace of its Stream row."""
        return full_name(self.resource), self.namespace

    @property
    def is_namespaced(self) -> bool:
        """False for the streams of nodes, their devices and their events."""
        return self.resource not in (NODES, SLICES) and not self.selector

    def __str__(self) -> str:
        return " in ".join(filter(None, self.key))


def shard_configs() -> list[config.ShardConfig]:
    default = config.Cluster(settings.CLUSTER_NAME, "", settings.KUBE_CONTEXT, tuple(settings.NAMESPACES))
    try:
        return config.shard_configs(settings.CLUSTERS, default)
    except config.BadConfig as error:
        raise ImproperlyConfigured(str(error)) from None


def scopes(shard: config.ShardConfig) -> list[Scope]:
    resources = (PODS, *kinds.current().resources, EVENTS)
    found = [Scope(resource, namespace) for namespace in shard.namespaces or [""] for resource in resources]
    if shard.number == 0:  # the first shard also watches cluster-scoped resources
        found += [Scope(NODES), Scope(SLICES)]
        if shard.namespaces and "default" not in shard.cluster.namespaces:
            found.append(Scope(EVENTS, "default", "involvedObject.kind=Node"))
    return found
