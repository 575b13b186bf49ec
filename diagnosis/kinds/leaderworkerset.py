"""LeaderWorkerSet: groups of a leader and its workers. StatefulSets own the pods, so a label leads to the set."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Any

from msgspec import field

from diagnosis.digits import whole
from diagnosis.facts import ControllerFact, PodFact
from diagnosis.kinds.base import TRACK_LABEL, Resource, Role, Row, Spec, parse
from diagnosis.kinds.long_running import LongRunningKind
from diagnosis.kinds.tally import CannotCount, Tally
from diagnosis.pods import deleted_at, main_runs, was_evicted
from diagnosis.tolerances import OUT_OF_STEP

_PREFIX = "leaderworkerset.sigs.k8s.io/"
_RECREATING = ("RecreateGroupOnPodRestart", "RecreateGroupAfterStart")
_GROUPS = "spec.replicas"


class _Templates(Spec):
    size: int = 1
    restart_policy: str = _RECREATING[0]
    leader_template: dict[str, Any] | None = None
    worker_template: dict[str, Any] = {}


class _SetSpec(Spec):
    replicas: int = 1
    leader_worker_template: _Templates = field(default_factory=_Templates)


def _group(pod: PodFact) -> str:
    return pod.labels.get(_PREFIX + "group-index", "")


def _index(pod: PodFact) -> str:
    return pod.labels.get(_PREFIX + "worker-index", "")


def _revision(pod: PodFact) -> str:
    return pod.labels.get(_PREFIX + "template-revision-hash", "")


@dataclass
class _GroupAttempt:
    """The pods of one group, for as long as it had one leader."""

    leader: PodFact
    pods: list[PodFact]
    is_outdated: bool = False  # the next leader has a newer template

    @property
    def deleted_at(self) -> float | None:
        return None if was_evicted(self.leader) else deleted_at(self.leader)

    @property
    def ended_by_a_restart(self) -> bool:
        """The kubelet restarts a failed container first, and that is what the controller acts on."""
        failures = (run for pod in self.pods for run in main_runs(pod)[:1] if run.exit_code)
        deleted = self.leader.deleting_seen if self.deleted_at else None
        return deleted is not None and any((run.finished_seen or inf) < deleted for run in failures)


class LeaderWorkerSet(LongRunningKind):
    resources = (
        Resource(
            "leaderworkerset.x-k8s.io", "LeaderWorkerSet", "leaderworkersets", short_names=("lws",), optional=True
        ),
    )
    versions = ("v1",)
    rows = (
        Row(
            "LeaderWorkerSet",
            "none",
            "nothing. Each recreation of a group is `uncounted`, or under `restartPolicy: None` each restart",
            "never",
            "source only (LWS 0.10.0)",
        ),
    )
    name_keys = (_PREFIX + "name",)
    tracked_fields = (_GROUPS,)

    def __init__(self, root: ControllerFact, below: Sequence[ControllerFact], pods: Sequence[PodFact]) -> None:
        super().__init__(root, below, pods)
        self.spec = parse(root.spec, _SetSpec)
        self.templates = self.spec.leader_worker_template

    @classmethod
    def can_be_job(cls, fact: ControllerFact) -> bool:
        """False if its pods are labelled for tracking. They are then jobs already, and would be shown twice."""
        templates = fact.spec.get("leaderWorkerTemplate")
        for template in templates.values() if isinstance(templates, dict) else ():
            metadata = template.get("metadata") if isinstance(template, dict) else None
            if isinstance(metadata, dict) and TRACK_LABEL in metadata.get("labels", {}):
                return False
        return True

    @property
    def roles(self) -> list[Role]:
        if not self.root.spec:
            return []
        groups, templates, path = self.spec.replicas, self.templates, ("spec", "leaderWorkerTemplate")
        own = "leaderTemplate" if templates.leader_template else "workerTemplate"
        return [
            Role("leader", groups, templates.leader_template or templates.worker_template, (*path, own)),
            Role("worker", groups * max(templates.size - 1, 0), templates.worker_template, (*path, "workerTemplate")),
        ]

    def replicas(self) -> dict[str, str]:
        """`leader-GROUP` and `worker-GROUP-INDEX`, as the pods' names end."""

        def name(pod: PodFact) -> str:
            if not (_group(pod) and _index(pod)):
                return pod.name
            return f"leader-{_group(pod)}" if _index(pod) == "0" else f"worker-{_group(pod)}-{_index(pod)}"

        return {pod.uid: name(pod) for pod in self.pods}

    @property
    def reports_running(self) -> bool:
        return bool(self.root.status.get("readyReplicas"))

    @property
    def has_started(self) -> bool:
        """A set with no replicas is not waiting to start."""
        return self.spec.replicas == 0 or super().has_started

    @property
    def waits_for(self) -> str:
        """The leaders' StatefulSet. If their pods cannot be created, only its events say so."""
        return f"statefulsets.apps/{self.root.name}" if self.root.status or self.root.conditions else ""

    @cached_property
    def _attempts(self) -> list[_GroupAttempt]:
        """One for each time that a group was created."""
        by_group: dict[str, list[_GroupAttempt]] = defaultdict(list)
        for pod in sorted(self.pods, key=lambda pod: (pod.created or pod.seen, _index(pod) != "0")):
            attempts = by_group[_group(pod)]
            if _index(pod) == "0" or not attempts:  # a snapshot may hold workers whose leader has gone
                if attempts:
                    attempts[-1].is_outdated = _revision(pod) != _revision(attempts[-1].leader)
                attempts.append(_GroupAttempt(pod, []))
            attempts[-1].pods.append(pod)
        return [attempt for attempts in by_group.values() for attempt in attempts]

    @cached_property
    def retired(self) -> dict[str, float]:
        """An update or a scale-down deletes a group's leader, and its workers run on without it until it has gone."""
        return {
            pod.uid: at
            for attempt in self._attempts
            if (at := attempt.deleted_at)
            and (attempt.is_outdated or self._was_updating(at) or self._was_surplus(attempt.leader, at))
            for pod in attempt.pods
        }

    def _was_updating(self, at: float) -> bool:
        """The controller sets UpdateInProgress just after an update begins, so a slightly later condition counts."""
        updates = [each for each in self.root.conditions if each.type == "UpdateInProgress"]
        before = [each for each in updates if each.time <= at][-1:]
        return any(each.status == "True" for each in updates if each in before or 0 < each.time - at < OUT_OF_STEP)

    def _was_surplus(self, pod: PodFact, at: float) -> bool:
        changes = [change for change in self.root.changes if change.seen < at + OUT_OF_STEP] or self.root.changes[:1]
        groups, number = changes[-1].values.get(_GROUPS) if changes else None, whole(_group(pod), 9)
        return isinstance(groups, int) and number is not None and number >= groups

    def count(self) -> Tally:
        policy = self.templates.restart_policy
        if policy in _RECREATING:
            leaders = {attempt.leader.uid for attempt in self._attempts}
            tally = self.endless("A failure recreates the pod's whole group, without a limit.", leaders, [])
            tally.torn_down = {
                pod.uid for attempt in self._attempts if attempt.ended_by_a_restart for pod in attempt.pods
            }
            return tally
        if policy not in ("None", "Default"):
            raise CannotCount(f"we do not know the restart policy {policy}")
        rule = "A failed container or a lost pod is restarted by itself, without a limit."
        return self.endless(rule, {pod.uid for pod in self.pods}, self.restarts_in_place)
