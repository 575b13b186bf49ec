"""The threads that take requests from the queue, and save each log or the reason why it is missing."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from diagnosis.logs.summary import Summary
from history.evidence import LogKey
from ingest.capture.delegating import Delegator
from ingest.capture.fetch_queue import FetchQueue, FetchRequest
from ingest.capture.fetching import Gone, fetch, fetch_since
from ingest.capture.runs import Run, Urgency
from ingest.capture.saving import Saver
from ingest.capture.storing import FetchedLog
from ingest.cluster import depth
from ingest.cluster.client import Client
from ingest.cluster.errors import ClusterError, Refused, Silent
from ingest.cluster.tails import DEEP_LINES, LINES, last_time

logger = logging.getLogger(__name__)

FEWEST_DELEGATED, MOST_DELEGATED = 4, 32  # logs in one Celery task. A smaller task costs more than it saves
RETRY_AFTER = (1, 5, 20, 60)
FORBIDDEN_SECONDS = 30
FORBIDDEN = "firstfault may not read logs in this namespace: grant it get on pods and pods/log."


class Fetchers:
    def __init__(
        self,
        client: Client,
        queue: FetchQueue,
        saver: Saver,
        delegator: Delegator,
        on_failure: Callable[[LogKey], None],
        on_sample: Callable[[Run, float | None], None],
    ) -> None:
        self._client, self._queue, self._save = client, queue, saver.put
        self._delegator, self._budget = delegator, depth.Budget()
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
            self._save(FetchedLog(run.key, text, asked, started=run.started, only_progress=True))
        elif request.urgency == Urgency.DEEPER:
            if self._budget.spend(run.key.job_id, run.exit_code, request.depth_priority):
                text = fetch(self._client, run, DEEP_LINES)
                self._save(FetchedLog(run.key, text, None if run.ended else asked, started=run.started))
        elif more := self._more_to_delegate(request):
            self._delegate([request, *more])
        else:
            text = fetch(self._client, run, LINES)
            fetched = FetchedLog(run.key, text, None if run.ended else asked, started=run.started)
            self._save(fetched, partial(self._read, request))
            if not run.ended:
                self._on_sample(run, last_time(text))

    def _more_to_delegate(self, request: FetchRequest) -> list[FetchRequest]:
        """More requests for a delegated batch. A short queue is fetched here at once, since its pods may soon go."""
        if not (
            request.may_be_delegated and self._delegator.is_open and len(self._queue) >= FEWEST_DELEGATED * self._count
        ):
            return []
        return self._queue.take_more(request, self._count, MOST_DELEGATED - 1)

    def _delegate(self, requests: list[FetchRequest]) -> None:
        for request, outcome in zip(
            requests, self._delegator.collect([request.run for request in requests]), strict=True
        ):
            if outcome.state == "stored":
                self._queue_deeper_fetch(request, outcome.depth_priority)
            else:
                self._queue.add(request._replace(is_local=outcome.state == "failed"))

    def _read(self, request: FetchRequest, summary: Summary) -> None:
        self._queue_deeper_fetch(request, depth.priority(summary))

    def _queue_deeper_fetch(self, request: FetchRequest, depth_priority: int | None) -> None:
        if depth_priority is not None and request.urgency <= Urgency.PEER:
            self._queue.add(FetchRequest(request.run, Urgency.DEEPER, depth_priority=depth_priority))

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
            self._save(FetchedLog(request.run.key, missing=reason))  # this never overwrites a stored log
            self._on_failure(request.run.key)
