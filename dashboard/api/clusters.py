"""Clusters, and whether we are keeping up with them."""

from datetime import datetime

from msgspec import Struct
from rest_framework.request import Request
from rest_framework.response import Response

from dashboard.access import scope
from dashboard.api.authentication import principal
from dashboard.api.endpoint import Endpoint
from ingest.health import ClusterHealth


class Stream(Struct):
    """One list and watch. A `namespace` of null is all of them."""

    resource: str
    namespace: str | None
    state: str
    detail: str
    heard_at: datetime | None
    malformed: int


class Cluster(Struct, kw_only=True):
    """Unless it is `current`, its jobs may have moved on, and `problem` says why. Empty `namespaces` means all."""

    name: str
    current: bool
    problem: str | None
    heard_at: datetime | None
    namespaces: list[str]
    streams: list[Stream]


def by_cluster(watches: list[ClusterHealth]) -> list[Cluster]:
    """A cluster that is watched in several shards is as well as the worst of them."""
    names = sorted({watch.cluster for watch in watches})
    return [_cluster(name, [watch for watch in watches if watch.cluster == name]) for name in names]


def _cluster(name: str, shards: list[ClusterHealth]) -> Cluster:
    problem = " ".join(dict.fromkeys(shard.problem for shard in shards if shard.problem))
    heard = [shard.heard_at for shard in shards if shard.heard_at]
    named = all(shard.namespaces for shard in shards)
    return Cluster(
        name=name,
        current=not problem,
        problem=problem or None,
        heard_at=min(heard) if len(heard) == len(shards) else None,
        namespaces=sorted({namespace for shard in shards for namespace in shard.namespaces}) if named else [],
        streams=[
            Stream(s.resource, s.namespace or None, s.state, s.detail, s.heard_at, s.malformed)
            for shard in shards
            for s in shard.streams
        ],
    )


class ClusterList(Endpoint):
    returns, many = Cluster, True

    def get(self, request: Request) -> Response:
        """List the watched clusters, and the health of each watch."""
        return self.listed(by_cluster(scope.visible_clusters(principal(request))))
