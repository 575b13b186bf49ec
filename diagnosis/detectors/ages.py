"""Events that were read from kubectl's tables, which give an age such as `3h` in place of a time."""

from msgspec.structs import replace

from diagnosis.context import JobContext
from diagnosis.facts import TIME_ERROR
from diagnosis.signals import Signal
from diagnosis.stages import REVISIONS
from diagnosis.tolerances import STAMP


@REVISIONS.rule("event-has-only-an-age")
def event_has_only_an_age(signals: list[Signal], context: JobContext) -> list[Signal]:
    """In kubectl's tables an event has only a rounded age. If two pods failed closer together than that rounding, their
    order is unknown and confidence is at most medium.
    """
    if not any(TIME_ERROR in event.annotations for event in context.facts.events):
        return signals
    failures = {signal: _time_error(signal, context) for signal in signals if signal.role in ("cause", "unexplained")}
    return [_doubted(signal, failures) if signal in failures and not signal.doubt else signal for signal in signals]


def _doubted(signal: Signal, errors: dict[Signal, float]) -> Signal:
    for other, error in errors.items():
        margin = errors[signal] + error
        if other.pod and other.pod is not signal.pod and margin and abs(other.at - signal.at) <= margin:
            doubt = f"kubectl gave only the age of an event, so {other.pod.name} may have failed first."
            return replace(signal, doubt=doubt)
    return signal


def _time_error(signal: Signal, context: JobContext) -> float:
    """How many seconds the signal's time may be out, if it was taken from such an event."""
    events = context.events(signal.pod) if signal.pod else context.job_events
    return max((event.time_error for event in events if abs(event.at - signal.at) < STAMP), default=0.0)
