"""Runs a reader thread for each kind that is served and allowed, and periodically retries the others."""

import contextlib
import itertools
import threading
from collections.abc import Iterable

from ingest.cluster import discovery
from ingest.cluster.client import Client
from ingest.cluster.discovery import PODS
from ingest.cluster.errors import ClusterError
from ingest.models import Stream
from ingest.watch.reading import Reader
from ingest.watch.reports import Inbox, Stopped

ROUND_SECONDS = 20
FORBIDDEN_EVERY = 3  # rounds: each try is a line in the cluster's audit log


class Supervisor:
    def __init__(self, client: Client, inbox: Inbox, readers: Iterable[Reader]) -> None:
        self._client, self._inbox, self._readers = client, inbox, list(readers)
        self._threads: dict[Reader, threading.Thread] = {}

    def start(self) -> None:
        threading.Thread(target=self._run, name="discovery", daemon=True).start()

    def stop(self) -> None:
        self._inbox.closed.set()
        for reader in self._readers:
            reader.abort()

    def _run(self) -> None:
        with contextlib.suppress(Stopped):
            for number in itertools.count():
                idle = [reader for reader in self._readers if self._due(reader, number)]
                found = self._start(idle)
                if self._inbox.closed.wait(ROUND_SECONDS if found else ROUND_SECONDS / 4):
                    return

    def _due(self, reader: Reader, number: int) -> bool:
        if reader in self._threads and self._threads[reader].is_alive():
            return False
        is_rarely_retried = reader.state == Stream.State.FORBIDDEN and reader.scope.resource != PODS
        return not is_rarely_retried or number % FORBIDDEN_EVERY == 0

    def _start(self, readers: list[Reader]) -> bool:
        """Returns whether discovery worked. The built-in kinds do not wait for it."""
        known = discovery.built_in(reader.scope.resource for reader in readers)
        custom = [reader for reader in readers if reader.scope.resource not in known]
        for reader in readers:
            if endpoint := known.get(reader.scope.resource):
                self._launch(reader, endpoint)
        try:
            served = discovery.discover(self._client, {reader.scope.resource for reader in custom})
        except ClusterError as error:
            for reader in custom:
                if reader.state not in (Stream.State.ABSENT, Stream.State.FORBIDDEN):
                    reader.become(Stream.State.FAILING, f"Cannot find out which kinds the cluster has: {error}")
            return False
        for reader in custom:
            if endpoint := served.get(reader.scope.resource):
                self._launch(reader, endpoint)
            else:
                reader.become(Stream.State.ABSENT)
        return True

    def _launch(self, reader: Reader, endpoint: discovery.Endpoint) -> None:
        thread = threading.Thread(target=reader.run, args=[endpoint], name=f"watch {reader.scope}", daemon=True)
        self._threads[reader] = thread
        thread.start()
