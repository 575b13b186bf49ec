"""A RayCluster used on its own. What is submitted to it leaves no trace in the API, so we see only its pods."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from msgspec import field

from diagnosis.facts import ControllerFact, PodFact
from diagnosis.kinds.base import Resource, Role, Row, Spec, parse
from diagnosis.kinds.fix import Entry, Path
from diagnosis.kinds.long_running import LongRunningKind
from diagnosis.kinds.slots import peak_concurrency, slots
from diagnosis.kinds.tally import Tally
from diagnosis.pods import deleted_at, over_at, was_evicted


class _Group(Spec):
    group_name: str = "head"
    replicas: int = 1
    template: dict[str, Any] = {}


class ClusterSpec(Spec):
    head_group_spec: _Group = field(default_factory=_Group)
    worker_group_specs: list[_Group] = []
    upgrade_strategy: dict[str, Any] = {}

    def roles(self, *path: str) -> list[Role]:
        def place(group: _Group) -> Path:
            return (*path, "workerGroupSpecs", Entry(group.group_name, "groupName"), "template")

        head = Role("head", 1, self.head_group_spec.template, (*path, "headGroupSpec", "template"))
        return [head, *(Role(g.group_name, g.replicas, g.template, place(g)) for g in self.worker_group_specs)]


def group_of(pod: PodFact) -> str:
    node_type = pod.labels.get("ray.io/node-type")
    return pod.labels.get("ray.io/group", "worker") if node_type == "worker" else node_type or "submitter"


class RayCluster(LongRunningKind):
    resources = (Resource("ray.io", "RayCluster", "rayclusters", optional=True),)
    versions = ("v1",)
    rows = (
        Row(
            "a RayCluster on its own",
            "none",
            "nothing. Each restart and replacement is `uncounted`",
            "never",
            "source only (KubeRay 1.7.0)",
        ),
    )

    def __init__(self, root: ControllerFact, below: Sequence[ControllerFact], pods: Sequence[PodFact]) -> None:
        super().__init__(root, below, pods)
        self.spec = parse(root.spec, ClusterSpec)

    @classmethod
    def can_be_job(cls, fact: ControllerFact) -> bool:
        return fact.owner is None or fact.owner.kind != "RayJob"

    @property
    def roles(self) -> list[Role]:
        return self.spec.roles("spec") if self.root.spec else []

    def replicas(self) -> dict[str, str]:
        """The autoscaler changes the spec's sizes, so a group gets as many slots as it ever had pods at once."""
        groups = defaultdict(list)
        for pod in self.pods:
            groups[group_of(pod)].append(pod)
        return {
            uid: group if group == "head" else f"{group}-{slot}"
            for group, pods in groups.items()
            for uid, slot in slots(pods, peak_concurrency(pods)).items()
        }

    @property
    def reports_running(self) -> bool:
        return self.root.status.get("state") == "ready"

    @cached_property
    def retired(self) -> dict[str, float]:
        """Workers are deleted to scale down, and the head only by an upgrade that recreates the cluster."""
        recreates = self.spec.upgrade_strategy.get("type") == "Recreate"
        found = {}
        for pod in self.pods:
            if (recreates or group_of(pod) != "head") and not was_evicted(pod):
                # The autoscaler stops an idle worker's Ray before its pod is deleted.
                was_drained = pod.phase == "Succeeded" and group_of(pod) != "head"
                if at := over_at(pod) if was_drained else deleted_at(pod):
                    found[pod.uid] = at
        return found

    def count(self) -> Tally:
        rule = "KubeRay replaces a failed pod, and the kubelet restarts a failed container, without a limit."
        return self.endless(rule, {pod.uid for pod in self.pods}, self.restarts_in_place)
