"""Rules for when little or nothing points to a pod. The verdict then says what evidence is missing."""

from msgspec.structs import replace

from diagnosis.arguments import Candidate, gap
from diagnosis.incidents.evidence import IncidentEvidence
from diagnosis.logs.summary import Place
from diagnosis.rulebook import RuleSet
from diagnosis.signals import step
from diagnosis.times import duration
from diagnosis.tolerances import CLEAR_LEAD
from diagnosis.verdict import Step

LAST_RESORT = RuleSet[[IncidentEvidence], Candidate]("What if no pod or rank stands out?", Candidate.credited)


def without_pod(incident: IncidentEvidence, *missing: Step, message: str = "") -> Candidate:
    lead = incident.gang.main_signal
    signal = replace(lead, message=message or lead.message, steps=lead.steps[:1], place=Place())
    return Candidate(signal, None, arguments=(gap(*missing),))


@LAST_RESORT.rule("only-symptoms")
def only_symptoms(incident: IncidentEvidence) -> Candidate | None:
    """If every error is a symptom, such as a timeout, and no pod or rank stands out, no pod is named."""
    gang = incident.gang
    if not gang.symptoms:
        return None
    evidence = step("missing", "Every error that we have is a symptom: none shows a fault of its own.")
    return without_pod(incident, evidence, *gang.missing_logs([pod for pod in gang.others if not gang.log(pod)]))


@LAST_RESORT.rule("first-exit")
def first_exit(incident: IncidentEvidence) -> Candidate | None:
    """If no exit has a known reason and one pod clearly exited first, that pod is named as the
    place to start looking.
    """
    exits = sorted((signal for signal in incident.gang.unexplained if signal.pod), key=lambda signal: signal.at)
    if not exits or exits[0].pod is None or incident.context.logs_for_workers(exits[0].pod):
        return None
    first = exits[0]
    second = next((signal for signal in exits if signal.pod is not first.pod), None)
    if second is None:
        return Candidate(first, first.pod, arguments=() if incident.context.size == 1 else (gap(),))
    lead = second.at - first.at
    if lead < CLEAR_LEAD:
        return None
    text = f"It exited {duration(lead)} before any other pod, which is all that points to it."
    return Candidate(first, first.pod, arguments=(gap(step("exit", text, None, first.pod)),))


@LAST_RESORT.rule("no-failed-pod")
def no_failed_pod(incident: IncidentEvidence) -> Candidate | None:
    """If only the controller reports the failure, no pod is named, and the verdict says that the cause is not in the
    input.
    """
    lead = incident.gang.main_signal
    if lead.pod:
        return None
    evidence = step("missing", "The cause is not in the input: no failed pod is among the evidence.")
    return without_pod(incident, evidence, message=f"{lead.message.rstrip('.: ')}. The cause is not in the input")


@LAST_RESORT.rule("exits-without-order")
def exits_without_order(incident: IncidentEvidence) -> Candidate | None:
    """If pods exited for no known reason and in no clear order, no pod is named."""
    gang = incident.gang
    if gang.main_signal.role != "unexplained":
        return None
    failed = len(gang.first_signals)
    missing = gang.missing_logs([signal.pod for signal in gang.unexplained if signal.pod and signal.unread])
    message = f"{failed} pods failed, and nothing tells which was first or why" if failed > 1 else ""
    return without_pod(incident, *missing, message=message)


@LAST_RESORT.rule("stopped-together")
def stopped_together(incident: IncidentEvidence) -> Candidate | None:
    """If several pods were stopped or deleted together, none of them is named as the cause."""
    stopped = len(incident.gang.first_signals)
    message = f"{stopped} pods were stopped together, and nothing says by whom"
    return without_pod(incident, message=message) if stopped > 1 else None
