"""A signal is one thing that went wrong, before it is known which incident it belongs to. It never changes."""

from math import inf
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from diagnosis import site
from diagnosis.categories import Category
from diagnosis.facts import PodFact
from diagnosis.health.faults import NodeFault
from diagnosis.logs.summary import Details, LoggedError, Peer, Place
from diagnosis.site import SiteCondition, SiteSignature
from diagnosis.times import moment
from diagnosis.verdict import Source, Step

Role = Literal[
    "cause",
    "victim",
    "bystander",  # only its launcher logged an error, as happens in a hung pod
    "unexplained",  # it failed for no known reason
    "stopped",  # by a SIGTERM that came with no deletion
    "deleted",  # by the controller if another failure came first, else by someone unknown
    "torn_down",
]
# Where the evidence comes from. cluster: something was done to the pod. status: the pod's status. log: a process.
Basis = Literal["cluster", "status", "log"]
BEFORE_START = -1


class PodAttempt(NamedTuple):
    """One start of a pod's processes."""

    container: str
    restart: int
    launcher_attempt: int = 0  # counts torchrun's restarts within the container run, or is BEFORE_START


class Signal(Struct, frozen=True, eq=False, kw_only=True):
    # What happened.
    role: Role
    category: Category
    message: str
    exit_code: int | None = None
    details: Details = {}
    actor: str | None = None
    advice: str = ""

    # Where.
    pod: PodFact | None = None  # where it showed; None if it concerns the whole job
    attempt: PodAttempt = PodAttempt("", 0)
    place: Place = Place()

    # When.
    at: float  # 0 if unknown
    estimated: bool = False  # `at` is an estimate, because Kubernetes notices this long afterwards
    seen: float = inf  # when Kubernetes reported it; inf if only a log shows it
    since: float = 0.0  # when that attempt began
    resumed: float | None = None  # when the next began

    # The evidence.
    basis: Basis = "status"
    steps: list[Step] = []
    logged_error: LoggedError | None = None  # from a log, an error document or a termination message
    fault: NodeFault | None = None  # as its node reported it
    line: int | None = None  # in that attempt's log
    doubt: str = ""  # a sentence on why the evidence is ambiguous
    unread: bool = False  # we lack the log that would say more

    # What came of it.
    declared: bool = False  # a launcher or Flyte reported a failure, whatever the exit code
    restarted: bool = False  # torchrun started the processes again, unseen by Kubernetes
    non_fatal: bool = False  # it may explain an incident, but cannot open one
    follows: "Signal | None" = None  # the signal that is known to have caused this one
    explains: "Signal | None" = None  # for a node's fault, the signal that it is taken to have caused

    @property
    def ambiguous(self) -> bool:
        return bool(self.doubt)

    @property
    def is_symptom(self) -> bool:
        return self.role in ("victim", "bystander")

    @property
    def peer(self) -> Peer | None:
        return self.logged_error.peer if self.logged_error else None

    @property
    def site_rule(self) -> SiteSignature | SiteCondition | None:
        """The entry in the site file that matched this error or fault."""
        return site.current().rule(
            self.fault.rule if self.fault else self.logged_error.signature if self.logged_error else ""
        )

    def credited(self, rule: str) -> "Signal":
        """A copy in which the steps that cite no rule cite this one."""
        return self if all(each.rule for each in self.steps) else replace(self, steps=credited(self.steps, rule))


def credited(steps: list[Step], rule: str) -> list[Step]:
    return [each if each.rule else replace(each, rule=rule) for each in steps]


def all_credited(signals: list[Signal], rule: str) -> list[Signal]:
    return [signal.credited(rule) for signal in signals]


def pointing_at(signal: Signal, source: Source, text: str) -> Step:
    return step(source, text, signal.at, signal.pod, signal.attempt, signal.line)


def step(
    source: Source,
    text: str,
    at: float | None = None,
    pod: PodFact | None = None,
    attempt: PodAttempt | None = None,
    line: int | None = None,
) -> Step:
    return Step(
        source=source,
        text=text,
        at=moment(at or None),
        pod=pod.name if pod else None,
        pod_uid=pod.uid if pod else None,
        container=attempt.container if attempt else None,
        restart=attempt.restart if attempt else None,
        line=line,
    )
