"""Groups the ranks of an incident that ended in the same way, across all its pods."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from diagnosis.categories import Category
from diagnosis.facts import PodFact
from diagnosis.incidents.decision import RootCause
from diagnosis.incidents.evidence import IncidentEvidence
from diagnosis.incidents.fingerprint import error_fingerprint
from diagnosis.logs.summary import Outcome
from diagnosis.signals import PodAttempt
from diagnosis.verdict import AffectedRole, RankGroup

_MOST_GROUPS = 12
_ROLES: dict[str, AffectedRole] = {
    "cause": "cause",
    "failed": "unexplained",
    "victim": "victim",
    "stopped": "torn_down",
}
_ORDER = tuple(_ROLES.values())


class _Ending(NamedTuple):
    """How some ranks of one log ended."""

    ranks: tuple[int, ...]
    role: AffectedRole
    category: Category
    message: str
    pod: PodFact
    attempt: PodAttempt
    line: int | None


def rank_groups(incident: IncidentEvidence, cause: RootCause) -> list[RankGroup]:
    alike: dict[tuple[AffectedRole, str], list[_Ending]] = defaultdict(list)
    for ending in _endings(incident, cause):
        error = error_fingerprint(ending.category, ending.message) if ending.role == "cause" else ending.category
        alike[ending.role, error].append(ending)
    in_order = sorted(alike.values(), key=lambda endings: _ORDER.index(endings[0].role))
    return [_group(endings) for endings in in_order[:_MOST_GROUPS]]


def _endings(incident: IncidentEvidence, cause: RootCause) -> Iterator[_Ending]:
    """The first failure is taken from the verdict and not from a log, since its rank may have logged nothing."""
    signal, first_rank = cause.signal, cause.place.rank
    if first_rank is not None and signal.pod:
        yield _Ending((first_rank,), "cause", signal.category, signal.message, signal.pod, signal.attempt, signal.line)
    gang = incident.gang
    for pod in gang.pods:
        for outcome in incident.rank_table.processes(pod).outcomes:
            ranks = tuple(rank for rank in outcome.ranks if rank != first_rank)
            if ranks and outcome.role in _ROLES:
                yield _Ending(ranks, _ROLES[outcome.role], *_summary(outcome), pod, gang.attempt(pod), outcome.line)


def _summary(outcome: Outcome) -> tuple[Category, str]:
    if outcome.role == "stopped":
        return "terminated", "Stopped after the failure"
    return outcome.category, outcome.message


def _group(endings: list[_Ending]) -> RankGroup:
    ranks = sorted({rank for ending in endings for rank in ending.ranks})
    example = min(endings, key=lambda ending: ending.ranks[0])
    return RankGroup(
        ranks=as_ranges(ranks),
        count=len(ranks),
        role=example.role,
        category=example.category,
        message=example.message,
        pod=example.pod.name,
        pod_uid=example.pod.uid,
        container=example.attempt.container,
        restart=example.attempt.restart,
        line=example.line,
    )


def as_ranges(ranks: list[int]) -> str:
    """Such as "0-12, 14-63". The ranks must be sorted."""
    runs = ([rank for _, rank in run] for _, run in groupby(enumerate(ranks), key=lambda pair: pair[1] - pair[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
