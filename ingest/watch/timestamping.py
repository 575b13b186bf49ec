"""When a change happened. Its receipt tells only while we keep up: after an outage, streams replay out of step."""

import threading
import time

CATCH_UP_SECONDS = 10  # a busy API server may take this long to go on with a replay
STALL_SECONDS = 2
STEP = 0.0001  # keeps the order of a stream's changes within one second


class PauseDetector:
    """Notices that this process was frozen, or its machine asleep."""

    def __init__(self, stop: threading.Event) -> None:
        self._beat, self._woke = time.time(), 0.0
        threading.Thread(target=self._run, args=[stop], name="pulse", daemon=True).start()

    @property
    def woke(self) -> float:
        now = time.time()
        return now if now - self._beat > STALL_SECONDS else self._woke

    def _run(self, stop: threading.Event) -> None:
        while not stop.wait(STALL_SECONDS / 4):
            self._woke, self._beat = self.woke, time.time()


class Timestamper:
    """Of one stream. A change that reaches us late is dated by its own stamp, and no earlier than the one before."""

    def __init__(self, reached: float | None, pauses: PauseDetector) -> None:
        self.reached = reached  # every change up to this time has been received
        self.is_late = False  # whether what was last heard may be old
        self._pauses = pauses
        self._resumed = self._late_until = 0.0

    def resume(self, since: float | None = None) -> None:
        """We have not been reading, by default ever since `reached`."""
        now = time.time()
        if now - (since or self.reached or now) > STALL_SECONDS:
            self._resumed, self._late_until = now, now + CATCH_UP_SECONDS

    def hear(self) -> None:
        now = time.time()
        if (woke := self._pauses.woke) > self._resumed:
            self._resumed, self._late_until = woke, woke + CATCH_UP_SECONDS
        self.is_late = now < self._late_until
        if not self.is_late:
            self.reached = now

    def of_listed(self, stamp: float) -> float:
        """A list is in no order of time."""
        return min(max(stamp, self.reached or 0), time.time())

    def of_replayed(self, stamp: float) -> float:
        now = time.time()
        if stamp > (self.reached or 0):  # then it is this change's own, and tells whether we have caught up
            self._late_until = now + CATCH_UP_SECONDS if stamp < now - STALL_SECONDS else now
        self.reached = self.of_listed(stamp) + STEP
        return self.reached
