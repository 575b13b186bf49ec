"""Watches one shard for one session. The calling thread is its only writer, and never waits on the network."""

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

from history import ownership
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
BUSY_BATCH = 100  # a batch this large means that the watch is busy, so routine log fetches pause
BATCH_SECONDS = 0.1  # each commit has a fixed cost, so wait this long to collect more changes
RENEW_SECONDS = 2
TURN_SECONDS = 0.5
SWEEP_SECONDS = 60
RECONNECT_SECONDS = 60
_SETTLED = (Stream.State.WATCHING, Stream.State.ABSENT, Stream.State.FORBIDDEN)
_connecting: dict[str, threading.Lock] = defaultdict(threading.Lock)
_logged_problems: set[str] = set()  # shards whose connection problem this process has logged

Result = TypeVar("Result")


def watch(config: ShardConfig, stop: threading.Event, session_seconds: float) -> bool:
    """Runs one watch session. Returns True only if the shard is left unwatched and needs another call.

    It returns at once if another worker holds the shard. After `session_seconds` the lease is offered to others, and
    the watch goes on until one takes it or the same time has passed again.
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
            with suppress(DatabaseError, InterfaceError):  # an unreleased lease expires by itself
                lease.release()
    return not stop.is_set()


def _connect(config: ShardConfig) -> Client | None:
    """Connects before taking the lease, so that the current holder keeps watching meanwhile."""
    lock = _connecting[config.name]
    if not lock.acquire(blocking=False):  # a credential plugin that hangs must block only one thread
        return None
    try:
        leases.retire_all_but([each.named().name for each in plan.shard_configs()])
        return connect(config.cluster.kubeconfig, config.cluster.context)
    except ClusterError as error:
        if leases.report(config, str(error)) or config.name not in _logged_problems:
            logger.warning("%s", error)
        _logged_problems.add(config.name)
        return None
    finally:
        lock.release()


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
                if self._is_cut_off():
                    break
            self._renew_at = 0
            self._turn(offered=True)
        finally:
            self._supervisor.stop()
            self._capture.finish()

    def _is_cut_off(self) -> bool:
        """Whether pods have been unreadable for too long. A new session reads the kubeconfig again, which may help."""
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
        if len(batch) >= BUSY_BATCH:
            self._capture.pause_routine_fetches()
        if batch or time.monotonic() >= self._renew_at:
            began = time.monotonic()
            updates = self._retry_write(partial(self._writer.write, batch, is_behind=not caught_up, **fields))
            self._capture.notice(updates)
            self._backfill.notice(updates)
            self._renew_at = time.monotonic() + RENEW_SECONDS
            self._yield_to_other_writers(time.monotonic() - began)
        if any(report.present is not None and report.gap for report in batch):
            self._capture.request_scan()  # a new list closes vanished pods without giving updates for them
        if not all(reader.state in _SETTLED for reader in self._readers):
            self._sweep_at = time.monotonic() + SWEEP_SECONDS  # an orphan's owner may be in the stream that is behind
        elif caught_up and time.monotonic() >= self._sweep_at:
            self._sweep_at = time.monotonic() + SWEEP_SECONDS
            if self._retry_write(self._sweep):
                self._capture.request_scan()

    def _yield_to_other_writers(self, written_for: float) -> None:
        """Pauses so that other SQLite writers get the lock. They poll every 0.1 s, and would never find it free."""
        self._written_for = self._written_for + written_for if self._inbox.waiting else 0
        if connection.vendor == "sqlite" and self._written_for > TURN_SECONDS:
            self._written_for = 0
            self._stop.wait(0.12)

    @transaction.atomic
    def _sweep(self) -> bool:
        """Expires orphans. Returns whether that created a job, whose pods log capture has not seen yet."""
        self._lease.renew()
        began, cluster = timezone.now(), self._config.cluster.name
        ownership.sweep(cluster, self._config.namespaces)
        return Job.objects.filter(cluster=cluster, noticed_at__gte=began).exists()

    def _retry_write(self, write: Callable[[], Result]) -> Result:
        """Retries a write for as long as the database is down or full."""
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
                if failed:  # a commit may have succeeded unacknowledged, so we missed its updates
                    self._capture.request_scan()
                return result
