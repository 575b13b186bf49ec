"""Builds the candidate for a failure that no signal shows, for the rules that find one by elimination."""

from msgspec.structs import replace

from diagnosis.arguments import Argument, Candidate, note
from diagnosis.categories import Category
from diagnosis.facts import PodFact
from diagnosis.incidents.evidence import IncidentEvidence
from diagnosis.incidents.gang import Gang
from diagnosis.incidents.rank_table import Rank
from diagnosis.logs.summary import Place
from diagnosis.signals import Signal, step

WENT_SILENT = "Went silent while its peers waited for it"


def inferred(
    incident: IncidentEvidence,
    pod: PodFact,
    category: Category,
    message: str,
    *arguments: Argument,
    place: Place | None = None,
) -> Candidate:
    """A candidate for an inferred failure in the pod, dated at the incident's first symptom."""
    gang = incident.gang
    own = gang.first_signals.get(pod.uid)
    signal = replace(
        gang.main_signal,
        role="cause",
        category=category,
        message=message,
        exit_code=own.exit_code if own else None,
        details=gang.main_signal.details if category == "hang" else {},  # the collective that peers waited in
        pod=pod,
        attempt=gang.attempt(pod),
        place=place or _only_rank(incident, pod),
        at=gang.at,
        steps=gang.main_signal.steps[:1],
        logged_error=None,
        line=None,
    )
    return Candidate(signal, pod, arguments=arguments)


def _only_rank(incident: IncidentEvidence, pod: PodFact) -> Place:
    ranks = incident.rank_table.ranks(pod)
    return incident.rank_table.place(ranks[0]) if len(ranks) == 1 else Place()


def odd_pod(incident: IncidentEvidence, pod: PodFact, *arguments: Argument) -> Candidate:
    """If peers timed out on the pod, it hung. If they lost their connections to it, the category is unknown."""
    gang = incident.gang
    if gang.log(pod) and gang.main_signal.category != "peer_lost":
        return inferred(incident, pod, "hang", WENT_SILENT, *arguments)
    how = "it logged no error of its own" if gang.log(pod) else "its own log was not obtained"
    return inferred(incident, pod, "unknown", f"Its peers lost contact with it, and {how}", *arguments)


def odd_rank(incident: IncidentEvidence, rank: Rank, category: Category, message: str, why: str) -> Candidate | None:
    pod, log = incident.rank_table.host(rank), rank.logged_by
    if pod is None:
        return None
    line = rank.outcome.line if rank.outcome else None
    evidence = step("log", f"Rank {rank.number} {why}.", None, log, incident.gang.attempt(log), line)
    return inferred(incident, pod, category, message, note(evidence), place=incident.rank_table.place(rank))


def only(ranks: list[Rank]) -> Rank | None:
    return ranks[0] if len(ranks) == 1 else None


def named_pod(gang: Gang) -> tuple[PodFact, Signal] | None:
    """The only pod that victims name and that is not itself a victim, with one victim that names it."""
    named = ((gang.context.resolve(victim.peer, victim.at), victim) for victim in gang.victims)
    suspects = {pod.uid: (pod, victim) for pod, victim in named if pod and pod.uid not in gang.victim_pods}
    return next(iter(suspects.values())) if len(suspects) == 1 else None
