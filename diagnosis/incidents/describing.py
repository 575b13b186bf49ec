"""Turns each group of signals into an incident of the verdict."""

from collections import Counter
from hashlib import sha256
from math import inf
from typing import NamedTuple

from diagnosis.advice.remedies import advice_for
from diagnosis.advice.retrying import retry_for
from diagnosis.categories import CATEGORIES
from diagnosis.context import JobContext
from diagnosis.facts import PodFact
from diagnosis.incidents.affected import CLOSING, IncidentOutcome, affected_pods
from diagnosis.incidents.decision import RootCause, decide
from diagnosis.incidents.evidence import IncidentEvidence
from diagnosis.incidents.fingerprint import fingerprint, is_unrecognised
from diagnosis.incidents.group import SignalGroup
from diagnosis.incidents.rank_groups import rank_groups
from diagnosis.pods import scheduled_at
from diagnosis.signals import Signal
from diagnosis.times import moment
from diagnosis.tolerances import CLEAR_LEAD
from diagnosis.verdict import Affected, FirstFailure, Incident


class IncidentAnalysis(NamedTuple):
    """An incident, with the signals and the decision behind it, which later stages need."""

    incident: Incident
    group: SignalGroup
    cause: RootCause


def describe(context: JobContext, groups: list[SignalGroup]) -> list[IncidentAnalysis]:
    analyses = []
    keys: Counter[str] = Counter()
    for number, group in enumerate(groups, 1):
        evidence = IncidentEvidence(context, group)
        cause = decide(evidence)
        affected = affected_pods(context, group, cause)
        key = _key(context, group)
        keys[key] += 1
        ended_job = context.has_failed and group is groups[-1]
        incident = Incident(
            id=sha256(f"{context.facts.root.uid}/{key}/{keys[key]}".encode()).hexdigest()[:12],
            number=number
            + sum(compacted.incidents for compacted in context.facts.folds if group.began >= compacted.start),
            began_at=moment(min(group.began, cause.signal.at) or None),
            recovered_at=moment(group.resumed if 0 < group.resumed < inf and not ended_job else None),
            first_failure=first_failure(context, cause, affected),
            victims=[each for each in affected if each.role != "torn_down"],
            torn_down=[each for each in affected if each.role == "torn_down"],
            ended_job=ended_job,
            rank_groups=rank_groups(evidence, cause),
        )
        analyses.append(IncidentAnalysis(incident, group, cause))
    return analyses


def _key(context: JobContext, group: SignalGroup) -> str:
    """Names an incident after the first signal that we received, so that later evidence does not change its id."""
    first = min(group.signals, key=lambda signal: (signal.seen, signal.pod.uid if signal.pod else ""))
    if first.seen == inf:
        return "in logs"
    # A launcher that exits with 0 shows a failure only in its log, which may reach us after the controller's report.
    if first.pod is None or (first.exit_code == 0 and context.kind.is_launcher(first.pod)):
        return first.category
    return f"{first.pod.uid}/{first.attempt.restart}"


def first_failure(context: JobContext, cause: RootCause, affected: list[Affected]) -> FirstFailure:
    signal, pod, place = cause.signal, cause.pod, cause.place
    meaning = CATEGORIES[signal.category]
    closing = [step for steps in CLOSING.each(IncidentOutcome(context, cause, affected)) for step in steps]
    failure = FirstFailure(
        category=signal.category,
        blame=meaning.blame,
        message=signal.message,
        confidence=cause.confidence,
        evidence=cause.explanation + closing,
        at=moment(signal.at or None),
        exit_code=signal.exit_code if pod is signal.pod else None,
        actor=signal.actor,
        advice=advice_for(signal),
        retry=retry_for(cause),
        tied_with=cause.tied_with,
        same_error_pods=cause.same_error_pods,
        by_elimination=cause.by_elimination,
        fingerprint=fingerprint(signal),
        rank=place.rank,
        local_rank=place.local_rank,
        gpu=place.gpu,
        location=place.location,
        details=signal.details or None,
        rival=cause.rival,
        runbook=(signal.site_rule and signal.site_rule.runbook) or None,
        unrecognised=is_unrecognised(signal),
    )
    if pod:
        failure.pod, failure.pod_uid, failure.replica = pod.name, pod.uid, context.replica_of[pod.uid]
    if pod and _had_a_node(pod, signal):
        node = context.node(pod)
        failure.node, failure.node_labels = pod.node or None, node.state_at(signal.at).labels if node else {}
    return failure


def _had_a_node(pod: PodFact, signal: Signal) -> bool:
    return signal.category != "unschedulable" and (scheduled_at(pod) or 0) <= signal.at + CLEAR_LEAD
