"""The few threads that turn wishes into tails, or into the reason that there is none."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from diagnosis.logs.summary import Summary
from history.evidence import LogKey
from ingest.capture.fetch_queue import FetchQueue, FetchRequest
from ingest.capture.fetching import Gone, fetch, fetch_since
from ingest.capture.runs import Run, Urgency
from ingest.capture.saving import Saver
from ingest.capture.sharing import Sharing
from ingest.capture.storing import Found
from ingest.cluster import depth
from ingest.cluster.client import Client
from ingest.cluster.errors import ClusterError, Refused, Silent
from ingest.cluster.tails import DEEP_LINES, LINES, last_time

logger = logging.getLogger(__name__)

FEWEST_SHARED, MOST_SHARED = 4, 32  # logs in one task. For fewer, it would cost more than it saves
RETRY_AFTER = (1, 5, 20, 60)
FORBIDDEN_SECONDS = 30
FORBIDDEN = "firstfault may not read logs in this namespace: grant it get on pods and pods/log."


class Fetchers:
    def __init__(
        self,
        client: Client,
        queue: FetchQueue,
        saver: Saver,
        sharing: Sharing,
        on_failure: Callable[[LogKey], None],
        on_sample: Callable[[Run, float | None], None],
    ) -> None:
        self._client, self._queue, self._save = client, queue, saver.put
        self._sharing, self._budget = sharing, depth.Budget()
        self._on_failure, self._on_sample = on_failure, on_sample
        self._forbidden_until: dict[str, float] = {}
        self._count = 0

    def start(self, count: int) -> None:
        self._count = count
        for _ in range(max(count, 1)):
            threading.Thread(target=self._run, name="fetch logs", daemon=True).start()

    def _run(self) -> None:
        while request := self._queue.take():
            try:
                self._fetch(request)
            except Gone as error:
                self._miss(request, str(error))
            except ClusterError as error:
                self._failed(request, error)
            except Exception:
                logger.exception("Cannot fetch the log of %s", request.run.key.pod)
                self._miss(request, "Fetching it failed: see firstfault's log.")
            finally:
                self._queue.done()

    def _fetch(self, request: FetchRequest) -> None:
        run, asked = request.run, time.time()
        if not self._count:
            raise Gone("Logs are not fetched, because FIRSTFAULT_LOG_REQUESTS is 0.")
        if asked < self._forbidden_until.get(run.namespace, 0):
            raise Gone(FORBIDDEN)
        if request.urgency == Urgency.PROGRESS:
            text = fetch_since(self._client, run, request.since) if request.since else fetch(self._client, run, LINES)
            self._save(Found(run.key, text, asked, started=run.started, only_progress=True))
        elif request.urgency == Urgency.DEEPER:
            if self._budget.spend(run.key.job_id, run.exit_code, request.suspicion):
                text = fetch(self._client, run, DEEP_LINES)
                self._save(Found(run.key, text, None if run.ended else asked, started=run.started))
        elif more := self._more_to_share(request):
            self._share([request, *more])
        else:
            text = fetch(self._client, run, LINES)
            found = Found(run.key, text, None if run.ended else asked, started=run.started)
            self._save(found, partial(self._read, request))
            if not run.ended:
                self._on_sample(run, last_time(text))

    def _more_to_share(self, request: FetchRequest) -> list[FetchRequest]:
        """A few logs are fetched here and now, since their pods may be about to go."""
        if not (request.may_be_shared and self._sharing.is_open and len(self._queue) >= FEWEST_SHARED * self._count):
            return []
        return self._queue.take_more(request, self._count, MOST_SHARED - 1)

    def _share(self, requests: list[FetchRequest]) -> None:
        for request, outcome in zip(
            requests, self._sharing.collect([request.run for request in requests]), strict=True
        ):
            if outcome.state == "stored":
                self._look_further(request, outcome.suspicion)
            else:
                self._queue.add(request._replace(is_local=outcome.state == "failed"))

    def _read(self, request: FetchRequest, summary: Summary) -> None:
        self._look_further(request, depth.suspicion(summary))

    def _look_further(self, request: FetchRequest, suspicion: int | None) -> None:
        if suspicion is not None and request.urgency <= Urgency.PEER:
            self._queue.add(FetchRequest(request.run, Urgency.DEEPER, suspicion=suspicion))

    def _failed(self, request: FetchRequest, error: ClusterError) -> None:
        status = error.status if isinstance(error, Refused) else 0
        if status == 403:
            self._forbidden_until[request.run.namespace] = time.time() + FORBIDDEN_SECONDS
            self._miss(request, FORBIDDEN)
            return
        if isinstance(error, Refused) and status == 429:
            self._queue.pause(error.retry_after or 1)
        why = "its node did not answer in time" if isinstance(error, Silent) else str(error).rstrip(".")
        self._miss(request, f"The log could not be fetched: {why}.")
        if request.run.ended and request.tries < len(RETRY_AFTER):
            self._queue.add(request._replace(tries=request.tries + 1), delay=RETRY_AFTER[request.tries])

    def _miss(self, request: FetchRequest, reason: str) -> None:
        if request.urgency not in (Urgency.DEEPER, Urgency.SAMPLE, Urgency.PROGRESS) or request.run.ended:
            self._save(Found(request.run.key, missing=reason))  # which replaces no tail
            self._on_failure(request.run.key)
