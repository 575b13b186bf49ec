"""Plain pods that a scheduler or a queue treats as one. The group's object stands for the job."""

from functools import cached_property

from diagnosis.digits import whole
from diagnosis.facts import ControllerFact, PodFact
from diagnosis.kinds.base import Ending, Kind, Resource, Row
from diagnosis.kinds.plain_pods import ending_of
from diagnosis.kinds.tally import CannotCount, Tally
from diagnosis.pods import over_at


def _row(kind: str, source: str) -> Row:
    return Row(kind, "none", "not counted", "when all pods are over and one has failed", f"source only ({source})")


class PodGroup(Kind):
    needs_pods = True

    @classmethod
    def named_by(cls, pod: PodFact) -> str:
        """A pod with an owner belongs to that owner, even if we do not read the owner's kind."""
        return "" if pod.owner else super().named_by(pod)

    @property
    def size(self) -> int:
        return whole(str(self.root.spec.get("minMember")), 9) or 0

    def replicas(self) -> dict[str, str]:
        """Replicas go by pod name, since a pod is replaced only if somebody creates it again."""
        short = {pod.uid: pod.name.removeprefix(f"{self.root.name}-") for pod in self.pods}
        return {uid: f"pod-{name}" if name.isdigit() else name for uid, name in short.items()}

    @cached_property
    def abandoned(self) -> set[str]:
        return {pod.uid for pod in self.pods if over_at(pod) is not None}

    def outcome(self) -> Ending | None:
        return ending_of(self, self.size)

    def count(self) -> Tally:
        raise CannotCount("no controller retries plain pods, so those that are made again are not counted")


class KueuePodGroup(PodGroup):
    """Kueue makes a Workload with the group's name. It also makes one for every other job, which is not a group."""

    resources = (Resource("kueue.x-k8s.io", "Workload", "workloads", optional=True),)
    name_keys = ("kueue.x-k8s.io/pod-group-name",)
    rows = (_row("Kueue's pod group (`Workload`)", "Kueue 0.19.2"),)

    @classmethod
    def can_be_job(cls, fact: ControllerFact) -> bool:
        return fact.annotations.get("kueue.x-k8s.io/is-group-workload") == "true"

    @property
    def size(self) -> int:
        totals = (pod.annotations.get("kueue.x-k8s.io/pod-group-total-count", "") for pod in self.pods[-1:])
        return whole(next(totals, ""), 9) or 0

    def replicas(self) -> dict[str, str]:
        """Once the group is full, a pod with a new name replaces the unsuccessful pod that ended first."""
        names = super().replicas()
        newest: dict[str, PodFact] = {}
        for pod in self.pods:
            if names[pod.uid] not in newest and len(newest) >= self.size > 0:
                ends = ((over_at(old), name) for name, old in newest.items() if old.phase != "Succeeded")
                names[pod.uid] = min(((at, name) for at, name in ends if at), default=(0, names[pod.uid]))[1]
            newest[names[pod.uid]] = pod
        return names


class CoschedulingPodGroup(PodGroup):
    resources = (Resource("scheduling.x-k8s.io", "PodGroup", "podgroups", "CoschedulingPodGroup", optional=True),)
    name_keys = ("scheduling.x-k8s.io/pod-group",)
    rows = (_row("coscheduling's pod group (`CoschedulingPodGroup`)", "scheduler-plugins 0.34.7"),)


class KAIPodGroup(PodGroup):
    resources = (Resource("scheduling.run.ai", "PodGroup", "podgroups", "KAIPodGroup", optional=True),)
    name_keys = ("pod-group-name",)
    rows = (_row("KAI's pod group (`KAIPodGroup`)", "KAI of March 2026"),)

    @classmethod
    def named_by(cls, pod: PodFact) -> str:
        """Ignores the group that KAI makes for a lone pod, whose name ends in the pod's UID."""
        name = super().named_by(pod)
        return "" if name.endswith(pod.uid) else name
