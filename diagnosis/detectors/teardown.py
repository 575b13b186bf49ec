"""A job that is being torn down loses its ConfigMaps, pods and nodes in any order. None of that is a failure."""

from math import inf

from msgspec.structs import replace

from diagnosis.context import JobContext
from diagnosis.facts import PodFact
from diagnosis.pods import deleted_at, disruption, over_at, was_evicted
from diagnosis.signals import BEFORE_START, Signal
from diagnosis.stages import REVISIONS
from diagnosis.tolerances import OUT_OF_STEP


@REVISIONS.rule("teardown-is-never-a-cause")
def teardown_is_never_a_cause(signals: list[Signal], context: JobContext) -> list[Signal]:
    """A failed mount, a rejection or an eviction that begins after the pod or its job began to be torn down is
    teardown, and never the cause.
    """
    return [replace(signal, role="torn_down") if _is_teardown(signal, context) else signal for signal in signals]


def _is_teardown(signal: Signal, context: JobContext) -> bool:
    ended = context.ending.at if context.ending else inf
    if signal.role != "cause" or signal.estimated:
        return False
    if signal.pod is None:
        return signal.basis == "cluster" and signal.at > ended
    if signal.basis == "cluster":
        return _was_evicted_on_its_way_out(signal.pod, context)
    # When we first list a pod, its status shows what it waits for but not since when.
    is_dated = signal.at != signal.pod.seen
    is_blocker = signal.attempt.launcher_attempt == BEFORE_START
    return is_blocker and is_dated and signal.at > min(ended, over_at(signal.pod) or inf) - OUT_OF_STEP


def _was_evicted_on_its_way_out(pod: PodFact, context: JobContext) -> bool:
    deleted = deleted_at(pod)
    if deleted is None or disruption(pod) is None or was_evicted(pod):
        return False
    return pod.uid in context.tally.torn_down or context.kind.stopped_on_purpose(deleted)
