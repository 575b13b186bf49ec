"""Rewrites a corrected incident. Retries, findings, the timeline and the fleet's figures then follow from it."""

from msgspec.structs import replace

from diagnosis.arguments import Argument
from diagnosis.categories import CATEGORIES, EVICTIONS
from diagnosis.context import JobContext
from diagnosis.corrections.matching import matched
from diagnosis.corrections.records import StoredCorrection, active
from diagnosis.facts import JobFacts, PodFact
from diagnosis.incidents.affected import affected_pods
from diagnosis.incidents.decision import RootCause
from diagnosis.incidents.describing import IncidentAnalysis, first_failure
from diagnosis.incidents.fingerprint import error_fingerprint, fingerprint, is_unrecognised
from diagnosis.signals import PodAttempt, Signal, step
from diagnosis.verdict import Correction, FirstFailure, Incident, Step


def corrected(context: JobContext, analyses: list[IncidentAnalysis]) -> list[IncidentAnalysis]:
    records = matched(active(context.facts.attachments), [each.incident for each in analyses], context.facts.folds)
    return [
        _corrected(context, each, records[each.incident.id]) if each.incident.id in records else each
        for each in analyses
    ]


def detached(facts: JobFacts, incidents: list[Incident]) -> list[Correction]:
    """The corrections whose incident was compacted away, withdrawn, or merged with one that was corrected later."""
    applied = {each.first_failure.correction.id for each in incidents if each.first_failure.correction}
    return [record.public for record in active(facts.attachments) if record.id not in applied]


def with_correction(incident: Incident, record: StoredCorrection, ours: FirstFailure) -> Incident:
    """The incident, with the correction and our own answer attached."""
    return replace(incident, first_failure=replace(incident.first_failure, correction=record.public), diagnosed=ours)


def agreed(incident: Incident, record: StoredCorrection) -> Incident:
    """For a correction that our diagnosis now agrees with: keeps our details, and removes our doubts."""
    ours = incident.first_failure
    evidence = [*ours.evidence, _evidence_step(record)]
    failure = replace(ours, confidence="high", evidence=evidence, rival=None, tied_with=[], by_elimination=False)
    return replace(incident, first_failure=failure)


def corrected_failure(
    context: JobContext, record: StoredCorrection, at: float, ending: Signal | None = None, *, restarted: bool = False
) -> tuple[FirstFailure, RootCause]:
    """Builds the first failure from the correction alone, so that nothing of our own answer stays by accident."""
    pod = _pod_of(context, record)
    error = ending if ending and _fits(ending, record) else None
    signal = Signal(
        role="cause",
        category=record.category,
        message=error.message if error else CATEGORIES[record.category].title,
        exit_code=ending.exit_code if ending and ending.pod is pod else None,
        pod=pod,
        attempt=ending.attempt if ending else PodAttempt("", 0),
        at=at,
        basis="cluster" if record.category in EVICTIONS else "status",
        restarted=restarted,
        steps=[_evidence_step(record)],
    )
    cause = RootCause(signal, pod, [Argument("proves_place"), Argument("proves_category")], by_elimination=False)
    failure = replace(
        first_failure(context, cause, affected=[]),
        pod=record.pod,  # its fact may have been compacted away
        pod_uid=record.pod_uid,
        evidence=signal.steps,
        # The same line keeps its fingerprint, and with it its notes and its place among the recurring errors.
        fingerprint=fingerprint(error) if error else error_fingerprint(record.category, ""),
        unrecognised=error is not None and is_unrecognised(error),
    )
    return failure, cause


def _corrected(context: JobContext, analysis: IncidentAnalysis, record: StoredCorrection) -> IncidentAnalysis:
    ours = analysis.incident.first_failure
    if record.agrees_with(ours):
        analysis = analysis._replace(incident=agreed(analysis.incident, record))
    else:
        analysis = _overruled(context, analysis, record)
    return analysis._replace(incident=with_correction(analysis.incident, record, ours))


def _overruled(context: JobContext, analysis: IncidentAnalysis, record: StoredCorrection) -> IncidentAnalysis:
    pod, ours = _pod_of(context, record), analysis.cause
    ending = _ending_of(analysis, pod)
    at = ending.at if ending and pod is ours.pod else min(analysis.group.began, ours.signal.at)
    # Whatever the cause was, the restart that followed it is the same.
    failure, cause = corrected_failure(context, record, at, ending, restarted=ours.signal.restarted)
    affected = affected_pods(context, analysis.group, cause)
    incident = replace(
        analysis.incident,
        first_failure=failure,
        victims=[each for each in affected if each.role != "torn_down"],
        torn_down=[each for each in affected if each.role == "torn_down"],
        rank_groups=[],  # they name our rank as the cause
    )
    return IncidentAnalysis(incident, analysis.group, cause)


def _pod_of(context: JobContext, record: StoredCorrection) -> PodFact | None:
    return next((pod for pod in context.pods if pod.uid == record.pod_uid), None)


def _ending_of(analysis: IncidentAnalysis, pod: PodFact | None) -> Signal | None:
    """The signal that shows how that pod failed in the incident."""
    if pod is analysis.cause.pod:
        return analysis.cause.signal
    own = (signal for signal in analysis.group.signals if pod and signal.pod is pod)
    return min(own, key=lambda signal: (signal.role != "cause", signal.at), default=None)


def _fits(ending: Signal, record: StoredCorrection) -> bool:
    """Whether the signal's message fits the correction. An error that we read as another category is not quoted."""
    return ending.role == "cause" and (ending.category == record.category or is_unrecognised(ending))


def _evidence_step(record: StoredCorrection) -> Step:
    who = f"{record.pod} failed first" if record.pod else "no single pod is at fault"
    text = f"{record.by} says that {who}: {CATEGORIES[record.category].title}."
    return replace(step("person", text, record.at), pod=record.pod, pod_uid=record.pod_uid)
