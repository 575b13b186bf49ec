"""Clusters, and whether we are keeping up with them."""

from datetime import datetime

from msgspec import Struct
from rest_framework.request import Request
from rest_framework.response import Response

from dashboard.access import scope
from dashboard.api.authentication import principal
from dashboard.api.endpoint import Endpoint
from history.models import Gap
from ingest.health import ClusterHealth, with_lost_gaps
from ingest.prometheus import status


class Stream(Struct):
    """The watch of one Kubernetes resource. `namespace` is null if it covers all namespaces."""

    resource: str
    namespace: str | None
    state: str
    detail: str
    heard_at: datetime | None
    malformed: int


class LostGap(Struct):
    """A period that the watch missed and could not catch up on. `namespace` is null if all were affected."""

    namespace: str | None
    start: datetime
    end: datetime


class Cluster(Struct, kw_only=True):
    """A watched cluster. If `current` is false, its jobs may be out of date, and `problem` says why.

    An empty `namespaces` means that all namespaces are watched.
    """

    name: str
    current: bool
    problem: str | None
    heard_at: datetime | None
    namespaces: list[str]
    streams: list[Stream]
    lost_gaps: list[LostGap]
    prometheus: status.Prometheus | None


def _cluster(watch: ClusterHealth, gaps: list[Gap]) -> Cluster:
    return Cluster(
        name=watch.cluster,
        current=not watch.problem,
        problem=watch.problem or None,
        heard_at=watch.heard_at,
        namespaces=watch.namespaces,
        streams=[
            Stream(s.resource, s.namespace or None, s.state, s.detail, s.heard_at, s.malformed) for s in watch.streams
        ],
        lost_gaps=[LostGap(gap.namespace or None, gap.start, gap.end) for gap in gaps],
        prometheus=status.of(watch.cluster),
    )


class ClusterList(Endpoint):
    returns, many = Cluster, True

    def get(self, request: Request) -> Response:
        """List the watched clusters, and the health of each watch."""
        watches = with_lost_gaps(scope.visible_clusters(principal(request)))
        return self.listed(_cluster(watch, gaps) for watch, gaps in watches)
