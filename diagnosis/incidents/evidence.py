"""The inputs of the rules that look at one incident."""

from dataclasses import dataclass
from functools import cached_property
from math import inf

from diagnosis.arguments import Candidate
from diagnosis.context import JobContext
from diagnosis.facts import PodFact
from diagnosis.incidents.gang import Gang
from diagnosis.incidents.group import SignalGroup
from diagnosis.incidents.rank_table import RankTable
from diagnosis.rulebook import RuleSet
from diagnosis.signals import Role, Signal

# Its rules are in elimination.py.
ELIMINATION = RuleSet[["IncidentEvidence"], Candidate]("Which pod or rank is the odd one out?", Candidate.credited)


@dataclass(frozen=True)
class IncidentEvidence:
    context: JobContext
    group: SignalGroup

    @property
    def signals(self) -> list[Signal]:
        return self.group.signals

    @property
    def began(self) -> float:
        return self.group.began

    def with_role(self, role: Role) -> list[Signal]:
        return [signal for signal in self.signals if signal.role == role]

    @cached_property
    def causes(self) -> list[Signal]:
        return self.with_role("cause")

    def host_of(self, signal: Signal) -> PodFact | None:
        """The pod in which the failure happened. None if a launcher relayed it without saying from where."""
        if signal.basis != "log" or signal.is_symptom:
            return signal.pod
        named = self.context.host_of(signal.pod, signal.peer, signal.place.rank, signal.at)
        return named or (None if signal.pod and self.context.logs_for_workers(signal.pod) else signal.pod)

    @cached_property
    def odd_one(self) -> Candidate | None:
        """The pod or rank that elimination points to. None if some signal clearly shows a cause."""
        is_shown = any(not cause.ambiguous and not cause.non_fatal for cause in self.causes)
        return ELIMINATION.first(self) if self.gang.symptoms and not is_shown else None

    @cached_property
    def first_timeout(self) -> float:
        """When a pod first gave up waiting for another. Infinity if none did."""
        timeouts = ("collective_timeout", "rendezvous_timeout")
        return min((each.at for each in self.signals if each.is_symptom and each.category in timeouts), default=inf)

    @cached_property
    def gang(self) -> Gang:
        return Gang(self.context, self.signals)

    @cached_property
    def rank_table(self) -> RankTable:
        return RankTable(self.gang)


@dataclass(frozen=True)
class Choice:
    """The candidate that won, and those in other pods that did not."""

    incident: IncidentEvidence
    winner: Candidate
    others: list[Candidate]
