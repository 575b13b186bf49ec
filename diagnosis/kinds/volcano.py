"""Volcano Job."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from diagnosis.clocks import when
from diagnosis.facts import ControllerFact, PodFact
from diagnosis.kinds import restarts
from diagnosis.kinds.base import Ending, Kind, Resource, Role, Row, Spec, parse, restart_policy_of
from diagnosis.kinds.fix import Entry, Fix, nest, own_entries, together
from diagnosis.kinds.tally import Counter, Tally, soonest_first
from diagnosis.kinds.volcano_policies import Policy, action_for, exit_code_of, is_restart
from diagnosis.pods import self_restarting
from diagnosis.times import seconds

_DEFAULT_MAX_RETRY = 3
_ABORTED = ("Aborting", "Aborted")
_LAST_PHASES = ("Completing", "Completed", "Failed", "Terminating", "Terminated", *_ABORTED)


class _Task(Spec):
    name: str = ""
    replicas: int = 1
    max_retry: int = 0
    policies: list[Policy] = []
    template: dict[str, Any] = {}

    @property
    def in_place(self) -> bool:
        return restart_policy_of(self.template) in ("OnFailure", "Always")

    @property
    def crash_event(self) -> str:
        """The event by which Volcano learns that its containers crash."""
        return "TaskFailed" if self.in_place else "PodFailed"

    @property
    def never_fails(self) -> bool:
        return self.in_place and self.max_retry < 0


class _JobSpec(Spec):
    max_retry: int = 0
    policies: list[Policy] = []
    tasks: list[_Task] = []


class _State(Spec):
    phase: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: str = ""


def _task_limit(task: _Task, limit: int) -> Fix:
    return Fix(nest(("spec", "tasks", Entry(task.name)), {"maxRetry": limit}))


class VolcanoJob(Kind):
    resources = (
        Resource("batch.volcano.sh", "Job", "jobs", "VolcanoJob", short_names=("vcjob", "vj")),
        Resource("scheduling.volcano.sh", "PodGroup", "podgroups", is_job=False),
    )
    versions = ("v1alpha1",)
    rows = (
        Row(
            "Volcano Job",
            "`maxRetry`, default 3",
            "restarts that a policy asks for: the first that names the event or the exit code decides, a task's "
            "before the job's. A failed pod that none answers stays failed. Restarts in place are free unless a "
            "policy acts on `TaskFailed`",
            "at L",
            "a recording of Volcano 1.15.1",
        ),
    )

    def __init__(self, root: ControllerFact, below: Sequence[ControllerFact], pods: Sequence[PodFact]) -> None:
        super().__init__(root, below, pods)
        self.spec = parse(root.spec, _JobSpec)
        self.state = parse(root.status.get("state", {}), _State)
        self.limit = self.spec.max_retry or _DEFAULT_MAX_RETRY
        self.policies = self.spec.policies + [policy for task in self.spec.tasks for policy in task.policies]
        self.retries = any(is_restart(policy.action) for policy in self.policies)

    @property
    def roles(self) -> list[Role]:
        return [
            Role(task.name, task.replicas, task.template, ("spec", "tasks", Entry(task.name), "template"))
            for task in self.spec.tasks
        ]

    def replicas(self) -> dict[str, str]:
        return {pod.uid: pod.name.removeprefix(f"{self.root.name}-") for pod in self.pods}

    def is_launcher(self, pod: PodFact) -> bool:
        plugins = self.root.spec.get("plugins")
        with_mpi = isinstance(plugins, dict) and ("mpi" in plugins or "ssh" in plugins)
        return with_mpi and pod.labels.get("volcano.sh/task-spec") in ("master", "mpimaster", "launcher")

    def limits_restarts(self, pod: PodFact) -> bool:
        task = self._task_of(pod)
        return task is not None and self._acts_on_restarts(task)

    @property
    def reports_running(self) -> bool:
        return self.state.phase == "Running"

    def outcome(self) -> Ending | None:
        """An aborted job can be resumed, so only the current phase counts."""
        phase = self.state.phase
        if phase not in _LAST_PHASES or (phase in _ABORTED and not self._aborts_itself):
            return None
        condition = self.root.current(phase)
        stamp = seconds(self.state.last_transition_time)
        at = when(condition.at, condition.seen) if condition else stamp or self.root.changes[-1].seen
        if phase.startswith("Complet"):
            return Ending("succeeded", at)
        spent = sum(spend.amount for spend in self.growth("retryCount")) >= self.limit
        message = f"The job reached maxRetry {self.limit}" if spent else f"The job is {phase.lower()}"
        return Ending("failed", at, self.state.reason or phase, self.state.message or message)

    @property
    def _aborts_itself(self) -> bool:
        return any(policy.action == "AbortJob" for policy in self.policies)

    @cached_property
    def suspensions(self) -> list[tuple[float, float | None]]:
        """`vcctl job suspend` aborts the job. Resuming it passes through Restarting."""
        intervals: list[tuple[float, float | None]] = []
        for phase in () if self._aborts_itself else self.root.conditions:
            at, suspended = when(phase.at, phase.seen), bool(intervals) and intervals[-1][1] is None
            if phase.type in _ABORTED and not suspended:
                intervals.append((at, None))
            elif suspended and phase.type not in _ABORTED and self.state.phase not in _ABORTED:
                intervals[-1] = (intervals[-1][0], at)
        if self.state.phase in _ABORTED and not (self._aborts_itself or self.root.conditions):  # old versions list none
            intervals.append((self.root.changes[-1].seen, None))
        return intervals

    def fix_for_limit(self, limit: int) -> Fix | None:
        """maxRetry counts only restarts that a policy asks for, so the fix adds a policy if none covers a crash."""
        tasks = self.spec.tasks
        unanswered = sorted({task.crash_event for task in tasks if not self._action(task, task.crash_event)})
        # Its policies end the job on a crash, so only container restarts can be limited.
        if not (unanswered or self.retries):
            fixes = [_task_limit(task, limit) for task in tasks if task.in_place]
            return together(fixes) if fixes else None
        fixes = [Fix({"spec": {"maxRetry": limit}})]
        fixes += [_task_limit(task, _DEFAULT_MAX_RETRY) for task in tasks if task.never_fails]
        if unanswered:
            own = own_entries(self.root.spec, "policies")
            if own is None:
                return None
            notes = ("policies is given whole, with the job's own. Keep its order.",) if own else ()
            fixes.append(Fix({"spec": {"policies": [*own, {"events": unanswered, "action": "RestartJob"}]}}, notes))
        return together(fixes)

    @property
    def unseen_restarts(self) -> int:
        versions = (pod.annotations.get("volcano.sh/job-version", "") for pod in self.pods)
        return self._restarts_before("retryCount", versions)

    def count(self) -> Tally:
        spends = list(self.growth("retryCount"))
        rule = (
            f"Each restart that a policy asks for counts one, and the job fails at {self.limit} without running again."
        )
        if not self.retries:
            rule = "No policy restarts this job, so maxRetry does nothing and a failed pod stays failed."
        elif not any(self._restarts_after_a_crash(task) for task in self.spec.tasks):
            rule += " No policy asks for one after every crash, so a failed pod may stay failed."
        own = Counter(
            name="restarts", field="maxRetry", limit=self.limit, fails_at=self.limit if self.retries else None,
            spends=spends, published=sum(spend.amount for spend in spends), rule=rule, ends_on_reaching=True,
        )  # fmt: skip
        tasks = [self._task(task) for task in self.spec.tasks if self._acts_on_restarts(task)]
        tally = Tally(counters=[own, *tasks] if self.retries else soonest_first([own, *tasks]))
        if endless := [task for task in self.spec.tasks if task.in_place and not self._acts_on_restarts(task)]:
            tally.counters.append(self._endless())
            pods = [pod for task in endless for pod in self._pods_of(task)]
            tally.free_restarts = restarts.each(pods, self.ending)
            if len(endless) == len(self.spec.tasks) and not self.retries:
                tally.counters.reverse()
        tally.abandoned = {pod.uid for pod in self.pods if self._stays_failed(pod)}
        tally.free_pods = {pod.uid for pod in self.pods if self._is_replaced_for_free(pod) and not spends}
        return tally

    def _task_of(self, pod: PodFact) -> _Task | None:
        name = pod.labels.get("volcano.sh/task-spec") or pod.name.removeprefix(f"{self.root.name}-").rpartition("-")[0]
        return next((task for task in self.spec.tasks if task.name == name), None)

    def _action(self, task: _Task | None, event: str, exit_code: int | None = None) -> str:
        return action_for([*(task.policies if task else []), *self.spec.policies], event, exit_code)

    def _restarts_after_a_crash(self, task: _Task) -> bool:
        return is_restart(self._action(task, task.crash_event))

    def _stays_failed(self, pod: PodFact) -> bool:
        """Whether the pod failed and no policy restarts it. A policy for another event or exit code does not apply."""
        deleted_by_a_restart = self.retries and (pod.deleting_seen or pod.gone_seen)
        if pod.phase != "Failed" or pod.deleted_alive or deleted_by_a_restart:
            return False
        return not is_restart(self._action(self._task_of(pod), "PodFailed", exit_code_of(pod)))

    def _is_replaced_for_free(self, pod: PodFact) -> bool:
        return pod.first("DisruptionTarget") is not None and not self._action(self._task_of(pod), "PodEvicted")

    def _acts_on_restarts(self, task: _Task) -> bool:
        restarts_in_place = task.in_place or any(map(self_restarting, self._pods_of(task)))
        return restarts_in_place and task.max_retry >= 0 and bool(self._action(task, "TaskFailed"))

    def _pods_of(self, task: _Task) -> list[PodFact]:
        return [pod for pod in self.pods if pod.labels.get("volcano.sh/task-spec") == task.name]

    def _endless(self) -> Counter:
        return Counter(
            name="container restarts", field="restartPolicy", limit=self.limit, fails_at=None, unlimited=True,
            spends=[], rule="The kubelet restarts containers without end, as no policy acts on TaskFailed.",
        )  # fmt: skip

    def _task(self, task: _Task) -> Counter:
        limit = task.max_retry or _DEFAULT_MAX_RETRY
        spends, slack = restarts.summed(self._pods_of(task), pending_too=True, fails_at=None, ending=self.ending)
        return Counter(
            name=f"{task.name}: container restarts", field="maxRetry", limit=limit, fails_at=limit, spends=spends,
            slack=slack, cost=max(task.replicas, 1), ends_on_reaching=True,
            rule=f"The task's container restarts are summed, and it raises TaskFailed at {limit}.",
        )  # fmt: skip
