"""The rank that stands out when all the others show only symptoms."""

from diagnosis.arguments import Candidate, note
from diagnosis.incidents.collectives import find_straggler
from diagnosis.incidents.evidence import IncidentEvidence
from diagnosis.incidents.inference import WENT_SILENT, inferred, odd_rank, only
from diagnosis.incidents.rank_table import Rank
from diagnosis.logs.summary import Place
from diagnosis.signals import step


def lags_in_collectives(incident: IncidentEvidence) -> Candidate | None:
    """If NCCL's counts show that one rank or pod entered fewer collectives than all the others, it hung and is the
    first failure.
    """
    found = find_straggler(incident.gang)
    if found is None:
        return None
    who = found.pod.name if found.rank is None else f"Rank {found.rank}"
    text = f"{who} had entered {found.entered} collectives when every peer had entered at least {found.others_entered}."
    evidence = step("log", text, None, found.logged_by, incident.gang.attempt(found.logged_by), found.line)
    message = f"Never entered collective {found.entered + 1}, for which its peers waited"
    place = Place() if found.rank is None else incident.rank_table.place(Rank(found.rank, found.logged_by, None))
    return inferred(incident, found.pod, "hang", message, note(evidence), place=place)


def rank_failed_silently(incident: IncidentEvidence) -> Candidate | None:
    """If exactly one rank exited with an error code without reporting a lost peer, it is the first failure."""
    rank = only([rank for rank in _silent_ranks(incident) if rank.role == "failed"])
    if rank is None or rank.outcome is None:
        return None
    why = "is the only one that failed without complaining of a peer"
    return odd_rank(incident, rank, "unknown", rank.outcome.message, why)


def only_silent_rank(incident: IncidentEvidence) -> Candidate | None:
    """If every rank but one timed out, that one hung. If every rank but one lost a peer, that one is the lost peer,
    unless it was still alive when its launcher stopped it.
    """
    rank = only(_silent_ranks(incident))
    # The silent rank may have joined the rendezvous, and be waiting too.
    if rank is None or incident.gang.main_signal.category == "rendezvous_timeout":
        return None
    why = "is the only one that logged no such error"
    if incident.gang.main_signal.category != "peer_lost":
        return odd_rank(incident, rank, "hang", WENT_SILENT, why)
    if rank.role == "stopped":
        return None
    return odd_rank(incident, rank, "unknown", "Its peers lost contact with it, and it logged no error of its own", why)


def _silent_ranks(incident: IncidentEvidence) -> list[Rank]:
    """The ranks that logged no error. Empty unless every pod is a victim and each log shows all its ranks' errors."""
    gang = incident.gang
    if gang.others and not gang.no_worker_is_a_victim:
        return []
    silent = [incident.rank_table.silent(pod) for pod in gang.victim_pods.values()]
    return [] if None in silent else [rank for ranks in silent for rank in ranks or ()]
