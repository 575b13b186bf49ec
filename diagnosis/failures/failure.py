"""One thing that went wrong, before it is known which incident it belongs to."""

from dataclasses import dataclass, field
from math import inf
from typing import Literal, NamedTuple

from diagnosis.categories import Category
from diagnosis.facts import PodFact
from diagnosis.logs.summary import Peer
from diagnosis.times import moment
from diagnosis.verdict import Source, Step

Role = Literal[
    "cause",
    "victim",
    "bystander",  # only its launcher complained, as a hung pod's does
    "unexplained",  # it failed, and nothing says why
    "stopped",  # by a SIGTERM that came with no deletion
    "deleted",  # by the controller if another failure came first, else by someone unknown
    "torn_down",
]
BEFORE_START = -1


class Life(NamedTuple):
    """One life of a pod's processes."""

    container: str
    restart: int
    round: int = 0  # of torchrun's restarts within the run, or BEFORE_START


@dataclass(kw_only=True, slots=True, eq=False)
class Failure:
    role: Role
    category: Category
    message: str
    at: float  # 0 if nothing tells
    steps: list[Step]
    pod: PodFact | None = None  # where it showed; None if it is the whole job's
    life: Life = field(default=Life("", 0))
    since: float = 0.0  # when that life began
    resumed: float | None = None  # when the next began
    seen: float = inf  # when Kubernetes told us; never, if only a log does
    exit_code: int | None = None
    line: int | None = None
    peer: Peer | None = None
    actor: str | None = None
    advice: str = ""
    basis: Literal["cluster", "status", "log"] = "status"
    doubtful: bool = False
    declared: bool = False  # by a launcher or Flyte, whatever the exit code
    restarted: bool = False  # by torchrun, unseen by Kubernetes
    dormant: bool = False  # it may explain an incident, but is not enough to open one
    estimated: bool = False  # `at` is a guess: Kubernetes learns of this long afterwards
    unread: bool = False  # we lack the log that would say more

    @property
    def is_symptom(self) -> bool:
        return self.role in ("victim", "bystander")


def pointing_at(failure: Failure, source: Source, text: str) -> Step:
    return step(source, text, failure.at, failure.pod, failure.life, failure.line)


def step(
    source: Source,
    text: str,
    at: float | None = None,
    pod: PodFact | None = None,
    life: Life | None = None,
    line: int | None = None,
) -> Step:
    return Step(
        source=source,
        text=text,
        at=moment(at or None),
        pod=pod.name if pod else None,
        pod_uid=pod.uid if pod else None,
        container=life.container if life else None,
        restart=life.restart if life else None,
        line=line,
    )
