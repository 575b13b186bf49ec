"""Stores what the streams report. Facts, resourceVersions and gaps commit together, under the lease."""

import logging
import time
from collections import defaultdict
from typing import Any

from django.db import DatabaseError, DataError, IntegrityError, InterfaceError, transaction
from django.db.models import F, Max, Q
from django.db.models.functions import Coalesce
from django.utils import timezone

from diagnosis import kinds
from diagnosis.times import moment
from history import dirty, ownership, recording
from history.models import Gap, Job, storable
from history.recording import Update
from ingest.cluster.config import ShardConfig
from ingest.cluster.discovery import PODS
from ingest.models import Shard, Stream
from ingest.watch.leases import Lease, LeaseLost
from ingest.watch.plan import Scope
from ingest.watch.reports import Report, WatchGap

logger = logging.getLogger(__name__)

SHORTEST_GAP = 3  # seconds. A shorter gap that was replayed in full is not worth showing
SLOW_COMMIT = 1
_UNREAD = (Stream.State.FORBIDDEN, Stream.State.ABSENT)


@transaction.atomic
def open_streams(lease: Lease, config: ShardConfig, scopes: list[Scope], server: str) -> dict[Scope, Stream]:
    """Loads or creates the shard's Stream rows, to resume where the previous holder stopped."""
    lease.renew()
    shard = Shard.objects.get(id=lease.shard_id)
    if shard.caught_up_at:  # a quiet stream counts as watched for as long as the previous holder ran
        quiet = shard.streams.filter(state=Stream.State.WATCHING, heard_at__lt=shard.caught_up_at)
        quiet.update(heard_at=shard.caught_up_at)
    shard.streams.filter(state=Stream.State.WATCHING).update(state=Stream.State.CONNECTING)
    if shard.server != server:
        shard.streams.update(resource_version="")
    stored = {(stream.resource, stream.namespace): stream for stream in shard.streams.all()}
    # When the namespaces or shards have been changed, a new stream's gap begins where the old ones ended.
    earlier = Stream.objects.filter(shard__cluster=config.cluster.name, resource=PODS.plural)
    streams = {}
    for scope in scopes:
        resource, namespace = scope.key
        stream = stored.pop(scope.key, None)
        if stream is None:
            stream = Stream(shard=shard, resource=resource, namespace=namespace, state=Stream.State.CONNECTING)
            if scope.resource == PODS:
                covering = earlier.filter(namespace__in=["", namespace]) if namespace else earlier
                stream.heard_at = covering.aggregate(at=Max(Coalesce("reached_at", "heard_at")))["at"]
            stream.save()
        streams[scope] = stream
    Stream.objects.filter(id__in=[stream.id for stream in stored.values()]).delete()
    lease.renew(server=server, caught_up_at=timezone.now())
    return streams


def is_outage(error: Exception) -> bool:
    """Whether the database is at fault, so that the same write may succeed later."""
    past_a_limit = str(getattr(error.__cause__, "sqlstate", "")).startswith("54")
    is_database_error = isinstance(error, DatabaseError | InterfaceError) and not isinstance(
        error, DataError | IntegrityError
    )
    return is_database_error and not past_a_limit


def _kind(scope: Scope) -> tuple[str, str]:
    return scope.resource.our_name, scope.namespace


class Writer:
    def __init__(self, lease: Lease, cluster: str, streams: dict[Scope, Stream]) -> None:
        self._lease, self._cluster, self._streams = lease, cluster, streams
        self._unread = {_kind(scope) for scope, stream in streams.items() if stream.state in _UNREAD}
        self._was_behind = False

    def write(self, batch: list[Report], *, is_behind: bool = False, **shard_fields: Any) -> list[Update]:
        """`is_behind` says that more reports are waiting, and lets verdicts wait for those."""
        try:
            return self._commit(batch, shard_fields, is_behind)
        except Exception as error:
            if isinstance(error, LeaseLost) or is_outage(error):
                raise
            if len(batch) > 1:  # halve it until the object at fault is alone
                half = len(batch) // 2
                updates = self.write(batch[:half], is_behind=is_behind)
                return updates + self.write(batch[half:], is_behind=is_behind, **shard_fields)
            if not (batch and (observation := batch[0].observation)):
                raise
            logger.exception("Skipped %r of %s, which cannot be stored", observation.fact.name, batch[0].scope)
            return self._commit([batch[0]._replace(observation=None, malformed=1)], shard_fields, is_behind)

    @transaction.atomic
    def _commit(self, batch: list[Report], shard_fields: dict[str, Any], is_behind: bool) -> list[Update]:
        began = time.monotonic()
        self._lease.renew(**shard_fields)
        updates: list[Update] = []
        unwritten = []
        for report in batch:
            if report.observation:
                unwritten.append(report.observation)
            if report.present is not None and unwritten:
                updates += recording.record(self._cluster, unwritten, self._unread, is_behind=is_behind)
                unwritten = []
            self._note_missing_and_gaps(report)
            updates += self._note_access(report)
        if unwritten:
            updates += recording.record(self._cluster, unwritten, self._unread, is_behind=is_behind)
        self._advance(batch)
        if self._was_behind and not is_behind:
            dirty.end_waiting()
        self._was_behind = is_behind
        if time.monotonic() > began + SLOW_COMMIT:  # otherwise the lease could expire during a slow commit
            self._lease.renew()
        return updates

    def _note_access(self, report: Report) -> list[Update]:
        """A job must not wait for an owner whose kind we cannot read."""
        if report.state is None or not report.scope.resource.optional:
            return []
        if report.state not in _UNREAD:
            self._unread.discard(_kind(report.scope))
            return []
        self._unread.add(_kind(report.scope))
        placed = ownership.assign_without_owners(self._cluster, *_kind(report.scope))
        return [Update(row.job_id, None, row.fact) for row in placed if row.job_id]

    def _note_missing_and_gaps(self, report: Report) -> None:
        resource, namespace, _ = report.scope
        closed = 0
        if report.present is not None:
            kind = resource.our_name
            since = report.gap.start if report.gap else None
            closed = recording.close_missing(self._cluster, kind, namespace, report.present, time.time(), since=since)
        if not (gap := report.gap):
            return
        if resource == PODS:
            matters = gap.lost or gap.end - gap.start >= SHORTEST_GAP
        else:  # a gap in a kind with no objects has lost nothing
            # otherwise the gap in its pods covers it
            is_job = resource.is_job and not kinds.current().kind(resource.our_name).needs_pods
            matters = is_job and gap.lost and bool(report.present or closed)
        if matters:
            self._note_gap(namespace, gap)

    def _note_gap(self, namespace: str, gap: WatchGap) -> None:
        """Stores a gap, merged with those that overlap it: every stream reports the same outage."""
        start, end = moment(min(gap.start, gap.end)), moment(gap.end)
        place = {"cluster": self._cluster, "namespace": namespace, "lost": gap.lost}
        same = Gap.objects.filter(**place, start__lte=end, end__gte=start)
        for stored in same:
            start, end = min(start, stored.start), max(end, stored.end)
        same.delete()
        Gap.objects.create(**place, start=start, end=end)
        jobs = Job.objects.filter(Q(ended_at=None) | Q(ended_at__gt=start), cluster=self._cluster, imported=False)
        dirty.mark(list((jobs.filter(namespace=namespace) if namespace else jobs).values_list("id", flat=True)))

    def _advance(self, batch: list[Report]) -> None:
        changes: dict[Scope, dict[str, Any]] = defaultdict(dict)
        malformed: dict[Scope, int] = defaultdict(int)
        for report in batch:
            fields = changes[report.scope]
            if report.version is not None:
                fields["resource_version"] = storable(report.version)
            if report.heard is not None:
                fields["heard_at"] = moment(report.heard)
            if report.reached is not None:
                fields["reached_at"] = moment(report.reached)
            if report.state is not None:
                fields |= {"state": report.state, "detail": storable(report.detail)}
            if report.malformed:
                malformed[report.scope] += report.malformed
                fields["malformed"] = F("malformed") + malformed[report.scope]
        for scope, fields in changes.items():
            if fields:
                Stream.objects.filter(id=self._streams[scope].id).update(**fields)
