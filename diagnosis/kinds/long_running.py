"""The base class of kinds that run until they are deleted, and are used for serving as often as for training."""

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
        """Always empty, since it is normal for an idle server to log nothing."""
        return []

    @cached_property
    def restarts_in_place(self) -> list[Spend]:
        return restarts.each(self.pods, self.ending)

    def endless(self, rule: str, free_pods: set[str], free_restarts: list[Spend]) -> Tally:
        counter = Counter(
            name="restarts", field="restartPolicy", limit=None, fails_at=None, unlimited=True, spends=[], rule=rule
        )
        return Tally(counters=[counter], free_pods=free_pods - set(self.retired), free_restarts=free_restarts)
