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
    since: float | None = None  # for progress: the stamp of the last line that was read
    suspicion: int = 0  # for a longer tail: see depth.suspicion
    is_local: bool = False  # another worker could not fetch it, so this one tries

    @property
    def may_be_shared(self) -> bool:
        """Whether any worker can do it. What a running container's log shows is news for the watching one."""
        is_first_try = not (self.is_local or self.tries or self.run.gone)
        return self.run.ended and is_first_try and self.urgency != Urgency.DEEPER


class FetchQueue:
    """One wish a run. Within an urgency, each job and each of its exit codes takes a turn.

    So the one pod that was killed comes before its 2,000 victims, and a small job does not wait for a large one.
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
            rival = self._requests.get(request.run.key)
            if (
                rival
                and (rival.run.ended, -rival.urgency) >= (request.run.ended, -request.urgency)
                and not request.run.gone
            ):
                return
            self._requests[request.run.key] = request
            if delay:
                heapq.heappush(self._later, (time.monotonic() + delay, next(self._order), request))
            else:
                self._line_up(request)
            self._changed.notify_all()

    def update(self, run: Run) -> None:
        """News of a run that may be waiting: that its pod is being deleted, or is gone."""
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
        """Waits for one, and returns None once closed. Call `done` afterwards."""
        with self._changed:
            while not self._closed:
                now = time.monotonic()
                while self._later and self._later[0][0] <= now:
                    self._line_up(heapq.heappop(self._later)[-1])
                while self._ready and now >= self._waits_until(self._ready[0][0]):
                    request = heapq.heappop(self._ready)[-1]
                    if self._requests.get(request.run.key) is request:  # or it was superseded
                        del self._requests[request.run.key]
                        self._busy += 1
                        return request
                if not self._ready:
                    self._turns.clear()
                self._changed.wait(0.2 if self._ready or self._later else None)
            return None

    def take_more(self, first: FetchRequest, share: int, most: int) -> list[FetchRequest]:
        """Those that are next and as urgent as `first`: at most one in `share` of all that wait. Needs no `done`."""
        more: list[FetchRequest] = []
        with self._changed:
            most = min(most, len(self._requests) // share)
            while len(more) < most and self._ready and self._ready[0][0] == first.urgency:
                request = self._ready[0][-1]
                is_current = self._requests.get(request.run.key) is request
                if is_current and not request.may_be_shared:
                    break
                heapq.heappop(self._ready)
                more += [self._requests.pop(request.run.key)] if is_current else []
        return more

    def done(self) -> None:
        with self._changed:
            self._busy -= 1
            self._changed.notify_all()

    def close(self, patience: float) -> None:
        """Gives what cannot wait for the next holder of the shard some seconds to finish."""
        with self._changed:
            self._changed.wait_for(
                lambda: not self._busy and not (self._ready and self._ready[0][0] <= Urgency.DOOMED), patience
            )
            self._closed = True
            self._changed.notify_all()

    def _waits_until(self, urgency: Urgency) -> float:
        return max(self._paused_until, self.urgent_only_until if urgency >= Urgency.SUCCEEDED else 0)

    def _line_up(self, request: FetchRequest) -> None:
        line = request.run.key.job_id, request.urgency, request.run.exit_code
        self._turns[line] += 1
        heapq.heappush(self._ready, (request.urgency, request.suspicion, self._turns[line], next(self._order), request))
