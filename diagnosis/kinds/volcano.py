"""Volcano Job."""

from collections.abc import Sequence
from typing import Any

from diagnosis.clocks import when
from diagnosis.facts import ControllerFact, PodFact
from diagnosis.kinds import restarts
from diagnosis.kinds.base import Ending, Kind, Resource, Role, Spec, nest, parse
from diagnosis.kinds.tally import Counter, Tally, soonest_first
from diagnosis.times import seconds

_DEFAULT_MAX_RETRY = 3


class _Policy(Spec):
    action: str = ""
    event: str = ""
    events: list[str] = []


class _Task(Spec):
    name: str = ""
    replicas: int = 1
    max_retry: int = 0
    policies: list[_Policy] = []
    template: dict[str, Any] = {}


class _JobSpec(Spec):
    max_retry: int = 0
    policies: list[_Policy] = []
    tasks: list[_Task] = []


class _State(Spec):
    phase: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: str = ""


class VolcanoJob(Kind):
    resources = (
        Resource("batch.volcano.sh", "Job", "jobs", "VolcanoJob"),
        Resource("scheduling.volcano.sh", "PodGroup", "podgroups", is_job=False),
    )
    versions = ("v1alpha1",)

    def __init__(self, root: ControllerFact, below: Sequence[ControllerFact], pods: Sequence[PodFact]) -> None:
        super().__init__(root, below, pods)
        self.spec = parse(root.spec, _JobSpec)
        self.state = parse(root.status.get("state", {}), _State)
        self.limit = self.spec.max_retry or _DEFAULT_MAX_RETRY
        self.policies = self.spec.policies + [policy for task in self.spec.tasks for policy in task.policies]
        self.retries = any(policy.action.startswith("Restart") for policy in self.policies)

    @property
    def roles(self) -> list[Role]:
        return [
            Role(task.name, task.replicas, task.template, ("spec", "tasks", f"- name: {task.name}", "template"))
            for task in self.spec.tasks
        ]

    def replicas(self) -> dict[str, str]:
        return {pod.uid: pod.name.removeprefix(f"{self.root.name}-") for pod in self.pods}

    def is_launcher(self, pod: PodFact) -> bool:
        plugins = self.root.spec.get("plugins")
        with_mpi = isinstance(plugins, dict) and ("mpi" in plugins or "ssh" in plugins)
        return with_mpi and pod.labels.get("volcano.sh/task-spec") in ("master", "mpimaster", "launcher")

    def outcome(self) -> Ending | None:
        """An aborted job can be resumed, so only the present phase tells."""
        phase = self.state.phase
        if phase not in ("Completing", "Completed", "Failed", "Aborting", "Aborted", "Terminating", "Terminated"):
            return None
        condition = self.root.current(phase)
        stamp = seconds(self.state.last_transition_time)
        at = when(condition.at, condition.seen) if condition else stamp or self.root.changes[-1].seen
        if phase.startswith("Complet"):
            return Ending("succeeded", at)
        spent = sum(spend.amount for spend in self.growth("retryCount")) >= self.limit
        message = f"The job reached maxRetry {self.limit}" if spent else f"The job is {phase.lower()}"
        return Ending("failed", at, self.state.reason or phase, self.state.message or message)

    def limit_fix(self, limit: int) -> str:
        policy = [] if self.retries else ["policies:", "  - event: PodFailed", "    action: RestartJob"]
        return nest(["spec"], f"maxRetry: {limit}", *policy)

    def count(self) -> Tally:
        spends = list(self.growth("retryCount"))
        rule = (
            f"Each restart that a policy asks for counts one, and the job fails at {self.limit} without running again."
        )
        if not self.retries:
            rule = "No policy restarts this job, so maxRetry does nothing and a failed pod stays failed."
        own = Counter(
            name="restarts", field="maxRetry", limit=self.limit, fails_at=self.limit if self.retries else None,
            spends=spends, published=sum(spend.amount for spend in spends), rule=rule, ends_on_reaching=True,
        )  # fmt: skip
        tasks = [self._task(task) for task in self.spec.tasks if self._acts_on_restarts(task)]
        tally = Tally(counters=[own, *tasks] if self.retries else soonest_first([own, *tasks]))
        if not self.retries:
            tally.abandoned = {pod.uid for pod in self.pods if pod.phase == "Failed" and not pod.deleted_alive}
        if not any({"PodEvicted", "*"} & {policy.event, *policy.events} for policy in self.policies):
            tally.free_pods = {pod.uid for pod in self.pods if pod.first("DisruptionTarget") and not spends}
        return tally

    def _acts_on_restarts(self, task: _Task) -> bool:
        in_place = task.template.get("spec", {}).get("restartPolicy") in ("OnFailure", "Always")
        policies = self.spec.policies + task.policies
        return in_place and task.max_retry >= 0 and any("TaskFailed" in (p.event, *p.events) for p in policies)

    def _task(self, task: _Task) -> Counter:
        limit = task.max_retry or _DEFAULT_MAX_RETRY
        pods = [pod for pod in self.pods if pod.labels.get("volcano.sh/task-spec") == task.name]
        spends, slack = restarts.summed(pods, pending_too=True, fails_at=None, ending=self.ending)
        return Counter(
            name=f"{task.name}: container restarts", field="maxRetry", limit=limit, fails_at=limit, spends=spends,
            slack=slack, cost=max(task.replicas, 1), ends_on_reaching=True,
            rule=f"The task's container restarts are summed, and it raises TaskFailed at {limit}.",
        )  # fmt: skip
