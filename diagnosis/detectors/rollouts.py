"""A rolling update or a scale-down stops healthy pods, and their peers log errors as they go."""

from math import inf

from msgspec.structs import replace

from diagnosis.context import JobContext
from diagnosis.signals import Signal
from diagnosis.stages import REVISIONS
from diagnosis.tolerances import STAMP


@REVISIONS.rule("rollout-is-no-failure")
def rollout_is_no_failure(signals: list[Signal], context: JobContext) -> list[Signal] | None:
    """Once a rolling update or a scale-down has begun to remove a pod, whatever happens to it is teardown and not a
    failure.
    """
    retired = context.kind.retired

    def is_on_its_way_out(signal: Signal) -> bool:
        since = retired.get(signal.pod.uid, inf) if signal.pod else inf
        # An exit's timestamp is in whole seconds. If we received it before the removal began, it did come first.
        return signal.at > since - STAMP and max(signal.at, signal.seen) >= since

    return (
        [replace(each, role="torn_down") if is_on_its_way_out(each) else each for each in signals] if retired else None
    )
