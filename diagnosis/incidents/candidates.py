"""The candidates for an incident's first failure, and the objections that rule some of them out."""

from collections.abc import Iterator

from diagnosis.arguments import Candidate, Strength
from diagnosis.incidents.evidence import IncidentEvidence
from diagnosis.signals import Signal
from diagnosis.stages import NOMINATIONS, OBJECTIONS
from diagnosis.tolerances import CASCADE, CLOCK_TOLERANCE, ONE_PASS, UNCHECKED_SKEW


def strength_of(cause: Signal) -> Strength:
    """An eviction certainly stopped the pod, even when the reason for it is in doubt."""
    surely_fatal = cause.basis == "cluster" and not cause.non_fatal
    if surely_fatal or not cause.ambiguous:
        return Strength.SHOWN
    return Strength.WEAK if cause.category == "unknown" else Strength.AMBIGUOUS


@NOMINATIONS.rule("own-fault")
def own_fault(incident: IncidentEvidence) -> Iterator[Candidate]:
    """Anything that failed by itself is a candidate. A clear cause wins over an ambiguous one, even if the ambiguous
    one came earlier.
    """
    for signal in incident.with_role("cause"):
        yield Candidate(signal, signal.pod, strength_of(signal))


@NOMINATIONS.rule("deleted-first")
def deleted_first(incident: IncidentEvidence) -> Iterator[Candidate]:
    """If one pod alone was deleted before any failure, someone other than its controller deleted it. The deletion is a
    candidate.
    """
    context = incident.context
    if context.ending and len(context.replicas) < context.size:
        return  # this may be a snapshot of a teardown, from which the failed pod has already gone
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
    """A pod that got SIGTERM as the incident began is a weak candidate, unless every pod got one or its peers had
    already timed out.
    """
    until = min(incident.began + CLOCK_TOLERANCE, incident.first_timeout)
    stopped = [signal for signal in incident.with_role("stopped") if signal.at <= until]
    all_were_stopped = len(stopped) >= len(incident.context.replicas) > 1
    if not all_were_stopped:
        yield from (Candidate(signal, signal.pod, Strength.WEAK) for signal in stopped)


@OBJECTIONS.rule("evicted-too-late")
def evicted_too_late(incident: IncidentEvidence, candidate: Candidate) -> bool:
    """An eviction, or anything else that the cluster did at a known time, is ruled out if the failures began more than
    20 seconds before it.
    """
    signal = candidate.signal
    is_exact = signal.basis == "cluster" and not signal.estimated
    return is_exact and signal.at > min(map(_surely_failed_at, incident.signals)) + 2 * CLOCK_TOLERANCE


def _surely_failed_at(signal: Signal) -> float:
    """An error that the program may have handled counts as a failure only from when its pod exited."""
    may_be_handled = signal.role == "cause" and signal.basis == "log" and signal.ambiguous
    return signal.seen if may_be_handled or signal.non_fatal else signal.at


@OBJECTIONS.rule("killed-too-late")
def killed_too_late(incident: IncidentEvidence, candidate: Candidate) -> bool:
    """A SIGKILL is ruled out if it came after peers timed out, or over a minute into the incident. A hung pod is
    usually killed in the end, and the kill is not what stopped it.
    """
    latest_in_time = min(incident.began + CASCADE, incident.first_timeout + UNCHECKED_SKEW)
    return candidate.signal.category == "killed" and candidate.signal.at > latest_in_time
