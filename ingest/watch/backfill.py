"""Lists a namespace again when a job appears whose pods we may have ignored.

That happens when a kind is new to us: after an upgrade, a change to the site file, or a late grant. The other streams
resume where they were, and would not report a pod again until it changed.
"""

import contextlib
import logging
import threading
import time
from collections.abc import Iterable

from diagnosis import tracking
from history.ownership import ORPHAN_LIFETIME
from history.recording import Update
from ingest.cluster.discovery import PODS
from ingest.cluster.errors import ClusterError
from ingest.models import Stream
from ingest.watch.reading import Reader
from ingest.watch.reports import Inbox, Stopped

logger = logging.getLogger(__name__)

ROUND_SECONDS = 1
AFTER_A_FAILURE = 20


class Backfill:
    def __init__(self, inbox: Inbox, readers: Iterable[Reader]) -> None:
        self._inbox, self._readers = inbox, list(readers)
        self._began = time.time()
        self._namespaces: set[str] = set()

    def start(self) -> None:
        threading.Thread(target=self._run, name="backfill", daemon=True).start()

    def notice(self, updates: Iterable[Update]) -> None:
        kept_since = time.time() - ORPHAN_LIFETIME.total_seconds()
        for _, before, fact in updates:
            if before is None and tracking.is_optional(fact) and not (tracking.parent(fact) or fact.gone_seen):
                listed = max((r.listed_at for r in self._of(fact.namespace) if r.scope.resource == PODS), default=0)
                if listed < kept_since and (fact.created or 0) < max(self._began, kept_since):
                    self._namespaces.add(fact.namespace)

    def _of(self, namespace: str) -> list[Reader]:
        return [r for r in self._readers if r.scope.namespace in ("", namespace) and r.scope.is_namespaced]

    def _run(self) -> None:
        with contextlib.suppress(Stopped):
            while not self._inbox.closed.wait(ROUND_SECONDS):
                for namespace in self._namespaces.copy():
                    self._list(namespace)

    def _list(self, namespace: str) -> None:
        readers = self._of(namespace)
        if any(reader.state in (Stream.State.CONNECTING, Stream.State.LISTING) for reader in readers):
            return
        self._namespaces.discard(namespace)
        try:
            for reader in readers:
                if reader.state == Stream.State.WATCHING:
                    reader.list_again(namespace)
        except ClusterError as error:
            logger.warning("Cannot list %s again, and will keep trying: %s", namespace, error)
            self._namespaces.add(namespace)
            self._inbox.closed.wait(AFTER_A_FAILURE)
