"""A job's retries, counted the way its controller counts them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple


class CannotCount(Exception):
    """We do not know the retry rule. The message says why, and completes "Cannot count this job's retries: "."""


class Spend(NamedTuple):
    """One change of a retry count."""

    at: float
    amount: int = 1  # negative where the count falls
    pod_uid: str = ""
    container: str = ""
    restart: int | None = None  # the run whose failure spent it


@dataclass(kw_only=True)
class Counter:
    """One retry budget: its limit, and what has counted against it."""

    name: str
    field: str  # the setting that holds the limit
    limit: int | None
    fails_at: int | None  # the count at which the job fails
    rule: str  # a sentence for users on how the controller counts
    spends: list[Spend]
    unlimited: bool = False
    ends_on_reaching: bool = False  # the job fails on reaching the limit, and not on passing it
    cost: int = 1  # what one crash is expected to spend
    slack: int = 0  # still shown as spent, but no longer held against the job, because those pods succeeded
    at_least: int = 0  # the lowest count that the controller's status proves
    published: int | None = None  # the count in the controller's status
    difference: str | None = None  # a sentence on why that differs from ours

    @property
    def seen(self) -> int:
        return sum(spend.amount for spend in self.spends)

    @property
    def counted(self) -> int:
        return max(self.seen, self.at_least)

    @property
    def left(self) -> float:
        """How many more failures it takes to end the job."""
        return float("inf") if self.fails_at is None else self.fails_at - self.counted + self.slack

    @property
    def spent_at(self) -> float | None:
        total = 0
        for spend in self.spends:
            total += spend.amount
            if self.fails_at is not None and total >= self.fails_at:
                return spend.at
        return None


@dataclass(kw_only=True)
class Tally:
    counters: list[Counter]  # the first is the one that ends the job soonest
    free_pods: set[str] = field(default_factory=set)  # pods whose replacement costs no retry
    free_restarts: list[Spend] = field(default_factory=list)
    torn_down: set[str] = field(default_factory=set)  # pods that the controller deleted on giving up
    abandoned: set[str] = field(default_factory=set)  # failed pods that will get no replacement
    lacks_pods: bool = False  # the controller has counted more failed pods than we know of

    @cached_property
    def counted_pods(self) -> set[str]:
        spends = (spend for counter in self.counters for spend in counter.spends)
        return {spend.pod_uid for spend in spends if spend.restart is None and spend.amount > 0}


def soonest_first(counters: list[Counter]) -> list[Counter]:
    return sorted(counters, key=lambda counter: max(counter.left, 0))
