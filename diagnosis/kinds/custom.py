"""A kind that the site file describes by its labels and its status."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import takewhile
from math import inf
from typing import Any, ClassVar

import msgspec

from diagnosis.clocks import when
from diagnosis.digits import whole
from diagnosis.facts import ControllerFact, PodFact
from diagnosis.kinds.base import Ending, Kind, Resource, value_at
from diagnosis.kinds.fix import Fix, nest
from diagnosis.kinds.plain_pods import ending_of
from diagnosis.kinds.slots import peak_concurrency, slots
from diagnosis.kinds.tally import CannotCount, Counter, Spend, Tally
from diagnosis.pods import created_at, over_at
from diagnosis.site_kinds import SiteKind, SiteRetries, Status
from diagnosis.times import latest, seconds

_OWN_INDEXES = ("batch.kubernetes.io/job-completion-index", "apps.kubernetes.io/pod-index")
_END_STAMPS = ("completionTime", "endTime", "finishedAt")


class _Interval(msgspec.Struct):
    """A time during which the job was in a phase or had a condition."""

    start: float
    end: float | None
    reason: str
    message: str


@lru_cache(maxsize=256)
def kind_for(entry: SiteKind, *, watched: bool = True) -> type[Kind]:
    phases = (entry.phase_field, *([entry.retries.count_field] if entry.retries else []))

    class Described(CustomKind):
        description, is_watched = entry, watched
        resources = (Resource(entry.group, entry.kind, entry.plural, entry.name, optional=True),)
        name_keys = (entry.name_label,) if entry.name_label else ()
        tracked_fields = phases

    return Described


def as_last_described(root: ControllerFact) -> list[type[Kind]]:
    """Rebuilds the kind from the description stored with the job, when the site file no longer has it."""
    try:
        return [kind_for(msgspec.convert(root.description, SiteKind), watched=False)]
    except msgspec.ValidationError:
        return []


def _numbers_only(value: Any) -> Any:
    """Keeps only numbers and booleans, and the mappings that hold them."""
    if isinstance(value, dict):
        kept = {key: _numbers_only(item) for key, item in value.items()}
        return {key: item for key, item in kept.items() if item is not None} or None
    return value if isinstance(value, int) else whole(value, 3) if isinstance(value, str) else None


class CustomKind(Kind):
    description: ClassVar[SiteKind]
    is_watched: ClassVar[bool]
    wraps = True

    @classmethod
    def kept_spec(cls, spec: dict[str, Any]) -> dict[str, Any]:
        """Drops all text, since we cannot tell which text in an unknown spec is a credential."""
        return _numbers_only(spec) or {}

    @classmethod
    def described(cls) -> dict[str, Any]:
        return dict(msgspec.json.decode(msgspec.json.encode(cls.description)))

    def replicas(self) -> dict[str, str]:
        names = self._numbered({pod.uid: self._role(pod) or "worker" for pod in self.pods})
        sharing = defaultdict(list)
        for pod in self.pods:
            sharing[names[pod.uid]].append(pod)
        if any(len({pod.owner for pod in pods}) > 1 and peak_concurrency(pods) > 1 for pods in sharing.values()):
            # Several Jobs or StatefulSets each number their pods from 0, so name the replicas after their owners.
            names = self._numbered({pod.uid: self._owner(pod) for pod in self.pods})
        return names

    def _role(self, pod: PodFact) -> str:
        return pod.labels.get(self.description.role_label or "", "").lower()

    def _owner(self, pod: PodFact) -> str:
        is_between = pod.owner is not None and pod.owner.uid != self.root.uid
        own = pod.owner.name.removeprefix(f"{self.root.name}-") if pod.owner and is_between else ""
        return own or self._role(pod) or "worker"

    def _numbered(self, roles: dict[str, str]) -> dict[str, str]:
        indexes, unnumbered = {}, defaultdict(list)
        for pod in self.pods:
            tags = pod.annotations | pod.labels
            keys = (self.description.index_label or "", *_OWN_INDEXES)
            indexes[pod.uid] = next((tags[key] for key in keys if tags.get(key)), "")
            if not indexes[pod.uid]:
                unnumbered[roles[pod.uid]].append(pod)
        numbered = {roles[uid] for uid, index in indexes.items() if index}
        for role, pods in unnumbered.items():
            if role not in numbered:
                indexes |= slots(pods, peak_concurrency(pods))
        return {pod.uid: f"{roles[pod.uid]}-{indexes[pod.uid]}" if indexes[pod.uid] else pod.name for pod in self.pods}

    def is_launcher(self, pod: PodFact) -> bool:
        return self._role(pod) == (self.description.launcher_role or "launcher").lower()

    @property
    def reports_running(self) -> bool:
        return super().reports_running or self._value(self.description.phase_field) == "Running"

    @property
    def has_started(self) -> bool:
        """Any status counts, since we cannot tell which of an unknown operator's states should have pods."""
        return (bool(self.root.status or self.root.conditions) and not self.is_suspended) or super().has_started

    def _value(self, path: str) -> object:
        return value_at(self.root.spec, self.root.status, path)

    def outcome(self) -> Ending | None:
        failed = self.description.failed or Status(condition=Kind.failed_conditions)
        succeeded = self.description.succeeded or Status(condition=Kind.succeeded_conditions)
        for interval in self._intervals(failed)[-1:]:
            if self._lasted(interval):
                return Ending("failed", interval.start, interval.reason, interval.message)
        for interval in self._intervals(succeeded)[-1:]:
            if self._lasted(interval):
                return Ending("succeeded", interval.start, interval.reason, interval.message)
        return None if self.is_watched else ending_of(self)

    def _lasted(self, interval: _Interval) -> bool:
        """Whether the state was final. Leaving it for a retry undoes it, but leaving it for deletion does not."""
        return interval.end is None or interval.end >= (self.root.deleting_seen or inf)

    @cached_property
    def suspensions(self) -> list[tuple[float, float | None]]:
        if self.description.suspended is None:
            return super().suspensions
        return [(interval.start, interval.end) for interval in self._intervals(self.description.suspended)]

    def _intervals(self, status: Status) -> list[_Interval]:
        return self._in_phase(status.phases) if status.phases else self._with_condition(status)

    def _with_condition(self, status: Status) -> list[_Interval]:
        intervals: list[_Interval] = []
        true_types: set[str] = set()
        for each in (each for each in self.root.conditions if each.type in status.conditions):
            before = bool(true_types)
            true_types = (
                true_types | {each.type} if each.status.lower() == status.status.lower() else true_types - {each.type}
            )
            if true_types and not before:
                is_undated = each.at is None and each.seen == self.root.seen
                start = self._undated_start() if is_undated else when(each.at, each.seen)
                intervals.append(_Interval(start, None, each.reason, each.message))
            elif before and not true_types:
                intervals[-1].end = each.seen
        return intervals

    def _in_phase(self, phases: Sequence[str]) -> list[_Interval]:
        field, intervals = self.description.phase_field, list[_Interval]()
        history = [(change.seen, change.values[field]) for change in self.root.changes if field in change.values]
        if not history and self.root.changes:  # the site file named another field when this was stored
            history = [(self.root.seen, str(self._value(field)))]
        for seen, phase in history:
            is_open = bool(intervals) and intervals[-1].end is None
            if phase in phases and not is_open:
                intervals.append(_Interval(seen, None, str(phase), ""))
            elif is_open and phase not in phases:
                intervals[-1].end = seen
        if intervals and intervals[-1].end is None:
            intervals[-1].message = str(self._value(self.description.message_field) or "")
            if intervals[-1].start == self.root.seen:
                intervals[-1].start = self._undated_start()
        return intervals

    def _undated_start(self) -> float:
        """Estimates when a state with no timestamp began, from the status or else from the pods' exits."""
        stamp = latest(*(seconds(self.root.status.get(key)) for key in _END_STAMPS))
        exits = (run.finished for pod in self.pods for run in pod.runs)
        return stamp or latest(*exits, *map(over_at, self.pods)) or self.root.seen

    @property
    def unseen_restarts(self) -> int:
        """It is 0 if the first pods that we saw had restarted or failed, since that may be what was counted."""
        retries = self.description.retries
        at_first_sight = list(takewhile(lambda pod: created_at(pod) <= self.root.seen, self.pods))
        if retries is None or any(run.restart or run.exit_code for pod in at_first_sight for run in pod.runs):
            return 0
        return self._restarts_before(retries.count_field, ())

    def _limit(self, retries: SiteRetries) -> int | None:
        value = self._value(retries.limit_field) if retries.limit_field else None
        limit = whole(str(value), 9) if value is not None else retries.limit
        if value is not None and limit is None:
            raise CannotCount(f"its {retries.limit_field} is not a whole number of 0 or more")
        return limit

    def fix_for_limit(self, limit: int) -> Fix | None:
        if (retries := self.description.retries) is None or retries.limit_field is None:
            return None
        *path, key = retries.limit_field.split(".")
        return Fix(nest(tuple(path), {key: limit}))

    def count(self) -> Tally:
        if (retries := self.description.retries) is None:
            raise CannotCount(f"the site file does not describe those of a {self.root.kind}, so they are not counted")
        published, limit = self._published(retries), self._limit(retries)
        fails_at = None if limit is None else max(limit + (retries.limit_is == "retries"), 1)
        spends = list(self.growth(retries.count_field))
        failed = self.ending if self.ending and self.ending.state == "failed" and not self.ending.by_deadline else None
        is_spent = failed is not None and retries.counts == "retries" and published + 1 == fails_at
        if failed and is_spent:
            spends.append(Spend(failed.at))
        outcome = f"the job fails at its failure number {fails_at}" if fails_at else "its limit is not known"
        counter = Counter(
            name="failed attempts", field=(retries.limit_field or "limit").removeprefix("spec."), limit=limit,
            fails_at=fails_at, spends=spends, published=published, at_least=published + is_spent,
            difference="The controller does not count the failure that ends the job." if is_spent else None,
            rule=f"As the site file describes it, {retries.count_field} counts the {retries.counts}, and {outcome}.",
        )  # fmt: skip
        return Tally(counters=[counter])

    def _published(self, retries: SiteRetries) -> int:
        """The controller's own count. A missing field means 0, unless pods were replaced: then it may be misspelt."""
        value = self._value(retries.count_field)
        was_retried = len(set(self.replicas().values())) < len(self.pods) and not self.suspensions
        if value is None and not was_retried:
            return 0
        if not isinstance(value, int):
            raise CannotCount(f"it has no number at {retries.count_field}, where the site file expects one")
        return value
