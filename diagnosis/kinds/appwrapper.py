"""AppWrapper, which deletes and recreates the objects that it wraps when they fail."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from math import inf
from typing import Any

from diagnosis import kinds
from diagnosis.digits import whole
from diagnosis.facts import Condition, ControllerFact, JobFacts, PodFact
from diagnosis.kinds import multikueue
from diagnosis.kinds.base import Ending, Kind, Resource, Role, Row
from diagnosis.kinds.fix import Fields, Fix
from diagnosis.kinds.tally import CannotCount, Counter, Spend, Tally
from diagnosis.pods import over_at
from diagnosis.times import latest
from diagnosis.tolerances import OUT_OF_STEP

_LIMIT = "workload.codeflare.dev.appwrapper/retryLimit"
_PHASE, _RESETS = "status.phase", "status.resettingCount"
_SHOWN_BY_PODS = ("FailedComponent", "FoundFailedPods")
_NOT_COUNTED = ("MissingComponent", "AutopilotNoExecute")


class AppWrapper(Kind):
    resources = (Resource("workload.codeflare.dev", "AppWrapper", "appwrappers", short_names=("aw",), optional=True),)
    versions = ("v1beta2",)
    rows = (
        Row(
            "AppWrapper",
            "the annotation `retryLimit`, above each wrapped job's own budget. Without it the limit is the "
            "operator's, and shown as unknown",
            "failed attempts. A reset that Autopilot asks for is free",
            "at L + 1; at once on a terminal exit code or a missing component",
            "source only (AppWrapper 1.2.1)",
        ),
    )
    name_keys = ("workload.codeflare.dev/appwrapper",)
    tracked_fields = (_PHASE, _RESETS)
    wraps = True

    def __init__(self, root: ControllerFact, below: Sequence[ControllerFact], pods: Sequence[PodFact]) -> None:
        super().__init__(root, below, pods)
        self.wrapped = [kinds.read(job) for job in self._wrapped_jobs()]  # the jobs of every attempt, oldest first
        self.newest = list({(kind.root.kind, kind.root.name): (kind, tally) for kind, tally in self.wrapped}.values())

    @classmethod
    def kept_spec(cls, spec: dict[str, Any]) -> dict[str, Any]:
        """Drops the components, since one may be a Secret. Those that are jobs are read from the cluster."""
        return {key: value for key, value in spec.items() if key != "components"}

    def _wrapped_jobs(self) -> list[JobFacts]:
        children: dict[str, list[ControllerFact | PodFact]] = defaultdict(list)
        parts: list[ControllerFact | PodFact] = [*self.below, *self.pods]
        for part in parts:
            children[part.owner.uid if part.owner else ""].append(part)
        jobs = []
        for top in children.pop(self.root.uid, []):
            if isinstance(top, ControllerFact) and not kinds.current().kind(top.kind).needs_pods:
                family = children.pop(top.uid, [])
                for part in family:
                    family += children.pop(part.uid, [])
                pods = [part for part in family if isinstance(part, PodFact)]
                jobs.append(
                    JobFacts(root=top, controllers=[c for c in family if isinstance(c, ControllerFact)], pods=pods)
                )
        return jobs

    def _prefix(self, kind: Kind) -> str:
        return f"{kind.root.name}-" if len(self.newest) > 1 else ""

    @property
    def roles(self) -> list[Role]:
        """The paths of these roles are relative to the wrapped object, and not to the AppWrapper."""
        return [role._replace(name=self._prefix(kind) + role.name) for kind, _ in self.newest for role in kind.roles]

    def replicas(self) -> dict[str, str]:
        names = {pod.uid: pod.name for pod in self.pods}
        for kind, _ in self.wrapped:
            names |= {uid: self._prefix(kind) + name for uid, name in kind.replicas().items()}
        return names

    @cached_property
    def _kind_of(self) -> dict[str, Kind]:
        return {pod.uid: kind for kind, _ in self.wrapped for pod in kind.pods}

    def is_launcher(self, pod: PodFact) -> bool:
        return pod.uid in self._kind_of and self._kind_of[pod.uid].is_launcher(pod)

    def limits_restarts(self, pod: PodFact) -> bool:
        return pod.uid in self._kind_of and self._kind_of[pod.uid].limits_restarts(pod)

    def output_containers(self, running: Sequence[PodFact]) -> list[tuple[PodFact, str]]:
        return self.newest[0][0].output_containers(running) if self.newest else super().output_containers(running)

    def replica_of_rank(self, rank: int) -> str | None:
        return self.newest[0][0].replica_of_rank(rank) if len(self.newest) == 1 else None

    @property
    def deadline(self) -> int | None:
        return next((kind.deadline for kind, _ in self.newest if kind.deadline), None)

    def deadlines_passed(self) -> list[Ending]:
        return [ending for kind, _ in self.wrapped for ending in kind.deadlines_passed()]

    @cached_property
    def removes_idle_pods(self) -> bool:
        return any(kind.removes_idle_pods for kind, _ in self.newest)

    @cached_property
    def retired(self) -> dict[str, float]:
        return {uid: at for kind, _ in self.wrapped for uid, at in kind.retired.items()}

    @property
    def has_started(self) -> bool:
        if not self.wrapped:  # it may hold only kinds that we do not read
            return any(phase == "Running" for phase, _, _ in self._phases) or super().has_started
        return any(kind.has_started for kind, _ in self.wrapped)

    @cached_property
    def _phases(self) -> list[tuple[str, float, float]]:
        """Each phase that the AppWrapper was in, with its start and end."""
        begun: list[tuple[str, float]] = []
        for change in self.root.changes:
            phase = str(change.values.get(_PHASE, ""))
            if not begun or begun[-1][0] != phase:
                begun.append((phase, change.seen))
        return [(phase, start, end) for (phase, start), (_, end) in pairwise([*begun, ("", inf)])]

    def _unhealthy_condition(self, at: float) -> Condition | None:
        """The latest Unhealthy condition up to that time, which says why the controller reset or failed the job."""
        earlier = (each for each in reversed(self.root.conditions) if each.type == "Unhealthy" and each.seen <= at)
        return next((each for each in earlier if each.status == "True"), None)

    def outcome(self) -> Ending | None:
        for phase, start, _ in self._phases:
            if phase in ("Succeeded", "Failed"):
                unhealthy = self._unhealthy_condition(start) if phase == "Failed" else None
                if start == self.root.seen:  # it had ended before we saw it, and a phase has no timestamp
                    ends = map(over_at, self.pods)
                    start = latest(*(each.at for each in self.root.conditions), *ends) or start
                if phase == "Succeeded":
                    return Ending("succeeded", start)
                return Ending("failed", start, *((unhealthy.reason, unhealthy.message) if unhealthy else ()))
        return None

    def reported_failures(self) -> list[Ending]:
        """Resets for which no pod failed, as when too few started or Autopilot flagged a node."""
        resets = ((start, self._unhealthy_condition(start)) for phase, start, _ in self._phases if phase == "Resetting")
        own = [Ending("failed", at, c.reason, c.message) for at, c in resets if c and c.reason not in _SHOWN_BY_PODS]
        return own + [ending for kind, _ in self.wrapped for ending in kind.reported_failures()]

    def stopped_on_purpose(self, at: float) -> bool:
        resetting = any(phase == "Resetting" and start - OUT_OF_STEP < at < end for phase, start, end in self._phases)
        return resetting or super().stopped_on_purpose(at)

    @property
    def unseen_restarts(self) -> int:
        """A reset is counted before the pods of the failed attempt are deleted."""
        is_resetting = bool(self._phases) and self._phases[0][0] == "Resetting"
        return max(self._restarts_before(_RESETS, ()) - is_resetting, 0)

    def fix_for_limit(self, limit: int) -> Fix | None:
        return Fix({"metadata": {"annotations": {_LIMIT: str(limit)}}}, editable=True)

    def template_fix(self, roles: Sequence[Role], fields: Fields) -> Fix:
        fix = super().template_fix(roles, fields)
        return Fix(fix.fields, fix.notes, where="the component's template in the AppWrapper") if roles else fix

    def count(self) -> Tally:
        if self.root.spec.get("managedBy") not in (None, "workload.codeflare.dev/appwrapper-controller"):
            multikueue.refuse_to_count_restarts(self.root)
            raise CannotCount(f"we do not know the rule of its manager, {self.root.spec['managedBy']}")
        tally = Tally(counters=[self._resets()])
        for kind, inner in self.wrapped:
            if isinstance(inner, Tally):
                lost = (pod for pod in kind.pods if not self.stopped_on_purpose(over_at(pod) or inf))
                tally.free_pods |= inner.free_pods & {pod.uid for pod in lost}
                tally.free_restarts += inner.free_restarts
                tally.torn_down |= inner.torn_down
                if any(kind is newest for newest, _ in self.newest):
                    name = f"{self._prefix(kind)}{kind.root.kind}'s"
                    tally.counters += [replace(each, name=f"{name} {each.name}") for each in inner.counters]
        for phase, start, _ in self._phases:
            if (
                phase == "Resetting"
                and (why := self._unhealthy_condition(start))
                and why.reason == "AutopilotNoExecute"
            ):
                tally.free_restarts.append(Spend(start))
        return tally

    def _resets(self) -> Counter:
        limit, spends = whole(self.root.annotations.get(_LIMIT, ""), 9), list(self.growth(_RESETS))
        published = sum(spend.amount for spend in spends)
        ending = self.ending
        is_final = ending is not None and ending.state == "failed" and ending.reason not in _NOT_COUNTED
        if ending and is_final:
            spends.append(Spend(ending.at))
        end = f"it fails at {limit + 1}" if limit is not None else "the limit is its operator's, by default 3 resets"
        return Counter(
            name="failed attempts", field="retryLimit", limit=limit, fails_at=None if limit is None else limit + 1,
            spends=spends, published=published,
            difference="The controller does not count the failure that ends the job.",
            rule=f"Each failed attempt resets the AppWrapper and counts one, and {end}.",
        )  # fmt: skip
