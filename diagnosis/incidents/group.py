"""The signals of one incident: one fault, and all that follows until the affected replicas start again."""

from collections import defaultdict
from math import inf

from diagnosis.context import JobContext
from diagnosis.signals import Signal
from diagnosis.tolerances import STAMP

_Slot = tuple[str, str]  # a replica and a container
_AttemptKey = tuple[str, int, int]  # a pod's UID, the restart and the launcher's attempt


class SignalGroup:
    def __init__(self, context: JobContext, first: Signal) -> None:
        self._context = context
        self.signals: list[Signal] = []
        self.began = self.last = first.at
        self.resumed = 0.0  # when all the affected replicas had started again
        self.cause_resumed: float | None = None  # when the first cause's replica restarted; None without a cause
        self._attempts: dict[_Slot, set[_AttemptKey]] = defaultdict(set)
        self.add(first)

    def add(self, signal: Signal) -> None:
        self.signals.append(signal)
        if signal.role != "torn_down":
            self.last = max(self.last, signal.at)
        # A controller's report is about no replica, so it does not say when they started again.
        if signal.pod or signal.basis == "cluster" or len(self.signals) == 1:
            self.resumed = max(self.resumed, signal.resumed or inf)
        if self.cause_resumed is None and signal.role == "cause":
            self.cause_resumed = signal.resumed or inf
        if signal.pod:
            self._attempts[self._slot(signal)].add(_attempt(signal))

    def extend_over_compacted(self, until: float) -> None:
        """Keeps the incident open across a compacted range, whose dropped signals would look like a pause."""
        for compacted in self._context.facts.folds:
            if compacted.ongoing and self.began <= compacted.start and compacted.end <= until + STAMP:
                self.last = max(self.last, compacted.end)

    def cause_is_down(self, at: float) -> bool:
        return self.cause_resumed is not None and at < self.cause_resumed

    def is_repeat(self, signal: Signal) -> bool:
        """Whether the signal is from a later attempt of a replica that has already failed in this incident."""
        attempts = self._attempts.get(self._slot(signal))
        return attempts is not None and _attempt(signal) not in attempts

    def _slot(self, signal: Signal) -> _Slot:
        replica = self._context.replica_of[signal.pod.uid] if signal.pod else ""
        return replica, signal.attempt.container


def _attempt(signal: Signal) -> _AttemptKey:
    return signal.pod.uid if signal.pod else "", signal.attempt.restart, signal.attempt.launcher_attempt
