"""How a cluster's Prometheus is doing. Whoever may see a part of the cluster sees this, so it names no node or job."""

from datetime import datetime
from typing import Literal

from django.utils import timezone
from msgspec import Struct

from ingest.prometheus import checking, config
from ingest.prometheus.models import Server

_UNMATCHED = (
    "It had no DCGM metrics for the nodes of the latest job that it was asked about. If they have NVIDIA GPUs, check "
    "that dcgm-exporter runs there and gives each node's name."
)
_NOT_QUERIED = "It has not been asked of late. Check that the workers and beat are running with the same settings."


class Prometheus(Struct, kw_only=True):
    """Where the cluster's GPU metrics come from. Unless it is `answering`, verdicts may lack them."""

    state: Literal["connecting", "answering", "empty", "failing"]
    problem: str | None = None
    answered_at: datetime | None = None
    retry_at: datetime | None = None
    waiting: int = 0


def of(cluster: str) -> Prometheus | None:
    """None if the cluster has no Prometheus."""
    name = config.name_for(cluster)
    if name is None:
        return None
    status = Prometheus(state="connecting", waiting=checking.waiting(name).count())
    server = Server.objects.filter(name=name).first()
    if server is None or not (server.answered_at or server.problem):
        return status
    status.answered_at = server.answered_at
    if timezone.now() - server.free_at > 2 * checking.PROBE_EVERY:
        status.state, status.problem = "failing", _NOT_QUERIED
    elif server.problem:
        status.state, status.problem, status.retry_at = "failing", server.problem, server.free_at
    elif server.lack or server.unmatched:
        status.state, status.problem = "empty", server.lack or _UNMATCHED
    else:
        status.state = "answering"
    return status
