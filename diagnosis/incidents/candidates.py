"""The candidates for an incident's first failure, and the objections that rule some of them out."""

from collections.abc import Iterator

from diagnosis.arguments import Candidate, Strength
from diagnosis.incidents.evidence import IncidentEvidence
from diagnosis.signals import Signal
from diagnosis.stages import NOMINATIONS, OBJECTIONS
from diagnosis.tolerances import CASCADE, CLOCK_TOLERANCE, ONE_PASS, UNCHECKED_SKEW


def strength_of(cause: Signal) -> Strength:
    """Of an eviction, only the reason can be in doubt, and not that it stopped the pod."""
    surely_fatal = cause.basis == "cluster" and not cause.non_fatal
    if surely_fatal or not cause.ambiguous:
        return Strength.SHOWN
    return Strength.WEAK if cause.category == "unknown" else Strength.AMBIGUOUS


@NOMINATIONS.rule("own-fault")
def own_fault(incident: IncidentEvidence) -> Iterator[Candidate]:
    """Whatever failed by itself may have been first, and a sure cause beats a doubtful one that showed earlier."""
    for signal in incident.with_role("cause"):
        yield Candidate(signal, signal.pod, strength_of(signal))


@NOMINATIONS.rule("deleted-first")
def deleted_first(incident: IncidentEvidence) -> Iterator[Candidate]:
    """A pod that is deleted alone, before any failure, was deleted by someone other than its controller."""
    context = incident.context
    if context.ending and len(context.replicas) < context.size:
        return  # as in a snapshot of a teardown: the pod that failed may be gone already
    first, *rest = sorted(incident.signals, key=lambda signal: (signal.seen, signal.role == "deleted"))
    if first.role != "deleted" or first.at > incident.began + UNCHECKED_SKEW:
        return
    rest = [other for other in rest if other.role != "torn_down" and not other.non_fatal]
    with_others = any(other.role == "deleted" and other.seen < first.seen + ONE_PASS for other in rest)
    had_failed = any(other.pod is first.pod for other in rest)
    if not with_others and not had_failed:
        yield Candidate(first, first.pod, Strength.SHOWN)


@NOMINATIONS.rule("stopped-first")
def stopped_first(incident: IncidentEvidence) -> Iterator[Candidate]:
    """A pod that is told to stop as the incident begins is a weak candidate, unless all are, or its peers timed out."""
    until = min(incident.began + CLOCK_TOLERANCE, incident.first_timeout)
    stopped = [signal for signal in incident.with_role("stopped") if signal.at <= until]
    all_were_stopped = len(stopped) >= len(incident.context.replicas) > 1
    if not all_were_stopped:
        yield from (Candidate(signal, signal.pod, Strength.WEAK) for signal in stopped)


@OBJECTIONS.rule("evicted-too-late")
def evicted_too_late(incident: IncidentEvidence, candidate: Candidate) -> bool:
    """An eviction's time is exact, so it does not explain what began well before."""
    signal = candidate.signal
    is_exact = signal.basis == "cluster" and not signal.estimated
    return is_exact and signal.at > min(map(_surely_failed_at, incident.signals)) + 2 * CLOCK_TOLERANCE


def _surely_failed_at(signal: Signal) -> float:
    """An error that may have been handled shows a failure only from its pod's exit on."""
    may_be_handled = signal.role == "cause" and signal.basis == "log" and signal.ambiguous
    return signal.seen if may_be_handled or signal.non_fatal else signal.at


@OBJECTIONS.rule("killed-too-late")
def killed_too_late(incident: IncidentEvidence, candidate: Candidate) -> bool:
    """A hung pod is killed in the end, so a kill after its peers' timeouts is not what stopped it."""
    latest_in_time = min(incident.began + CASCADE, incident.first_timeout + UNCHECKED_SKEW)
    return candidate.signal.category == "killed" and candidate.signal.at > latest_in_time
