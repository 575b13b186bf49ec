"""What kinds have in common that run until they are deleted, and serve as often as they train."""

from collections.abc import Sequence
from functools import cached_property

from diagnosis.facts import PodFact
from diagnosis.kinds import restarts
from diagnosis.kinds.base import Ending, Kind
from diagnosis.kinds.tally import Counter, Spend, Tally


class LongRunningKind(Kind):
    serves = True

    def outcome(self) -> Ending | None:
        return None

    def output_containers(self, running: Sequence[PodFact]) -> list[tuple[PodFact, str]]:
        """An idle server is silent by right."""
        return []

    @cached_property
    def restarts_in_place(self) -> list[Spend]:
        spends = restarts.summed(self.pods, pending_too=True, fails_at=None, ending=self.ending).spends
        return [spend for spend in spends if spend.amount > 0]

    def endless(self, rule: str, free_pods: set[str], free_restarts: list[Spend]) -> Tally:
        counter = Counter(
            name="restarts", field="restartPolicy", limit=None, fails_at=None, unlimited=True, spends=[], rule=rule
        )
        return Tally(counters=[counter], free_pods=free_pods - set(self.retired), free_restarts=free_restarts)
