"""Watches one shard for one term. The calling thread is its only writer, and never waits on the network."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from typing import Any, TypeVar

from django.db import DatabaseError, InterfaceError, connection, transaction
from django.utils import timezone

from history import placing
from history.models import Job
from ingest.capture.capturing import Capture
from ingest.cluster.client import Client, connect
from ingest.cluster.config import ShardConfig
from ingest.cluster.discovery import PODS
from ingest.cluster.errors import ClusterError
from ingest.models import Stream
from ingest.watch import leases, plan, writing
from ingest.watch.backfill import Backfill
from ingest.watch.reading import Reader
from ingest.watch.reports import Inbox, Stopped
from ingest.watch.supervising import Supervisor
from ingest.watch.timestamping import PauseDetector

logger = logging.getLogger(__name__)

BATCH = 500
RUSH = 100  # a batch this large means that changes come faster than logs can
BATCH_SECONDS = 0.1  # each commit has a fixed cost, so a steady trickle is left to gather
RENEW_SECONDS = 2
TURN_SECONDS = 0.5
SWEEP_SECONDS = 60
RECONNECT_SECONDS = 60
_SETTLED = (Stream.State.WATCHING, Stream.State.ABSENT, Stream.State.FORBIDDEN)
_connecting: dict[str, threading.Lock] = defaultdict(threading.Lock)
_complained: set[str] = set()  # a problem stored by an earlier process is still news in this one's log

Result = TypeVar("Result")


def watch(config: ShardConfig, stop: threading.Event, session_seconds: float) -> bool:
    """Returns at once if the shard is held, and True only if it is left unwatched and should be called again.

    After `term` seconds the lease is offered, and the watch goes on until it is taken or as long again has passed.
    """
    config = config.named()
    if stop.is_set() or not leases.available(config) or not (client := _connect(config)):
        return False
    with closing(client):
        if stop.is_set() or not (lease := leases.acquire(config)):
            return False
        try:
            WatchSession(config, lease, client, stop).run(session_seconds)
        except (leases.LeaseLost, Stopped):
            return False
        finally:
            with suppress(DatabaseError, InterfaceError):  # then it expires
                lease.release()
    return not stop.is_set()


def _connect(config: ShardConfig) -> Client | None:
    """Before the lease is taken, so that its holder watches on meanwhile."""
    alone = _connecting[config.name]
    if not alone.acquire(blocking=False):  # a credential plugin that hangs must not collect workers
        return None
    try:
        leases.retire_all_but([each.named().name for each in plan.shard_configs()])
        return connect(config.cluster.kubeconfig, config.cluster.context)
    except ClusterError as error:
        if leases.report(config, str(error)) or config.name not in _complained:
            logger.warning("%s", error)
        _complained.add(config.name)
        return None
    finally:
        alone.release()


class WatchSession:
    def __init__(self, config: ShardConfig, lease: leases.Lease, client: Client, stop: threading.Event) -> None:
        self._config, self._lease, self._stop = config, lease, stop
        streams = writing.open_streams(lease, config, plan.scopes(config), client.server)
        self._inbox = Inbox()
        pauses = PauseDetector(self._inbox.closed)
        self._readers = [Reader(client, self._inbox, pauses, scope, stream) for scope, stream in streams.items()]
        self._supervisor = Supervisor(client, self._inbox, self._readers)
        self._backfill = Backfill(self._inbox, self._readers)
        self._writer = writing.Writer(lease, config.cluster.name, streams)
        self._capture = Capture(client, config, lease)
        self._renew_at = self._written_for = self._gather_until = 0.0
        self._reached_at = time.monotonic()
        self._sweep_at = time.monotonic() + SWEEP_SECONDS

    def run(self, session_seconds: float) -> None:
        began = time.monotonic()
        self._capture.start()
        self._supervisor.start()
        self._backfill.start()
        try:
            while not self._stop.is_set() and (age := time.monotonic() - began) < 2 * session_seconds:
                self._turn(offered=age > session_seconds)
                if self._cut_off():
                    break
            self._renew_at = 0
            self._turn(offered=True)
        finally:
            self._supervisor.stop()
            self._capture.finish()

    def _cut_off(self) -> bool:
        """Then the term ends, and the next begins by reading the kubeconfig again: it may have been mended."""
        if any(r.state != Stream.State.FAILING for r in self._readers if r.scope.resource == PODS):
            self._reached_at = time.monotonic()
        return time.monotonic() > self._reached_at + RECONNECT_SECONDS

    def _turn(self, *, offered: bool) -> None:
        self._stop.wait(self._gather_until - time.monotonic())
        batch = self._inbox.take(BATCH, wait=0.2)
        self._gather_until = time.monotonic() + BATCH_SECONDS if 0 < len(batch) < BATCH else 0
        fields: dict[str, Any] = {"offered": offered}
        if caught_up := len(batch) < BATCH:
            fields["caught_up_at"] = timezone.now()
        if len(batch) >= RUSH:
            self._capture.give_way()
        if batch or time.monotonic() >= self._renew_at:
            began = time.monotonic()
            updates = self._insist(partial(self._writer.write, batch, is_behind=not caught_up, **fields))
            self._capture.notice(updates)
            self._backfill.notice(updates)
            self._renew_at = time.monotonic() + RENEW_SECONDS
            self._give_way(time.monotonic() - began)
        if any(report.present is not None and report.gap for report in batch):
            self._capture.review()  # pods that vanished were closed without an update
        if not all(reader.state in _SETTLED for reader in self._readers):
            self._sweep_at = time.monotonic() + SWEEP_SECONDS  # an owner may be in the stream that is not current
        elif caught_up and time.monotonic() >= self._sweep_at:
            self._sweep_at = time.monotonic() + SWEEP_SECONDS
            if self._insist(self._sweep):
                self._capture.review()

    def _give_way(self, written_for: float) -> None:
        """SQLite has one writer and no queue: the others try every 0.1 s, and would never find the lock free."""
        self._written_for = self._written_for + written_for if self._inbox.waiting else 0
        if connection.vendor == "sqlite" and self._written_for > TURN_SECONDS:
            self._written_for = 0
            self._stop.wait(0.12)

    @transaction.atomic
    def _sweep(self) -> bool:
        """Returns whether it may have made a job of pods that we have had no update for."""
        self._lease.renew()
        began, cluster = timezone.now(), self._config.cluster.name
        placing.sweep(cluster, self._config.namespaces)
        return Job.objects.filter(cluster=cluster, noticed_at__gte=began).exists()

    def _insist(self, write: Callable[[], Result]) -> Result:
        """Waits out a database that is down or full."""
        failed = False
        while True:
            try:
                result = write()
            except Exception as error:
                if not writing.is_outage(error):
                    raise
                if not failed:
                    logger.warning("Cannot write to the database, and will keep trying: %s", error)
                failed = True
                connection.close()
                if self._stop.wait(1):
                    raise Stopped from None
            else:
                if failed:  # a commit may have gone through unacknowledged, and its updates with it
                    self._capture.review()
                return result
