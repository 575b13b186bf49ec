"""Rules for when a node's fault fits a failure, but may still be a coincidence."""

from diagnosis.arguments import Argument, Candidate, doubt
from diagnosis.detectors.node_faults import effect_of
from diagnosis.health.effects import ERROR_FITS, FaultEffect
from diagnosis.incidents.evidence import Choice, IncidentEvidence
from diagnosis.pods import main_runs
from diagnosis.signals import Signal, step
from diagnosis.stages import ASSESSMENTS, OBJECTIONS
from diagnosis.times import duration
from diagnosis.tolerances import CASCADE, CLOCK_TOLERANCE, POSTING_DELAY

_RERUN = "A rerun on other nodes: a fault of the job's comes back."


def _sure_causes_elsewhere(incident: IncidentEvidence, effect: FaultEffect) -> list[Signal]:
    """Clear causes in other pods that came no later than the signal that the fault would explain."""
    shown = effect.signal
    until = shown.at + (CLOCK_TOLERANCE if shown.is_symptom else 0)
    causes = (each for each in incident.causes if each.at <= until and not each.ambiguous)
    return [
        each for each in causes if each.category != "deadline" and incident.host_of(each) is not effect.exposure.pod
    ]


def _odd_one_elsewhere(incident: IncidentEvidence, effect: FaultEffect) -> Candidate | None:
    odd = incident.odd_one
    return odd if odd and odd.pod and odd.pod.node != effect.fault.node else None


def _trained_on_for(effect: FaultEffect) -> float:
    """For how many seconds the job kept taking steps between the node's report and the error."""
    samples = (sample for segment in effect.exposure.context.series.segments for sample in segment.samples)
    last_step = max((each.at for each in samples if each.at and each.at <= effect.signal.at), default=0.0)
    return last_step - effect.reported_at if effect.fault.dated and not effect.is_removal else 0


@OBJECTIONS.rule("fault-beside-another-cause")
def beside_another_cause(incident: IncidentEvidence, candidate: Candidate) -> bool:
    """A node's fault is ruled out if another pod had already failed for a reason that the fault cannot cause."""
    effect = effect_of(incident, candidate)
    if effect is None:
        return False
    causes = _sure_causes_elsewhere(incident, effect)
    return any(cause.basis == "cluster" or not ERROR_FITS.first(effect._replace(signal=cause)) for cause in causes)


@OBJECTIONS.rule("fault-beside-absent-peer")
def beside_absent_peer(incident: IncidentEvidence, candidate: Candidate) -> bool:
    """A node's fault is ruled out if the pods were waiting for a peer on another node that never started or exited
    early.
    """
    effect = effect_of(incident, candidate)
    odd = effect and _odd_one_elsewhere(incident, effect)
    return bool(odd and odd.pod and (odd.signal.category == "early_exit" or not main_runs(odd.pod)))


@OBJECTIONS.rule("possible-fault-outlived")
def possible_fault_outlived(incident: IncidentEvidence, candidate: Candidate) -> bool:
    """A report that a healthy node can also give is ruled out if the job kept training for over a minute after it."""
    effect = effect_of(incident, candidate)
    return effect is not None and not effect.fault.sure and _trained_on_for(effect) > CASCADE


@ASSESSMENTS.rule("crash-on-another-node")
def crash_on_another_node(choice: Choice) -> Argument | None:
    """If another pod showed an error of its own first, that may be a separate fault. It is shown as a rival to the
    node's fault, and confidence is at most medium.
    """
    effect = effect_of(choice.incident, choice.winner)
    for other in _sure_causes_elsewhere(choice.incident, effect) if effect else ():
        if host := choice.incident.host_of(other):
            evidence = step("log", f"{host.name} was first to show an error: {other.message}", other.at, other.pod)
            return doubt(evidence, rival=Candidate(other, host).as_rival(_RERUN))
    return None


@ASSESSMENTS.rule("hang-on-another-node")
def hang_on_another_node(choice: Choice) -> Argument | None:
    """If the logs point to a pod on another node, it is shown as a rival to the node's fault, and confidence is at most
    medium.
    """
    effect = effect_of(choice.incident, choice.winner)
    odd = effect and _odd_one_elsewhere(choice.incident, effect)
    if not odd or odd.pod is None or any(argument.effect == "gap" for argument in odd.arguments):
        return None
    text = f"Yet the logs point to {odd.pod.name}, on another node: {odd.signal.message}"
    return doubt(step("log", text, None, odd.pod), rival=odd.as_rival(_RERUN))


@ASSESSMENTS.rule("report-may-be-harmless")
def may_be_harmless(choice: Choice) -> Argument | None:
    """If a healthy node can give the same report, confidence is at most medium."""
    fault = choice.winner.signal.fault
    if fault is None or fault.sure:
        return None
    return doubt(step("missing", "A working node can give that report too, so it may not be the cause."))


@ASSESSMENTS.rule("gpu-may-be-anothers")
def may_be_another_jobs(choice: Choice) -> Argument | None:
    """If the job has only some of the node's GPUs and the report names no pod, the broken GPU may be another job's.
    Confidence is at most medium.
    """
    effect = effect_of(choice.incident, choice.winner)
    if effect is None or not effect.exposure.may_be_another_jobs_gpu:
        return None
    text = f"The job holds only some of the GPUs of {effect.fault.node}, and this one may be another job's."
    return doubt(step("missing", text))


@ASSESSMENTS.rule("trained-on-after-fault")
def trained_on(choice: Choice) -> Argument | None:
    """If the job kept training for over a minute after the node's report, it may have failed for another reason.
    Confidence is at most medium.
    """
    effect = effect_of(choice.incident, choice.winner)
    if effect is None or (seconds := _trained_on_for(effect)) <= CASCADE:
        return None
    return doubt(step("log", f"The job trained on for {duration(seconds)} after that report."))


@ASSESSMENTS.rule("fault-had-cleared")
def had_cleared(choice: Choice) -> Argument | None:
    """If the node's fault had cleared over a minute before the trouble began, it may have done no harm. Confidence is
    at most medium.
    """
    effect = effect_of(choice.incident, choice.winner)
    end = effect.fault.cleared_at if effect else None
    if effect is None or end is None or end >= effect.began - CASCADE:
        return None
    return doubt(step("node", f"The report had been withdrawn {duration(effect.began - end)} before.", end))


@ASSESSMENTS.rule("fault-after-hang-began")
def after_hang_began(choice: Choice) -> Argument | None:
    """If the fault was reported over ten minutes after the job began to hang, it may be a result of the hang.
    Confidence is at most medium.
    """
    effect = effect_of(choice.incident, choice.winner)
    if effect is None or not effect.fault.dated or effect.reported_at <= effect.began + 2 * POSTING_DELAY:
        return None
    return doubt(step("missing", f"The job had hung {duration(effect.reported_at - effect.began)} before that report."))


@ASSESSMENTS.rule("fault-after-restart")
def after_restart(choice: Choice) -> Argument | None:
    """If the fault was reported over a minute after the pod had started again, it may belong to the later attempt.
    Confidence is at most medium.
    """
    effect, resumed = effect_of(choice.incident, choice.winner), choice.winner.signal.resumed
    if effect is None or resumed is None or not effect.fault.dated or effect.reported_at <= resumed + CASCADE:
        return None
    return doubt(step("missing", "The pod had started again by then, so the fault may be newer than this failure."))


@ASSESSMENTS.rule("fault-has-only-an-age")
def has_only_an_age(choice: Choice) -> Argument | None:
    """If kubectl gave only a rough age for the node's report, it may not match the time of the failure. Confidence is
    at most medium.
    """
    fault = choice.winner.signal.fault
    if fault is None or not fault.time_is_rough:
        return None
    return doubt(step("missing", "kubectl gave only the age of that report, so its time is a guess."))
