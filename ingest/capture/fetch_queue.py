"""The logs still to fetch, most urgent first."""

import heapq
import itertools
import threading
import time
from collections import Counter
from typing import NamedTuple

from history.evidence import LogKey
from ingest.capture.runs import Run, Urgency


class FetchRequest(NamedTuple):
    run: Run
    urgency: Urgency
    tries: int = 0
    since: float | None = None  # for progress: the timestamp of the last line that was read
    depth_priority: int = 0  # for a longer tail: see depth.priority
    is_local: bool = False  # another worker failed to fetch it, so do not delegate it again

    @property
    def may_be_delegated(self) -> bool:
        """Whether another worker may fetch it. Running containers stay here, since the samplers need the result."""
        is_first_try = not (self.is_local or self.tries or self.run.gone)
        return self.run.ended and is_first_try and self.urgency != Urgency.DEEPER


class FetchQueue:
    """A priority queue with at most one request for each container run.

    Within one urgency, requests are served round-robin by job and exit code. So the one pod that was killed comes
    before its 2,000 victims, and a small job does not wait for a large one.
    """

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._requests: dict[LogKey, FetchRequest] = {}
        self._ready: list[tuple[Urgency, int, int, int, FetchRequest]] = []
        self._later: list[tuple[float, int, FetchRequest]] = []
        self._turns: Counter[tuple[int, Urgency, int | None]] = Counter()
        self._order = itertools.count()
        self._paused_until = 0.0
        self.urgent_only_until = 0.0
        self._busy = 0
        self._closed = False

    def __len__(self) -> int:
        return len(self._requests)

    def add(self, request: FetchRequest, delay: float = 0) -> None:
        with self._changed:
            queued = self._requests.get(request.run.key)
            if (
                queued
                and (queued.run.ended, -queued.urgency) >= (request.run.ended, -request.urgency)
                and not request.run.gone
            ):
                return
            self._requests[request.run.key] = request
            if delay:
                heapq.heappush(self._later, (time.monotonic() + delay, next(self._order), request))
            else:
                self._push(request)
            self._changed.notify_all()

    def update(self, run: Run) -> None:
        """Updates the run's queued request, if it has one, for example when its pod is being deleted."""
        with self._changed:
            if waiting := self._requests.get(run.key):
                if waiting.urgency == Urgency.DEEPER and run.ended == waiting.run.ended:
                    self.add(waiting._replace(run=run))
                else:
                    self.add(FetchRequest(run, min(run.urgency, waiting.urgency), waiting.tries))

    def pause(self, seconds: float) -> None:
        with self._changed:
            self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    def take(self) -> FetchRequest | None:
        """Waits for a request, and returns None once the queue is closed. Call `done` afterwards."""
        with self._changed:
            while not self._closed:
                now = time.monotonic()
                while self._later and self._later[0][0] <= now:
                    self._push(heapq.heappop(self._later)[-1])
                while self._ready and now >= self._waits_until(self._ready[0][0]):
                    request = heapq.heappop(self._ready)[-1]
                    if self._requests.get(request.run.key) is request:  # otherwise a newer request replaced it
                        del self._requests[request.run.key]
                        self._busy += 1
                        return request
                if not self._ready:
                    self._turns.clear()
                self._changed.wait(0.2 if self._ready or self._later else None)
            return None

    def take_more(self, first: FetchRequest, fetchers: int, most: int) -> list[FetchRequest]:
        """Takes further requests as urgent as `first`, up to 1/`fetchers` of the queue. They need no `done`."""
        more: list[FetchRequest] = []
        with self._changed:
            most = min(most, len(self._requests) // fetchers)
            while len(more) < most and self._ready and self._ready[0][0] == first.urgency:
                request = self._ready[0][-1]
                is_current = self._requests.get(request.run.key) is request
                if is_current and not request.may_be_delegated:
                    break
                heapq.heappop(self._ready)
                more += [self._requests.pop(request.run.key)] if is_current else []
        return more

    def done(self) -> None:
        with self._changed:
            self._busy -= 1
            self._changed.notify_all()

    def close(self, patience: float) -> None:
        """Closes the queue, after waiting up to `patience` seconds for logs that would be gone before a handover."""
        with self._changed:
            self._changed.wait_for(
                lambda: not self._busy and not (self._ready and self._ready[0][0] <= Urgency.BEING_DELETED), patience
            )
            self._closed = True
            self._changed.notify_all()

    def _waits_until(self, urgency: Urgency) -> float:
        return max(self._paused_until, self.urgent_only_until if urgency >= Urgency.SUCCEEDED else 0)

    def _push(self, request: FetchRequest) -> None:
        line = request.run.key.job_id, request.urgency, request.run.exit_code
        self._turns[line] += 1
        heapq.heappush(
            self._ready, (request.urgency, request.depth_priority, self._turns[line], next(self._order), request)
        )
