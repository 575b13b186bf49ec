"""What is known about a job. Facts only accumulate, and are stored as defined here: give new fields defaults.

Fields named `seen` or `..._seen` are times of receipt, by our clock. Container times are by the node's clock and all
others by the control plane's, mostly in whole seconds.
"""

from typing import Any, Literal

from msgspec import Struct

from diagnosis.categories import Blame
from diagnosis.logs.summary import Summary


class Ref(Struct, frozen=True, omit_defaults=True):
    kind: str  # our name for it: Volcano's Job is VolcanoJob
    name: str
    uid: str = ""


class Condition(Struct, frozen=True, omit_defaults=True):
    type: str
    status: str
    seen: float
    at: float | None = None
    reason: str = ""
    message: str = ""

    @property
    def time(self) -> float:
        return self.seen if self.at is None else self.at


class ObjectFact(Struct, kw_only=True, omit_defaults=True, tag_field="fact"):
    uid: str
    name: str
    seen: float
    namespace: str = ""
    version: int = 0  # the newest resourceVersion merged in
    created: float | None = None
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    owner: Ref | None = None
    conditions: list[Condition] = []  # every change, oldest first
    deleting: float | None = None  # when its deletion was requested
    deleting_seen: float | None = None
    gone_seen: float | None = None
    vanished: bool = False  # it was deleted while we were not watching

    def first(self, *types: str) -> Condition | None:
        """The first time that any of these conditions was true."""
        return next((c for c in self.conditions if c.type in types and c.status == "True"), None)

    def current(self, type: str) -> Condition | None:
        return next((c for c in reversed(self.conditions) if c.type == type), None)


class RestartRule(Struct, frozen=True):
    """One of a container's restartPolicyRules."""

    operator: str  # In or NotIn
    exit_codes: tuple[int, ...]


class Container(Struct, frozen=True, omit_defaults=True):
    name: str
    role: Literal["init", "sidecar", "regular"] = "regular"  # sidecar: an init container that keeps running
    image: str = ""
    gpus: int = 0
    memory_limit: str = ""
    restart_policy: str = ""  # its own, which overrides the pod's
    restart_rules: tuple[RestartRule, ...] = ()


class ContainerRun(Struct, frozen=True, omit_defaults=True):
    container: str
    restart: int  # from 0
    seen: float
    id: str = ""
    started: float | None = None
    finished: float | None = None
    finished_seen: float | None = None
    exit_code: int | None = None  # None while it runs
    reason: str = ""
    message: str = ""  # the termination message


class Wait(Struct, frozen=True, omit_defaults=True):
    """A container waiting for something other than an ordinary start."""

    container: str
    restart: int
    reason: str
    seen: float
    message: str = ""


class DeviceHealth(Struct, frozen=True, omit_defaults=True):
    """The health that the kubelet reports for one of a pod's accelerators."""

    id: str
    health: str  # Healthy, Unhealthy or Unknown
    seen: float
    dated: bool = True  # False if it is from a snapshot, where `seen` is not when the state began
    message: str = ""


class PodFact(ObjectFact, tag="pod", kw_only=True):
    node: str = ""
    ip: str = ""
    hostname: str = ""
    restart_policy: str = ""
    containers: list[Container] = []
    env: dict[str, str] = {}  # only the harmless variables named in diagnosis.objects.pruning
    output_prefix: str = ""  # where Flyte writes its error documents
    phase: str = ""
    reason: str = ""
    message: str = ""
    running_seen: float | None = None
    ended_seen: float | None = None  # phase Failed or Succeeded
    deleted_alive: bool = False  # its deletion was requested before it reached either phase
    runs: list[ContainerRun] = []
    waits: list[Wait] = []
    devices: list[DeviceHealth] = []

    @property
    def gpus(self) -> int:
        return sum(container.gpus for container in self.containers if container.role != "init")

    @property
    def alive(self) -> bool:
        return self.ended_seen is None and self.gone_seen is None


class Change(Struct, frozen=True, omit_defaults=True):
    """The fields that a controller overwrites in place, with their values from `seen` on."""

    version: int
    seen: float
    values: dict[str, str | int | bool]


class ControllerFact(ObjectFact, tag="controller", kw_only=True):
    """A training object, one nested in it, or one that queues it."""

    kind: str
    api_version: str = ""
    spec: dict[str, Any] = {}
    status: dict[str, Any] = {}
    changes: list[Change] = []
    description: dict[str, Any] = {}  # the site file's description of its kind, if any


class Taint(Struct, frozen=True, omit_defaults=True):
    key: str
    value: str = ""
    added: float | None = None
    device: str = ""  # its name and UUID, if the taint is on a device


class DeviceCount(Struct, frozen=True):
    capacity: int
    allocatable: int


class NodeState(Struct, frozen=True, omit_defaults=True):
    version: int
    seen: float
    labels: dict[str, str] = {}
    taints: tuple[str, ...] = ()  # their keys
    cordoned: bool = False
    whole_taints: tuple[Taint, ...] = ()
    devices: dict[str, DeviceCount] = {}  # by the name of the accelerator's resource
    dated: bool = True  # False if it is from a snapshot, where `seen` is not when the state began
    conditions: tuple[str, ...] | None = None  # the types of its conditions, to notice when one is removed


class NodeFact(ObjectFact, tag="node", kw_only=True):
    states: list[NodeState] = []

    def state_at(self, at: float) -> NodeState:
        return next((state for state in reversed(self.states) if state.seen <= at), self.states[0])


class SliceFact(ObjectFact, tag="slice", kw_only=True):
    """A ResourceSlice, in which a DRA driver lists a node's devices. Its states hold only their taints."""

    node: str
    states: list[NodeState] = []


# An annotation on an event that was read from a table of ages: how far its times may be off, in seconds or `inf`.
TIME_ERROR = "firstfault/time-error"


class EventFact(ObjectFact, tag="event", kw_only=True):
    about: Ref
    at: float
    last_at: float
    reason: str = ""
    message: str = ""
    warning: bool = False
    source: str = ""
    count: int = 1
    related: str = ""  # namespace/name of another object, such as the pod that preempted this one

    @property
    def time_error(self) -> float:
        """How many seconds its times may be off by."""
        try:
            return float(self.annotations.get(TIME_ERROR, 0))
        except ValueError:
            return 0.0


Fact = PodFact | ControllerFact | NodeFact | SliceFact | EventFact


class LogFact(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """The log of one container run. From a plain file, only the pod's name may be known."""

    pod: str
    pod_uid: str = ""
    container: str = ""
    restart: int | None = None
    summary: Summary = Summary()
    missing: str = ""  # why it could not be fetched
    expired: bool = False  # retention deleted its text, and kept its summary
    checked: float | None = None  # when we last checked it for new lines; None if it is complete


class DocumentFact(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """An error document: Flyte's error.pb or torchelastic's error.json."""

    name: str
    format: Literal["flyte", "torchelastic"]
    pod: str = ""  # the name of the pod that wrote it, where known
    at: float | None = None
    code: str = ""
    message: str = ""
    recoverable: bool | None = None
    origin: str = ""
    summary: Summary = Summary()
    problem: str = ""  # why it cannot be read


class Gap(Struct, frozen=True):
    """A period in which we were not watching."""

    start: float
    end: float
    lost: bool  # the API server could no longer replay its changes


class Spent(Struct, frozen=True):
    """The retries that we saw spent from one budget. Some may belong to no incident."""

    counted: int = 0
    by_blame: dict[Blame, int] = {}


class CompactedRange(Struct, frozen=True, kw_only=True):
    """A period of a long loop whose evidence was dropped, and what it added to the job's totals."""

    start: float
    end: float
    ongoing: bool = False  # it lies within one incident, which its totals belong to
    incidents: int = 0
    uncounted: int = 0
    spent: dict[str, Spent] = {}  # by the budget's name

    def covers(self, at: float | None) -> bool:
        return at is not None and self.start <= at < self.end


Fold = CompactedRange  # its name in release 0.1


class Attachment(Struct, frozen=True):
    """Data that one source of evidence stores about a job, in its own format. `JobContext.attached` reads it."""

    source: str
    key: str  # a later attachment with the same source and key replaces this one
    data: Any  # plain JSON values


class JobFacts(Struct, kw_only=True):
    root: ControllerFact | PodFact
    controllers: list[ControllerFact] = []  # those below the root
    pods: list[PodFact] = []
    events: list[EventFact] = []  # those of its nodes too
    nodes: list[NodeFact] = []
    slices: list[SliceFact] = []
    logs: list[LogFact] = []
    documents: list[DocumentFact] = []
    gaps: list[Gap] = []
    folds: list[CompactedRange] = []
    attachments: list[Attachment] = []
    saved_at: float | None = None  # for a job read from files: the latest time in the whole input, other jobs included
    # These two go into the commands that fixes suggest. Neither is stored, and a job read from files has neither.
    cluster: str = ""  # the name under which a server watches it
    kubectl_flags: tuple[str, ...] | None = None  # the flags with which this machine reached that cluster

    def is_folded(self, at: float) -> bool:
        return any(compacted.covers(at) for compacted in self.folds)
