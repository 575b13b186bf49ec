"""What the rules produce for an incident: candidates for the first failure, and arguments about the winner."""

from enum import IntEnum
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from diagnosis.facts import PodFact
from diagnosis.logs.summary import Place
from diagnosis.signals import Signal, credited
from diagnosis.times import moment
from diagnosis.verdict import Rival, Step

# What an argument does to the confidence.
Effect = Literal[
    "note",  # no effect
    "proves_place",
    "proves_category",  # high confidence needs both proofs and no doubt
    "doubt",  # confidence is at most medium
    "gap",  # evidence is missing, so confidence is low
]


class Argument(Struct, frozen=True):
    effect: Effect
    steps: list[Step] = []  # what it adds to the explanation
    place: Place | None = None  # where in the pod the failure was, if the signal does not say
    rival: Rival | None = None
    tied_with: list[str] = []
    same_error_pods: int = 1

    def credited(self, rule: str) -> "Argument":
        return replace(self, steps=credited(self.steps, rule))


class Strength(IntEnum):
    """Content comes before time: a stronger candidate wins over a weaker one that showed earlier."""

    WEAK = 0  # something went wrong there, but the cause is unknown
    AMBIGUOUS = 1  # it shows a fault, but has another possible explanation
    SHOWN = 2  # it shows a fault
    UNDERLYING = 3  # it shows the fault behind other candidates' errors


class Candidate(Struct, frozen=True, eq=False):
    """A signal that may be an incident's first failure."""

    signal: Signal
    pod: PodFact | None  # the pod at fault, which for a launcher's error is seldom the one that logged it
    strength: Strength = Strength.WEAK
    arguments: tuple[Argument, ...] = ()  # added by the rule that nominated it

    def credited(self, rule: str) -> "Candidate":
        arguments = tuple(argument.credited(rule) for argument in self.arguments)
        return replace(self, signal=self.signal.credited(rule), arguments=arguments)

    def as_rival(self, settled_by: str) -> Rival:
        return Rival(
            pod=self.pod.name if self.pod else None,
            pod_uid=self.pod.uid if self.pod else None,
            rank=self.signal.place.rank,
            category=self.signal.category,
            message=self.signal.message,
            at=moment(self.signal.at or None),
            settled_by=settled_by,
        )


def note(*steps: Step) -> Argument:
    return Argument("note", list(steps))


def doubt(*steps: Step, rival: Rival | None = None) -> Argument:
    return Argument("doubt", list(steps), rival=rival)


def gap(*steps: Step) -> Argument:
    return Argument("gap", list(steps))
