"""When many logs are due at once, any Celery worker fetches, reads and stores a batch of them.

A message names only the container runs, so no log passes through Redis. The thread that sent it waits for the answer,
which keeps the number of requests to the cluster within its limit. If none comes, the watching worker does the work.
"""

import logging
import threading
import time
from collections.abc import Callable
from functools import lru_cache
from typing import Literal

import msgspec

from ingest.capture import storing
from ingest.capture.fetching import Gone, fetch
from ingest.capture.runs import Run
from ingest.capture.storing import FetchedLog
from ingest.cluster import depth
from ingest.cluster.client import Client
from ingest.cluster.config import ShardConfig
from ingest.cluster.errors import ClusterError
from ingest.cluster.tails import LINES
from ingest.watch import plan
from ingest.watch.leases import Lease

logger = logging.getLogger(__name__)

FETCHING_SECONDS = 2  # after this, the rest of a batch is handed back, so that a slow node delays few others
CLOSED_SECONDS = 30  # how long delegation stays off after a message got no answer
CLIENT_SECONDS = 600  # how long a client is reused before the kubeconfig is read again

# Sends a request to a worker that calls `answer`, and returns the result. firstfault.celery sets it.
send: Callable[[str], bytes] | None = None
_reading = threading.Lock()  # threads competing for the GIL use far more CPU than threads that run in turn


class _Request(msgspec.Struct):
    shard: str
    lease: Lease
    runs: list[Run]


class Outcome(msgspec.Struct):
    state: Literal["stored", "failed", "untried"]
    depth_priority: int | None = None  # see depth.priority


class Delegator:
    def __init__(self, shard: ShardConfig, lease: Lease) -> None:
        self._shard, self._lease = shard.name, lease
        self._closed_until = 0.0

    @property
    def is_open(self) -> bool:
        return send is not None and time.monotonic() >= self._closed_until

    def collect(self, runs: list[Run]) -> list[Outcome]:
        assert send
        try:
            reply = send(msgspec.json.encode(_Request(self._shard, self._lease, runs)).decode())
            return msgspec.json.decode(reply, type=list[Outcome])
        except Exception as error:  # whatever went wrong with Redis or that worker, the logs are still wanted
            if self.is_open:
                logger.warning("No worker has read %d logs, so the watching one will: %s", len(runs), error)
            self._closed_until = time.monotonic() + CLOSED_SECONDS
            return [Outcome("failed")] * len(runs)


def answer(message: str) -> bytes:
    request = msgspec.json.decode(message, type=_Request)
    outcomes = [Outcome("untried")] * len(request.runs)
    batch, deadline = [], time.monotonic() + FETCHING_SECONDS
    client = _client(request.shard, int(time.monotonic() // CLIENT_SECONDS))
    for place, run in enumerate(request.runs):
        outcomes[place] = Outcome("failed")  # the watching worker tries again, and records the reason
        try:
            batch.append(FetchedLog(run.key, fetch(client, run, LINES), started=run.started))
        except Gone:
            pass
        except ClusterError:  # the API server may be asking us to slow down
            break
        if time.monotonic() > deadline:
            break
    with _reading:
        summaries = storing.store(batch, request.lease).summaries
    for place, run in enumerate(request.runs):
        if run.key in summaries:
            outcomes[place] = Outcome("stored", depth.priority(summaries[run.key]))
    return msgspec.json.encode(outcomes)


@lru_cache(maxsize=16)
def _client(shard: str, period: int) -> Client:
    (cluster,) = [config.cluster for config in plan.shard_configs() if config.named().name == shard]
    return Client(cluster.kubeconfig, cluster.context)
