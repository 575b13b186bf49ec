"""The base class of job kinds, and the types that its methods use."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeVar

import msgspec

from diagnosis.clocks import when
from diagnosis.digits import whole
from diagnosis.facts import ControllerFact, PodFact
from diagnosis.kinds import fix, multikueue, text_fixes
from diagnosis.kinds.fix import Entry, Fields, Fix, Path, together
from diagnosis.kinds.tally import CannotCount, Spend, Tally
from diagnosis.pods import created_at, deleted_at, disruption, main_container, running_containers
from diagnosis.times import earliest, seconds
from diagnosis.tolerances import OUT_OF_STEP, STAMP

Shape = TypeVar("Shape")
TRACK_LABEL = "firstfault/track"
nest = text_fixes.nest  # kinds that were written against release 0.1 import it from here
_ROLE_AND_INDEX = re.compile(r"(?:^|-)((?:master|worker|chief|ps|evaluator|launcher|node)-\d+)$")


class _ResourceTuple(NamedTuple):
    group: str
    kind: str
    plural: str
    name: str = ""  # our name for it, if that differs from `kind`
    is_job: bool = True


class Resource(_ResourceTuple):
    """A type of object to watch. Programs unpack it into five values, so later fields are attributes only."""

    short_names: tuple[str, ...] = ()  # as kubectl takes them
    # An older chart may not grant access to the resource, so a refusal is tolerated. Set this for every new kind.
    optional: bool = False

    def __new__(
        cls,
        group: str,
        kind: str,
        plural: str,
        name: str = "",
        is_job: bool = True,
        *,
        short_names: tuple[str, ...] = (),
        optional: bool = False,
    ) -> Self:
        resource = super().__new__(cls, group, kind, plural, name, is_job)
        resource.short_names, resource.optional = short_names, optional
        return resource

    @property
    def our_name(self) -> str:
        return self.name or self.kind


class Row(NamedTuple):
    """A row of the table in docs/reference/kinds.md. In its text, L stands for the limit."""

    kind: str
    limit: str
    counts: str
    fails: str
    checked_against: str


class Ending(NamedTuple):
    state: Literal["succeeded", "failed", "deleted"]
    at: float
    reason: str = ""
    message: str = ""

    @property
    def by_deadline(self) -> bool:
        return "DeadlineExceeded" in self.reason or "longer than specified deadline" in self.message

    @property
    def by_backoff(self) -> bool:
        return "BackoffLimitExceeded" in self.reason or "specified backoff limit" in self.message

    def is_near(self, at: float) -> bool:
        """Whether that time is so close to the ending that we cannot tell which came first."""
        return abs(at - self.at) < OUT_OF_STEP


class Role(NamedTuple):
    """Replicas that share a pod template."""

    name: str
    replicas: int
    template: dict[str, Any]
    path: Path  # to the template in the manifest

    def container(self, name: str, group: str = "containers") -> dict[str, Any] | None:
        """The container's entry in the template. None if a webhook or the controller adds it to the pod."""
        spec = self.template.get("spec")
        entries = spec.get(group) if isinstance(spec, dict) else None
        entries = entries if isinstance(entries, list) else []
        return next((each for each in entries if isinstance(each, dict) and each.get("name") == name), None)


class Spec(msgspec.Struct, rename="camel"):
    """The base class for the parts of a manifest that a kind parses."""


def parse(value: object, shape: type[Shape]) -> Shape:
    try:
        return msgspec.convert(value, shape, strict=False)
    except msgspec.ValidationError as error:
        raise CannotCount(f"its manifest has a value that we do not know ({error})") from None


def any_above_zero(statuses: object, *keys: str) -> bool:
    """Whether any role's entry in a status has a count above zero under one of these keys."""
    entries = statuses.values() if isinstance(statuses, dict) else statuses if isinstance(statuses, list) else []
    return any(isinstance(entry, dict) and entry.get(key) for entry in entries for key in keys)


def value_at(spec: dict[str, Any], status: dict[str, Any], path: str) -> object:
    """The value at a path such as status.state.phase, or None."""
    value: object = {"spec": spec, "status": status}
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def restart_policy_of(template: dict[str, Any]) -> str:
    """The restart policy of a pod made from the template. Kubernetes defaults to Always."""
    spec = template.get("spec")
    return str(spec.get("restartPolicy") or "Always") if isinstance(spec, dict) else ""


class Kind:
    """One job, read the way its controller reads it. The base class itself is used for kinds that we do not know."""

    resources: ClassVar[tuple[Resource, ...]] = ()  # what to watch for it
    versions: ClassVar[tuple[str, ...]] = ()  # the API versions whose retry rule we know; empty for any
    # Labels or annotations in which a pod names its job, for pods whose owners do not lead there.
    name_keys: ClassVar[tuple[str, ...]] = ()
    tracked_fields: ClassVar[tuple[str, ...]] = ()  # paths such as status.phase, whose history `root.changes` keeps
    wraps: ClassVar[bool] = False  # it may own other jobs, which are shown alone if we cannot read it
    serves: ClassVar[bool] = False  # it runs until it is deleted, and restarts without end by design
    needs_pods: ClassVar[bool] = False  # its object is a job only once a pod names it
    rows: ClassVar[tuple[Row, ...]] = ()
    failed_conditions: ClassVar[tuple[str, ...]] = ("FailureTarget", "Failed")
    succeeded_conditions: ClassVar[tuple[str, ...]] = ("SuccessCriteriaMet", "Complete", "Completed", "Succeeded")

    def __init__(self, root: ControllerFact, below: Sequence[ControllerFact], pods: Sequence[PodFact]) -> None:
        """`below` holds the controllers under `root`. It and `pods` are oldest first. May raise CannotCount."""
        self.root, self.below, self.pods = root, below, pods

    @classmethod
    def can_be_job(cls, fact: ControllerFact) -> bool:
        return True

    @classmethod
    def named_by(cls, pod: PodFact) -> str:
        """The name of the job of this kind that the pod's labels or annotations give. Empty if they give none."""
        for key in cls.name_keys:
            if name := pod.annotations.get(key) or pod.labels.get(key):
                return name
        return ""

    @classmethod
    def kept_spec(cls, spec: dict[str, Any]) -> dict[str, Any]:
        """The part of a spec that may be stored. It is pruned and masked after this."""
        return spec

    @classmethod
    def described(cls) -> dict[str, Any]:
        """The kind's entry in the site file, which is stored with each of its jobs."""
        return {}

    @property
    def roles(self) -> list[Role]:
        return []

    @property
    def deadline(self) -> int | None:
        """The job's activeDeadlineSeconds."""
        return None

    def replicas(self) -> dict[str, str]:
        """Each pod's replica, by UID."""
        return {pod.uid: found[1] if (found := _ROLE_AND_INDEX.search(pod.name)) else pod.name for pod in self.pods}

    def count(self) -> Tally:
        raise CannotCount(f"we do not know the rule of {self.root.kind}")

    def is_launcher(self, pod: PodFact) -> bool:
        """Whether the pod's log gathers the output of processes in other pods."""
        return False

    def output_containers(self, running: Sequence[PodFact]) -> list[tuple[PodFact, str]]:
        """The containers of these pods whose logs would show the job at work. Empty if no log would."""
        trainers = [(pod, each.name) for pod in running for each in running_containers(pod) if each.gpus]
        return trainers + [(pod, main_container(pod)) for pod in running if self.is_launcher(pod)]

    def limits_restarts(self, pod: PodFact) -> bool:
        """Whether the controller counts this pod's container restarts even though the pod's policy is Never."""
        return False

    @property
    def reports_running(self) -> bool:
        """Whether the job's status says that it is running. That is all we know when we have none of its pods."""
        condition = self.root.current("Running")
        return (condition is not None and condition.status == "True") or bool(self.root.status.get("ready"))

    @property
    def has_started(self) -> bool:
        """Whether the job's status shows that work began, perhaps in pods that we lack or on another cluster."""
        status = self.root.status
        counts_pods = any(status.get(key) for key in ("active", "succeeded", "failed"))
        has_roles = bool(status.get("replicaStatuses")) and not self.is_suspended
        return self.reports_running or counts_pods or has_roles or self._was_sent_elsewhere

    @property
    def _was_sent_elsewhere(self) -> bool:
        """Kueue resumes a job that MultiKueue manages only once another cluster has taken it."""
        admitted = any(not change.values.get("suspend") for change in self.root.changes)
        workloads = (fact for fact in self.below if fact.kind == "Workload")
        return (admitted and multikueue.manages(self.root)) or any(map(multikueue.has_placed, workloads))

    @property
    def waits_for(self) -> str:
        """The object, as kubectl names it, that must be ready before the job can start. Most jobs need none."""
        return ""

    def replica_of_rank(self, rank: int) -> str | None:
        """The replica that runs a rank. None unless the controller decides that."""
        return None

    def deadlines_passed(self) -> list[Ending]:
        """The endings caused by the job's deadline or by a child Job's, at most one for each attempt."""
        return [self.ending] if self.ending and self.ending.by_deadline else []

    def reported_failures(self) -> list[Ending]:
        """Failed attempts that the controller itself describes."""
        return []

    @cached_property
    def removes_idle_pods(self) -> bool:
        """Whether a pod may be deleted only because the job no longer needs it."""
        return False

    @cached_property
    def retired(self) -> dict[str, float]:
        """When an update or a scale-down began to remove each pod, by the pod's UID."""
        return {}

    @cached_property
    def abandoned(self) -> set[str]:
        """The UIDs of pods that will not be replaced. Only kinds that cannot give a Tally need this."""
        return set()

    def fix_for_limit(self, limit: int) -> Fix | None:
        """Sets the retry limit. None where the controller would refuse or ignore one."""
        return None

    def fix_for_evictions(self) -> Fix | None:
        """Keeps evictions from spending the limit, where the controller has a way."""
        return None

    def limit_fix(self, limit: int) -> str:
        """`fix_for_limit` as text. Kinds that were written against release 0.1 override this instead."""
        return text_fixes.as_text(self.fix_for_limit(limit))

    def disruption_fix(self) -> str:
        """`fix_for_evictions` as text. Kinds that were written against release 0.1 override this instead."""
        return text_fixes.as_text(self.fix_for_evictions())

    def template_fix(self, roles: Sequence[Role], fields: Fields) -> Fix:
        """Sets fields in these roles' pod templates. With no roles, we do not know where the template is."""
        if not roles:
            return Fix(fields, where="the template that the pod was made from")
        return together([text_fixes.fix_at(role.path, fields) for role in roles])

    def resources_fix(self, role: Role | None, group: str, container: str, resources: Fields) -> Fix:
        """Sets a container's requests and limits. `group` is containers or initContainers."""
        fields = fix.nest(("spec", group, Entry(container)), {"resources": resources})
        return self.template_fix([role] if role else [], fields)

    def outcome(self) -> Ending | None:
        """How the controller says that the job ended, or None if it has not."""
        condition = self.root.first(*self.failed_conditions, *self.succeeded_conditions)
        if condition is None:
            return None
        failed = condition.type in self.failed_conditions
        at = when(condition.at, condition.seen)
        return Ending("failed" if failed else "succeeded", at, condition.reason, condition.message)

    @cached_property
    def ending(self) -> Ending | None:
        """The job's outcome, or its deletion if that came first."""
        root, outcome = self.root, self.outcome()
        deleted = earliest(root.deleting_seen and when(root.deleting, root.deleting_seen), root.gone_seen)
        if deleted is not None and outcome is None and root.deleting_seen is None:
            return Ending("deleted", self._estimate_deletion(deleted))
        if deleted is not None and (outcome is None or outcome.at > deleted):
            return Ending("deleted", deleted)
        return outcome

    def _estimate_deletion(self, gone: float) -> float:
        """Estimates when the job was deleted from its pods' deletions, since its own deletion left no timestamp."""
        newest = max(map(created_at, self.pods), default=0.0)
        unclaimed = [pod for pod in self.pods if pod.deleting_seen is not None and not disruption(pod)]
        if self.root.vanished:  # here `gone` is the latest possible time. Below, it is the earliest
            return earliest(gone, *(at for at in map(deleted_at, unclaimed) if at and at >= newest)) or gone
        deletions = (when(pod.deleting, pod.deleting_seen or 0) for pod in unclaimed)
        return max(gone, earliest(*(at for at in deletions if at >= max(newest, gone - OUT_OF_STEP))) or gone)

    @cached_property
    def suspensions(self) -> list[tuple[float, float | None]]:
        """The start and end of each time that the job was suspended. The end is None while that lasts."""
        intervals: list[tuple[float, float | None]] = []
        for change in self.root.changes:
            suspended = bool(intervals) and intervals[-1][1] is None
            if change.values.get("suspend") and not suspended:
                intervals.append((self._suspended_at(change.seen, first=change is self.root.changes[0]), None))
            elif suspended and not change.values.get("suspend"):
                intervals[-1] = (intervals[-1][0], change.seen)
        return intervals

    @property
    def is_suspended(self) -> bool:
        return bool(self.suspensions) and self.suspensions[-1][1] is None

    def _suspended_at(self, seen: float, *, first: bool) -> float:
        if not first:
            return seen
        condition = self.root.first("Suspended")
        return min(seen, condition.time if condition else self.root.created or seen)

    @property
    def unseen_restarts(self) -> int:
        """How many times the whole job had restarted before the oldest attempt for which we have a pod."""
        return 0

    def _restarts_before(self, key: str, attempts: Iterable[str]) -> int:
        """`key` counts the restarts in the status, and `attempts` are the numbers that the pods carry."""
        counted = self.root.changes[0].values.get(key, 0) if self.root.changes else 0
        return min([counted, *(whole(attempt, 9) or 0 for attempt in attempts)]) if isinstance(counted, int) else 0

    def stopped_on_purpose(self, at: float) -> bool:
        """Whether a pod deleted at that time was stopped by the job's end, deadline or suspension."""
        ending, started = self.ending, seconds(self.root.status.get("startTime"))
        if ending:
            # A deletion just before such an ending may be its cause.
            by_a_pod = ending.state == "failed" and not ending.by_deadline
            if at > ending.at - (0 if by_a_pod else OUT_OF_STEP):
                return True
        if self.deadline and started and at >= started + self.deadline - STAMP:
            return True
        return any(start - OUT_OF_STEP <= at and (end is None or at < end + STAMP) for start, end in self.suspensions)

    def growth(self, key: str) -> Iterator[Spend]:
        """Yields a Spend for each increase of a counter in the job's status."""
        before = 0
        for change in self.root.changes:
            value = change.values.get(key, before)
            if isinstance(value, int) and value > before:
                yield Spend(change.seen, value - before)
                before = value
