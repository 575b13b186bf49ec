"""Other pods that also failed by themselves: whether one may have been first, and what evidence would settle that."""

from math import inf

from diagnosis.arguments import Argument, Candidate, Strength, doubt
from diagnosis.incidents.evidence import Choice
from diagnosis.incidents.fingerprint import fingerprint
from diagnosis.signals import Signal, pointing_at, step
from diagnosis.stages import ASSESSMENTS
from diagnosis.times import duration
from diagnosis.tolerances import STAMP, UNCHECKED_SKEW
from diagnosis.verdict import Rival
from diagnosis.words import listed


@ASSESSMENTS.rule("outlived-another-failure")
def outlived_another_failure(choice: Choice) -> Argument | None:
    """If the pod kept running after its error until another pod failed by itself, it may have handled the error. The
    other pod is shown as a rival, and confidence is at most medium.
    """
    first = choice.winner.signal
    if first.basis != "log" or first.declared or first.seen == inf:
        return None
    sure = (other for other in choice.others if other.strength >= Strength.SHOWN and other.signal.role == "cause")
    later = next((other for other in sure if first.at + UNCHECKED_SKEW <= other.signal.at <= first.seen), None)
    if later is None:
        return None
    text = "It was still running when another pod failed by itself, so it may have handled this."
    rival = later.as_rival("Whether training went on after the first error, which the job's metrics show.")
    return doubt(pointing_at(first, "log", text), rival=rival)


@ASSESSMENTS.rule("same-error-elsewhere")
def same_error_elsewhere(choice: Choice) -> Argument | None:
    """If several pods had the same error, the verdict says how many. If they ran on different nodes, no single node is
    at fault.
    """
    winner = choice.winner
    error = fingerprint(winner.signal)
    alike = {
        other.pod.uid: other.pod.node for other in choice.others if other.pod and fingerprint(other.signal) == error
    }
    if not alike or winner.signal.fault:  # each of those nodes reported its own fault
        return None
    other_nodes = set(alike.values()) - {"", winner.pod.node if winner.pod else ""}
    conclusion = ", so it is no one node's fault" if other_nodes else ""
    evidence = step("exit", f"The same happened to {len(alike) + 1:,} pods{conclusion}.")
    return Argument("note", [evidence], same_error_pods=len(alike) + 1)


@ASSESSMENTS.rule("tie")
def tie(choice: Choice) -> Argument | None:
    """Causes less than a second apart are a tie, and confidence is at most medium. Two log lines from one node share a
    clock, so their order is trusted.
    """
    tied = _tied(choice)
    if not tied:
        return None
    names = sorted({other.pod.name for other in tied if other.pod})
    text = f"{listed(names, 1)} also failed by itself, too close in time to tell which came first."
    evidence = pointing_at(tied[0].signal, "exit", text)
    return Argument("doubt", [evidence], rival=_with_another_error(choice, tied), tied_with=names)


@ASSESSMENTS.rule("close-rival")
def close_rival(choice: Choice) -> Argument | None:
    """If another pod failed by itself earlier, or so soon after that the times cannot show the order, it may have been
    first. Confidence is at most medium.
    """
    contenders = _contenders(choice)
    if not contenders or _tied(choice):
        return None
    first, second = choice.winner.signal, contenders[0]
    lead = second.signal.at - first.at
    if lead >= UNCHECKED_SKEW and not first.estimated and not second.signal.estimated:
        return None
    order = f"{duration(abs(lead))} {'later' if lead > 0 else 'earlier'}"
    text = f"{_name(second)} also failed by itself, {order}: {second.signal.message}"
    return doubt(pointing_at(second.signal, "exit", text), rival=_with_another_error(choice, [second]))


def _contenders(choice: Choice) -> list[Candidate]:
    """The other candidates that may have come first, earliest first."""
    winner, first = choice.winner, choice.winner.signal
    contenders = [
        other
        for other in choice.others
        if other.strength >= winner.strength or other.signal.at < first.at - _required_lead(first, other.signal)
    ]
    if first.basis == "cluster" and not first.estimated:  # later failures result from the eviction
        contenders = [other for other in contenders if other.signal.basis == "cluster" or other.signal.at < first.at]
    return sorted(contenders, key=lambda other: other.signal.at)


def _required_lead(first: Signal, weaker: Signal) -> float:
    """How much earlier a weaker cause must be to count. Any lead beats a native crash, which a lost peer can cause."""
    if first.category == "native_crash":
        return 0
    return STAMP if weaker.category in ("network", "gpu_hardware") else UNCHECKED_SKEW


def _tied(choice: Choice) -> list[Candidate]:
    first = choice.winner.signal
    close = [other for other in _contenders(choice) if abs(other.signal.at - first.at) < STAMP]
    return [other for other in close if other.signal.at == first.at or not _by_one_clock(first, other.signal)]


def _by_one_clock(one: Signal, other: Signal) -> bool:
    if one.pod is None or other.pod is None or not (one.line and other.line):
        return False
    return one.pod.node == other.pod.node != ""


def _with_another_error(choice: Choice, candidates: list[Candidate]) -> Rival | None:
    """The first candidate whose error differs. The same error has the same fix, so its order does not matter."""
    first = choice.winner.signal
    rival = next((other for other in candidates if fingerprint(other.signal) != fingerprint(first)), None)
    return rival.as_rival(_settled_by(choice.winner, rival)) if rival else None


def _settled_by(winner: Candidate, rival: Candidate) -> str:
    for candidate in (winner, rival):
        if candidate.signal.estimated:
            return f"When the node of {_name(candidate)} really went silent, which its provider or its own logs show."
    if rival.strength < winner.strength:
        return f"Whether {_name(rival)} went on training after that, which its log or the job's metrics show."
    return "A rerun on other nodes: a fault of the job's comes back, and one that was only a result does not."


def _name(candidate: Candidate) -> str:
    return candidate.pod.name if candidate.pod else "Another worker"
