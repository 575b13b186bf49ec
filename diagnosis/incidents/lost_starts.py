"""Rules that lower the confidence when the beginning of a log is missing."""

from diagnosis.arguments import Argument, doubt
from diagnosis.context import JobContext
from diagnosis.incidents.evidence import Choice
from diagnosis.logs.summary import LostStart
from diagnosis.rulebook import RuleSet
from diagnosis.signals import Signal, step

LOST_STARTS = RuleSet[[Choice], Argument]("Could the cause be in a missing part of a log?", Argument.credited)


def _lost_start(context: JobContext, signal: Signal) -> LostStart:
    log = context.logs(signal.pod).get(signal.attempt[:2]) if signal.pod else None
    return log.summary.lost_start if log else ""


def _shows_its_cause(signal: Signal) -> bool:
    return signal.role == "cause" and signal.category not in ("unknown", "killed", "hang")


@LOST_STARTS.rule("log-rotated-away")
def log_rotated_away(choice: Choice) -> Argument | None:
    """If the kubelet rotated away the start of the named pod's log, the cause may have been there, and confidence is at
    most medium. When no cause is known, this applies to any affected pod's log.
    """
    first, incident = choice.winner.signal, choice.incident
    if first.basis == "cluster" or (first.basis == "status" and _shows_its_cause(first)):
        return None
    signals = [first] if _shows_its_cause(first) else [first, *incident.signals]
    rotated = next((each for each in signals if _lost_start(incident.context, each) == "rotated"), None)
    if rotated is None or rotated.pod is None:
        return None
    text = (
        f"The kubelet had rotated away the earlier part of {rotated.pod.name}'s log, which may hold the real cause. "
        "Look in your log store, and consider a larger containerLogMaxSize."
    )
    return doubt(step("missing", text, None, rotated.pod, rotated.attempt))


@LOST_STARTS.rule("log-read-in-part")
def log_read_in_part(choice: Choice) -> Argument | None:
    """If only the end of the named pod's log was fetched and it shows no cause, the cause may be earlier, and
    confidence is at most medium. When no pod is named, this applies to any affected pod's log.
    """
    first, incident = choice.winner.signal, choice.incident
    if first.basis == "cluster" or _shows_its_cause(first):
        return None
    signals = [first] if choice.winner.pod else incident.signals
    cut = next((each for each in signals if _lost_start(incident.context, each) == "unfetched"), None)
    if cut is None or cut.pod is None:
        return None
    text = f"Only the end of {cut.pod.name}'s log was fetched, and the cause may lie before it."
    return doubt(step("missing", text, None, cut.pod, cut.attempt))
