"""The pods that went down in an incident without causing it, and what the explanation says about them."""

from typing import NamedTuple

from diagnosis.categories import CATEGORIES
from diagnosis.context import JobContext
from diagnosis.incidents.decision import RootCause
from diagnosis.incidents.group import SignalGroup
from diagnosis.rulebook import RuleSet
from diagnosis.signals import Role, Signal, credited, step
from diagnosis.times import duration, moment
from diagnosis.verdict import Affected, AffectedRole, Step
from diagnosis.words import count

_DOCUMENTS_SHOWN = 3
_ROLES: dict[Role, AffectedRole] = {
    "cause": "cause",
    "victim": "victim",
    "bystander": "victim",
    "unexplained": "unexplained",
}


class IncidentOutcome(NamedTuple):
    context: JobContext
    cause: RootCause
    affected: list[Affected]


CLOSING = RuleSet[[IncidentOutcome], list[Step]]("What does an explanation end with?", credited)


def affected_pods(context: JobContext, group: SignalGroup, cause: RootCause) -> list[Affected]:
    """Lists each pod once, with its first error, or with its teardown if it had no error."""
    affected: dict[str, Affected] = {}
    for signal in sorted(group.signals, key=lambda signal: (signal.role not in _ROLES, signal.at)):
        pod = signal.pod
        if pod is None or pod is cause.pod or pod.uid in affected:
            continue
        affected[pod.uid] = Affected(
            pod=pod.name,
            pod_uid=pod.uid,
            replica=context.replica_of[pod.uid],
            node=pod.node or None,
            role=role_of(signal, cause),
            category="peer_lost" if _is_relayed(signal, cause) else signal.category,
            message=message_of(signal, cause),
            at=moment(signal.at or None),
            exit_code=signal.exit_code,
            container=signal.attempt.container,
            restart=signal.attempt.restart,
            line=signal.line,
        )
    return list(affected.values())


def role_of(signal: Signal, cause: RootCause) -> AffectedRole:
    if _is_relayed(signal, cause):
        return "victim"
    is_outweighed = signal.ambiguous and not cause.signal.ambiguous and signal.at >= cause.signal.at
    return "unexplained" if signal.role == "cause" and is_outweighed else _ROLES.get(signal.role, "torn_down")


def message_of(signal: Signal, cause: RootCause) -> str:
    if cause.pod and _is_relayed(signal, cause):
        return f"Stopped because a process in {cause.pod.name} died"
    return "Stopped after the failure" if role_of(signal, cause) == "torn_down" else signal.message


def _is_relayed(signal: Signal, cause: RootCause) -> bool:
    """Whether the signal is the first failure. In any pod but the one at fault, that is a launcher relaying it."""
    return signal is cause.signal and cause.pod is not None


@CLOSING.rule("victims-followed")
def victims_followed(outcome: IncidentOutcome) -> list[Step] | None:
    """If other pods showed only symptoms of the failure, the explanation says how many and how soon after."""
    cause = outcome.cause
    reporter = cause.signal.pod.uid if cause.signal.pod else None
    victims = [each for each in outcome.affected if each.role == "victim" and each.pod_uid != reporter]
    if not victims or cause.pod is None:
        return None
    first = victims[0]
    who = first.pod if len(victims) == 1 else f"{len(victims):,} other pods"
    return [
        Step(
            source="log" if first.line else "exit",
            text=f"{who} showed only symptoms ({CATEGORIES[first.category].title.lower()}){_how_soon(cause, victims)}.",
            at=first.at,
            pod=first.pod,
            pod_uid=first.pod_uid,
            container=first.container,
            restart=first.restart,
            line=first.line,
        )
    ]


def _how_soon(cause: RootCause, victims: list[Affected]) -> str:
    last = victims[-1].at
    if last is None or cause.signal.estimated or cause.by_elimination:
        return ""
    lag = last.timestamp() - cause.signal.at
    return f", within {duration(lag)}" if round(lag, 1) > 0 else ""


@CLOSING.rule("pods-torn-down")
def pods_torn_down(outcome: IncidentOutcome) -> list[Step] | None:
    """If pods were only stopped after the failure, the explanation says how many. They did not fail themselves."""
    stopped = sum(each.role == "torn_down" for each in outcome.affected)
    were = count(stopped, "pod was", "pods were")
    return [step("condition", f"{were} stopped afterwards, which is no failure of their own.")] if stopped else None


@CLOSING.rule("unreadable-document")
def unreadable_document(outcome: IncidentOutcome) -> list[Step]:
    """If an error document could not be read, the explanation names it and says why."""
    unreadable = [document for document in outcome.context.facts.documents if document.problem]
    return [
        Step(source="document", text=f"{document.name} cannot be read: {document.problem}", document=document.name)
        for document in unreadable[:_DOCUMENTS_SHOWN]
    ]
