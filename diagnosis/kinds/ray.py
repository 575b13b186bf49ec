"""RayJob."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from diagnosis.clocks import when
from diagnosis.facts import ControllerFact, PodFact
from diagnosis.kinds import multikueue
from diagnosis.kinds.base import Ending, Kind, Resource, Role, Row, Spec, parse
from diagnosis.kinds.fix import Fix
from diagnosis.kinds.raycluster import ClusterSpec, group_of
from diagnosis.kinds.slots import slots
from diagnosis.kinds.tally import Counter, Tally
from diagnosis.pods import main_container, running_containers
from diagnosis.times import seconds
from diagnosis.tolerances import OUT_OF_STEP, RAY_TEARDOWN

SUBMITTER_CONTAINER = "ray-job-submitter"  # KubeRay adds it to the head pod in SidecarMode
_SHARED_CLUSTER = "ray.io/cluster"


class _JobSpec(Spec):
    backoff_limit: int = 0
    active_deadline_seconds: int | None = None
    ray_cluster_spec: ClusterSpec | None = None
    cluster_selector: dict[str, str] = {}
    submission_mode: str = "K8sJobMode"


class RayJob(Kind):
    resources = (Resource("ray.io", "RayJob", "rayjobs"),)
    versions = ("v1",)
    rows = (
        Row(
            "RayJob",
            "`backoffLimit`, default 0",
            "failed attempts",
            "at L + 1; a deadline at once",
            "source only (KubeRay 1.7.0)",
        ),
    )

    def __init__(self, root: ControllerFact, below: Sequence[ControllerFact], pods: Sequence[PodFact]) -> None:
        super().__init__(root, below, pods)
        self.spec = parse(root.spec, _JobSpec)

    @property
    def roles(self) -> list[Role]:
        return self.spec.ray_cluster_spec.roles("spec", "rayClusterSpec") if self.spec.ray_cluster_spec else []

    @property
    def deadline(self) -> int | None:
        return self.spec.active_deadline_seconds

    def replicas(self) -> dict[str, str]:
        groups = defaultdict(list)
        for pod in self.pods:
            groups[group_of(pod)].append(pod)
        widths = {role.name: role.replicas for role in self.roles}
        return {
            uid: group if group in ("head", "submitter") else f"{group}-{slot}"
            for group, pods in groups.items()
            for uid, slot in slots(pods, widths.get(group, 1)).items()
        }

    def is_launcher(self, pod: PodFact) -> bool:
        return group_of(pod) == "submitter"

    def output_containers(self, running: Sequence[PodFact]) -> list[tuple[PodFact, str]]:
        """Ray keeps a job's output in files, and only a submitter prints it. HTTPMode and InteractiveMode have none."""
        submitters = [
            (pod, container.name)
            for pod in running
            for container in running_containers(pod)
            if container.name == (main_container(pod) if self.is_launcher(pod) else SUBMITTER_CONTAINER)
        ]
        return submitters + super().output_containers(running) if submitters else []

    def limits_restarts(self, pod: PodFact) -> bool:
        """KubeRay bounds a submitter's restarts by submitterConfig."""
        return self.is_launcher(pod)

    @property
    def reports_running(self) -> bool:
        return self.root.status.get("jobDeploymentStatus") == "Running"

    @property
    def has_started(self) -> bool:
        """In InteractiveMode it is Waiting until a person submits to it, which is no fault."""
        statuses = {change.values.get("jobDeploymentStatus") for change in self.root.changes}
        return bool(statuses & {"Running", "Waiting"}) or super().has_started

    @property
    def waits_for(self) -> str:
        shared = self.spec.cluster_selector.get(_SHARED_CLUSTER)
        return f"rayclusters.ray.io/{shared}" if shared and self.root.status else ""

    def outcome(self) -> Ending | None:
        for change in self.root.changes:
            status = change.values.get("jobDeploymentStatus")
            if status in ("Complete", "Failed", "ValidationFailed"):
                at = when(seconds(self.root.status.get("endTime")), change.seen)
                reason, message = str(change.values.get("reason", "")), str(change.values.get("message", ""))
                # Older operators call a job Complete whether its program succeeded or not.
                succeeded = status == "Complete" and self.root.status.get("jobStatus") != "FAILED"
                return Ending("succeeded" if succeeded else "failed", at, reason, message)
        return None

    def reported_failures(self) -> list[Ending]:
        """A retry blanks the reason and the message, so they are read from the change that counted the failure."""
        counted = {spend.at for spend in self.growth("failed")}
        return [
            Ending("failed", change.seen, str(change.values.get("reason", "")), str(change.values.get("message", "")))
            for change in self.root.changes
            if change.seen in counted
        ]

    def stopped_on_purpose(self, at: float) -> bool:
        retrying = any(-OUT_OF_STEP < at - spend.at < RAY_TEARDOWN for spend in self.growth("failed"))
        return retrying or super().stopped_on_purpose(at)

    @cached_property
    def removes_idle_pods(self) -> bool:
        cluster = self.root.spec.get("rayClusterSpec")
        return isinstance(cluster, dict) and bool(cluster.get("enableInTreeAutoscaling"))

    def fix_for_limit(self, limit: int) -> Fix | None:
        """A retry makes a new cluster and submits again. KubeRay refuses that for a shared or interactive cluster."""
        if self.spec.cluster_selector or self.spec.submission_mode == "InteractiveMode":
            return None
        return Fix({"spec": {"backoffLimit": limit}}, editable=not multikueue.manages(self.root))

    def count(self) -> Tally:
        spends, limit = list(self.growth("failed")), self.spec.backoff_limit
        counter = Counter(
            name="failed attempts", field="backoffLimit", limit=limit, fails_at=limit + 1, spends=spends,
            published=sum(spend.amount for spend in spends),
            rule=f"Each failed attempt counts one, and the RayJob fails at {limit + 1}; a deadline is never retried.",
        )  # fmt: skip
        # Within one attempt, the cluster replaces a lost worker for free.
        clusters = {pod.uid: pod.owner for pod in self.pods if group_of(pod) not in ("head", "submitter")}
        newest = {pod.owner: pod.seen for pod in sorted(self.pods, key=lambda pod: pod.seen)}
        free = {
            pod.uid
            for pod in self.pods
            if pod.uid in clusters and (lost := pod.deleting_seen or pod.ended_seen) and newest[pod.owner] >= lost
        }
        return Tally(counters=[counter], free_pods=free)
