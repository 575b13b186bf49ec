"""The health of each cluster's watch: whether the stored data is current, and if not, why."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple

from django.conf import settings
from django.utils import timezone

from diagnosis import kinds
from diagnosis.times import duration
from history import disk
from history.models import Gap
from ingest.cluster import UNNAMED
from ingest.cluster.discovery import PODS, full_name
from ingest.models import Shard, Stream

STALE = timedelta(seconds=90)  # longer than any one watch request
BEHIND = timedelta(seconds=20)
MOST_GAPS = 20
_UNSERVED = (Stream.State.ABSENT, Stream.State.FORBIDDEN)


class ClusterHealth(NamedTuple):
    cluster: str
    problem: str  # one sentence with the remedy; empty if the watch is current
    heard_at: datetime | None  # up to when its pods and jobs are known
    namespaces: list[str]  # empty for all
    streams: list[Stream]


def clusters() -> list[ClusterHealth]:
    if settings.DEMO:
        return []
    shards = defaultdict(list)
    for shard in Shard.objects.filter(retired=False).order_by("name").prefetch_related("streams"):
        shards[shard.cluster].append(shard)
    if not shards and not settings.EMBEDDED:
        return [ClusterHealth(settings.CLUSTER_NAME or UNNAMED, _unwatched(), None, [], [])]
    unwatched = cache(_unwatched)  # it may probe the disk, so run it only once
    return [_health(cluster, parts, timezone.now(), unwatched) for cluster, parts in shards.items()]


def with_lost_gaps(watches: list[ClusterHealth]) -> list[tuple[ClusterHealth, list[Gap]]]:
    """Each watch with its latest gaps in which changes were lost, newest first."""
    clusters = [watch.cluster for watch in watches]
    lost = list(Gap.objects.filter(cluster__in=clusters, lost=True).order_by("-end", "namespace"))

    def gaps_of(watch: ClusterHealth) -> list[Gap]:
        return [gap for gap in lost if gap.cluster == watch.cluster and gap.namespace in ("", *watch.namespaces)]

    return [(watch, gaps_of(watch)[:MOST_GAPS]) for watch in watches]


def _health(cluster: str, shards: list[Shard], now: datetime, unwatched: Callable[[], str]) -> ClusterHealth:
    streams = sorted((stream for shard in shards for stream in shard.streams.all()), key=lambda stream: stream.id)
    heard = [_heard(shard, stream) for shard in shards for stream in _essential_streams(shard)]
    return ClusterHealth(
        cluster,
        next(filter(None, (_problem(shard, now, unwatched) for shard in shards)), ""),
        min(filter(None, heard), default=None),
        sorted(namespace for shard in shards for namespace in shard.namespaces),
        streams,
    )


def _essential_streams(shard: Shard) -> list[Stream]:
    """The streams without which the data is not current: pods first, then the job kinds that we can read."""
    registry = kinds.current()
    jobs = (each for each in registry.resources if each.is_job and not registry.kind(each.our_name).needs_pods)
    essential = set(map(full_name, (PODS, *jobs)))
    streams = [stream for stream in shard.streams.all() if stream.resource in essential]
    served = (stream for stream in streams if stream.resource == PODS.plural or stream.state not in _UNSERVED)
    return sorted(served, key=lambda stream: (stream.resource != PODS.plural, stream.id))


def _heard(shard: Shard, stream: Stream) -> datetime | None:
    """When the stream was last known to be current. A quiet watch counts as current until it is overdue."""
    heard, caught_up = stream.heard_at, shard.caught_up_at
    if stream.state == Stream.State.WATCHING and heard and caught_up:
        return caught_up if caught_up - heard < STALE else heard
    return heard


def _problem(shard: Shard, now: datetime, unwatched: Callable[[], str]) -> str:
    if shard.problem or not (shard.expires_at and shard.expires_at > now):
        return shard.problem or unwatched()
    streams = _essential_streams(shard)
    if problem := next(filter(None, map(_stream_problem, streams)), ""):
        return problem
    if shard.caught_up_at and now - shard.caught_up_at > BEHIND:
        lag = duration((now - shard.caught_up_at).total_seconds())
        return f"The watch has not caught up for {lag}: if that lasts, split the cluster into shards."
    for stream in streams:
        if stream.heard_at and now - stream.heard_at > STALE:
            silence = duration((now - stream.heard_at).total_seconds())
            return f"Nothing has been heard of {stream.resource} for {silence}: check the connection to the cluster."
    return ""


def _stream_problem(stream: Stream) -> str:
    """The stream's problem, if any. It names no namespace, since anyone with access to the cluster sees it."""
    if stream.state in _UNSERVED:
        if stream.namespace:
            return "Pods may not be read in a watched namespace: grant get, list and watch on pods there."
        return "Pods may not be read across the cluster: grant get, list and watch on pods, or pass --namespace."
    if stream.state == Stream.State.FAILING:
        return stream.detail
    if stream.state == Stream.State.LISTING or stream.heard_at is None:
        return f"The cluster's {stream.resource} are still being read: wait a moment."
    return ""


def _unwatched() -> str:
    if disk.is_full():  # the watch could not renew its lease
        return disk.message()
    if settings.EMBEDDED:
        return "Nothing is watching the cluster: start `firstfault serve`, or see its log."
    return "No worker is watching the cluster: check that a Celery worker and beat are running."
