"""Whether what is stored can be taken for the present."""

from datetime import datetime
from typing import NamedTuple

from django.utils import timezone

from ingest.models import Shard, Stream


class ClusterHealth(NamedTuple):
    cluster: str
    problem: str  # one sentence with the remedy; empty if the watch is current
    heard_at: datetime | None
    namespaces: list[str]  # empty for all
    streams: list[Stream]


def clusters() -> list[ClusterHealth]:
    now = timezone.now()
    return [
        ClusterHealth(
            shard.cluster,
            shard.problem or ("" if shard.expires_at and shard.expires_at > now else "No worker is watching."),
            min((stream.heard_at for stream in shard.streams.all() if stream.heard_at), default=None),
            shard.namespaces,
            list(shard.streams.all()),
        )
        for shard in Shard.objects.prefetch_related("streams")
    ]
