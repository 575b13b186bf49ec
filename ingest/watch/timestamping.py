"""Decides when a change happened.

Normally that is when we receive it. After an outage each stream replays old changes at its own pace, so the objects'
own timestamps are used instead.
"""

import threading
import time

CATCH_UP_SECONDS = 10  # a busy API server may pause this long in the middle of a replay
STALL_SECONDS = 2
STEP = 0.0001  # keeps the order of a stream's changes within one second


class PauseDetector:
    """Notices that this process was frozen, or its machine asleep."""

    def __init__(self, stop: threading.Event) -> None:
        self._last_tick, self._woke = time.time(), 0.0
        threading.Thread(target=self._run, args=[stop], name="detect pauses", daemon=True).start()

    @property
    def woke(self) -> float:
        now = time.time()
        return now if now - self._last_tick > STALL_SECONDS else self._woke

    def _run(self, stop: threading.Event) -> None:
        while not stop.wait(STALL_SECONDS / 4):
            self._woke, self._last_tick = self.woke, time.time()


class Timestamper:
    """Dates one stream's changes. A late change gets its own timestamp, but never one before the previous change."""

    def __init__(self, reached: float | None, pauses: PauseDetector) -> None:
        self.reached = reached  # every change up to this time has been received
        self.is_late = False  # whether the last change received may be a replay
        self._pauses = pauses
        self._resumed = self._late_until = 0.0

    def resume(self, since: float | None = None) -> None:
        """Notes that nothing was read after `since`, by default `reached`. After a long pause, expect a replay."""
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
        """The time of a listed object. A list is not in order of time, so this does not advance `reached`."""
        return min(max(stamp, self.reached or 0), time.time())

    def of_replayed(self, stamp: float) -> float:
        now = time.time()
        if stamp > (self.reached or 0):  # the timestamp belongs to this change, so it shows whether we have caught up
            self._late_until = now + CATCH_UP_SECONDS if stamp < now - STALL_SECONDS else now
        self.reached = self.of_listed(stamp) + STEP
        return self.reached
