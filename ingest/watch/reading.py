"""One stream: list, watch from the list's resourceVersion, and list again only if the server has forgotten it."""

import logging
import random
import time
from collections.abc import Callable
from typing import Any

import msgspec

from diagnosis.digits import whole
from diagnosis.objects.observing import Malformed, observe
from ingest.cluster.client import Body, Client, Status
from ingest.cluster.discovery import EVENTS, PODS, Endpoint
from ingest.cluster.errors import ClusterError, Refused, Silent, Unreachable
from ingest.models import Stream
from ingest.watch.plan import Scope
from ingest.watch.reports import Inbox, Report, Stopped, WatchGap
from ingest.watch.timestamping import PauseDetector, Timestamper

logger = logging.getLogger(__name__)

# Only the end of a watch proves that a quiet connection was alive, so watches are short.
POD_WATCH_SECONDS = 30
WATCH_SECONDS = 60
GRACE_SECONDS = 10
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 10


class _Metadata(msgspec.Struct, rename="camel"):
    uid: str = ""
    name: str = ""
    resource_version: str = ""


class _Object(msgspec.Struct):
    metadata: _Metadata


class _Line(msgspec.Struct):
    type: str
    object: msgspec.Raw


class Reader:
    """`run` ends when the kind is absent or forbidden, and may be called again later."""

    def __init__(self, client: Client, inbox: Inbox, pauses: PauseDetector, scope: Scope, stream: Stream) -> None:
        self._client, self._inbox, self.scope = client, inbox, scope
        self._selector: dict[str, Any] = {"fieldSelector": scope.selector} if scope.selector else {}
        self._version = stream.resource_version
        self._checked = False
        self._heard = stream.heard_at.timestamp() if stream.heard_at else None
        self._timestamper = Timestamper(stream.reached_at.timestamp() if stream.reached_at else None, pauses)
        self._body: Body | None = None
        self._failures = 0
        self.listed_at = 0.0  # in this watch session
        self.state, self._detail = stream.state, stream.detail

    def run(self, endpoint: Endpoint) -> None:
        self._endpoint, self._path = endpoint, endpoint.path(self.scope.namespace)
        try:
            while (pause := self._attempt()) is not None and not self._inbox.closed.wait(pause):
                pass
        except Stopped:
            pass

    def abort(self) -> None:
        if body := self._body:
            body.abort()

    def become(self, state: str, detail: str = "", **fields: Any) -> None:
        if fields or (state, detail) != (self.state, self._detail):
            self._inbox.put(Report(self.scope, state=state, detail=detail, heard=self._heard, **fields))
        self.state, self._detail = state, detail

    def _attempt(self) -> float | None:
        """Lists if needed, and watches once. Returns the seconds to wait before the next attempt, or None to stop."""
        try:
            if self._version and not self._checked:
                self._check_version()
            if not self._version:
                self._list()
            self._watch()
        except Stopped:
            raise
        except Refused as error:
            return self._refused(error)
        except ClusterError as error:
            if isinstance(error, Silent):
                self._client.close()  # a watch should never be silent, so idle connections may be dead too
            return self._failed(str(error))
        except Exception:
            logger.exception("Cannot read %s", self.scope)
            return self._failed(f"Reading {self.scope.key[0]} failed: see firstfault's log.")
        return 0

    def _refused(self, error: Refused) -> float | None:
        if error.status in (403, 404):
            state = Stream.State.FORBIDDEN if error.status == 403 else Stream.State.ABSENT
            if self.scope.resource == PODS and self.state != state:
                logger.warning("May not watch %s: %s", self.scope, error)
            self.become(state, str(error) if error.status == 403 else "")
            return None
        if error.expired:
            self._version = ""
            self._failures += 1
            return self._pause() if self._failures > 1 else 0
        detail = f"The API server does not serve {self.scope.key[0]} now ({error}): check its health and load."
        return max(self._failed(str(error) if error.status == 401 else detail), error.retry_after)

    def _failed(self, detail: str) -> float:
        if self._inbox.closed.is_set():
            raise Stopped
        self._failures += 1
        self._checked = False
        if self._failures == 1:  # a single broken connection is normal
            self.become(Stream.State.CONNECTING)
        else:
            if self.scope.resource == PODS and self.state != Stream.State.FAILING:
                logger.warning("%s", detail)
            self.become(Stream.State.FAILING, detail)
        return self._pause()

    def _pause(self) -> float:
        return min(FIRST_PAUSE * 2.0 ** min(self._failures - 1, 10), LONGEST_PAUSE) * random.uniform(0.5, 1)

    def _check_version(self) -> None:
        """Drops a resourceVersion ahead of the cluster's. A restored cluster would accept it and then send nothing."""
        current = whole(next(self._client.pages(self._path, limit=1)).metadata.resource_version, 18)
        if current is not None and current < (whole(self._version, 18) or 0):
            self._version = ""
        self._checked = True

    def _list(self) -> None:
        if self.state not in (Stream.State.FORBIDDEN, Stream.State.FAILING):
            self.become(Stream.State.LISTING)
        began, version, present = time.time(), "", set()
        for page in self._client.pages(self._path, **self._selector):
            self.become(Stream.State.LISTING)
            version, date = (
                page.metadata.resource_version,
                self._timestamper.of_listed if self._timestamper.reached else None,
            )
            for raw in page.items or ():
                present.add(_metadata(raw).uid)
                self._inbox.put(self._observation_report("ADDED", raw, date))
        if not version:
            raise ClusterError(f"{self._client.server} gives lists no resourceVersion: check any proxy.")
        # The gap starts at `reached`, because a connection may have been dead long before we noticed.
        gap = WatchGap(self._timestamper.reached or self._heard, began, lost=True) if self._heard else None
        self._version, self._heard, self._checked = version, time.time(), True
        self._timestamper.reached = self.listed_at = began
        complete = None if self.scope.resource == EVENTS else frozenset(present)  # a missing event has merely expired
        self.become(Stream.State.WATCHING, version=version, reached=began, present=complete, gap=gap)

    def list_again(self, namespace: str) -> None:
        """Lists one namespace while the watch goes on, to pick up objects that were ignored earlier."""
        for raw in self._client.items(self._endpoint.path(namespace), **self._selector):
            self._inbox.put(self._observation_report("ADDED", raw, None))

    def _watch(self) -> None:
        usual = POD_WATCH_SECONDS if self.scope.resource == PODS else WATCH_SECONDS
        # An expired version is refused only after the status 200, so a short first watch confirms that it is valid.
        length = max(round(usual * random.uniform(0.7, 1)), 1) if self.state == Stream.State.WATCHING else 1
        query: dict[str, Any] = self._selector | {"resourceVersion": self._version, "timeoutSeconds": length}
        opened = time.time()
        with self._client.open(
            self._path, patience=length + GRACE_SECONDS, watch="true", allowWatchBookmarks="true", **query
        ) as self._body:
            self._timestamper.resume()
            try:
                if self._inbox.closed.is_set():
                    raise Stopped
                for line in self._body.lines():
                    self._read(line, opened)
            except Unreachable as error:
                in_time = time.time() - opened < length + GRACE_SECONDS  # False if this machine slept
                if self.state == Stream.State.WATCHING and in_time and not isinstance(error, Silent):
                    self._heard = time.time()
                raise
        self._inbox.put(Report(self.scope, heard=self._hear(opened), reached=self._timestamper.reached))
        self._inbox.closed.wait(opened + FIRST_PAUSE - time.time())  # in case the server ends every watch at once

    def _read(self, data: bytes, opened: float) -> None:
        try:
            line = msgspec.json.decode(data, type=_Line)
            status = msgspec.json.decode(line.object, type=Status) if line.type == "ERROR" else None
        except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
            logger.warning("Skipped a malformed line of %s: %s", self.scope, error)
            self._inbox.put(Report(self.scope, malformed=1))
            return
        if status:
            raise Refused(status.code, status.message[:500])
        at = self._hear(opened)
        self._version = _metadata(line.object).resource_version or self._version
        date = self._timestamper.of_replayed if self._timestamper.is_late else None
        report = (
            Report(self.scope) if line.type == "BOOKMARK" else self._observation_report(line.type, line.object, date)
        )
        self._inbox.put(report._replace(version=self._version, heard=at, reached=self._timestamper.reached))
        self._timestamper.resume(since=at)  # the inbox may have been full

    def _hear(self, opened: float) -> float:
        if self.state != Stream.State.WATCHING:
            gap, self._heard = WatchGap(self._heard or opened, opened, lost=False), opened
            self.become(Stream.State.WATCHING, gap=gap)
        self._failures, self._heard = 0, time.time()
        self._timestamper.hear()
        return self._heard

    def _observation_report(self, type: str, raw: msgspec.Raw, date: Callable[[float], float] | None) -> Report:
        """Decodes one object. `date` maps its newest timestamp to the time of the change, which is otherwise now."""
        names = {"kind": self.scope.resource.kind, "api_version": self._endpoint.api_version}
        try:
            at = time.time()
            if date and (undated := observe(type, raw, None, **names)):
                at = date(undated.fact.seen)
            return Report(self.scope, observe(type, raw, at, **names))
        except Exception as error:  # even a bug of ours must not block the stream at this object
            expected = isinstance(error, Malformed)
            logger.warning("Skipped %r of %s: %s", _metadata(raw).name, self.scope, error, exc_info=not expected)
            return Report(self.scope, malformed=1)


def _metadata(raw: msgspec.Raw) -> _Metadata:
    try:
        return msgspec.json.decode(raw, type=_Object).metadata
    except (msgspec.MsgspecError, UnicodeError, RecursionError):
        return _Metadata()
