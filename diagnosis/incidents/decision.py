"""Picks an incident's first failure. The explanation and the confidence both come from the arguments for the winner."""

from typing import NamedTuple

from msgspec.structs import replace

from diagnosis.arguments import Argument, Candidate

# Importing these registers their rules. The order here is the order of steps in an explanation.
from diagnosis.incidents import candidates, proofs, doubts, rivals  # noqa: F401  # isort: skip
from diagnosis.facts import PodFact
from diagnosis.incidents.elimination import ELIMINATION
from diagnosis.incidents.evidence import Choice, IncidentEvidence
from diagnosis.incidents.last_resort import LAST_RESORT, without_pod
from diagnosis.incidents.lost_starts import LOST_STARTS
from diagnosis.incidents.placement import HOSTS, RANKS
from diagnosis.logs.summary import Place
from diagnosis.signals import Signal
from diagnosis.stages import ASSESSMENTS, NOMINATIONS, OBJECTIONS
from diagnosis.verdict import Confidence, Rival, Step


class RootCause(NamedTuple):
    signal: Signal
    pod: PodFact | None
    arguments: list[Argument]
    by_elimination: bool  # the failure is inferred, since no signal shows the fault itself

    @property
    def confidence(self) -> Confidence:
        effects = {argument.effect for argument in self.arguments}
        if "gap" in effects:
            return "low"
        is_proved = {"proves_place", "proves_category"} <= effects
        return "high" if is_proved and "doubt" not in effects else "medium"

    @property
    def explanation(self) -> list[Step]:
        return self.signal.steps + [step for argument in self.arguments for step in argument.steps]

    @property
    def place(self) -> Place:
        found = next((argument.place for argument in self.arguments if argument.place), None)
        place = self.signal.place
        return replace(place, rank=found.rank, local_rank=found.local_rank) if found else place

    @property
    def rival(self) -> Rival | None:
        return next((argument.rival for argument in self.arguments if argument.rival), None)

    @property
    def tied_with(self) -> list[str]:
        return [name for argument in self.arguments for name in argument.tied_with]

    @property
    def same_error_pods(self) -> int:
        return max((argument.same_error_pods for argument in self.arguments), default=1)


def decide(incident: IncidentEvidence) -> RootCause:
    eligible = _candidates(incident)
    if not eligible:
        return _by_elimination(incident)
    winner = min(eligible, key=lambda candidate: (-candidate.strength, candidate.signal.at))
    others = [other for other in eligible if other.signal.pod and other.pod is not winner.pod]
    arguments = list(winner.arguments)
    if winner.signal.place.rank is None and (rank := RANKS.first(incident, winner)):
        arguments.append(rank)
    choice = Choice(incident, winner, others)
    arguments += [*ASSESSMENTS.each(choice), *LOST_STARTS.each(choice)]
    return RootCause(winner.signal, winner.pod, arguments, by_elimination=False)


def _candidates(incident: IncidentEvidence) -> list[Candidate]:
    nominated = (candidate for found in NOMINATIONS.each(incident) for candidate in found)
    accepted = (candidate for candidate in nominated if not OBJECTIONS.any(incident, candidate))
    return [HOSTS.first(candidate, incident.context) or candidate for candidate in accepted]


def _by_elimination(incident: IncidentEvidence) -> RootCause:
    odd_one = ELIMINATION.first(incident) if incident.gang.symptoms else None
    winner = odd_one or LAST_RESORT.first(incident) or without_pod(incident)
    is_shown = any(argument.effect == "proves_category" for argument in winner.arguments)
    arguments = [*winner.arguments, *LOST_STARTS.each(Choice(incident, winner, []))]
    return RootCause(winner.signal, winner.pod, arguments, by_elimination=not is_shown)
