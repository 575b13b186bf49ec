"""Kubeflow v1: PyTorchJob, TFJob, MPIJob, XGBoostJob, PaddleJob and JAXJob."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal

from msgspec import field

from diagnosis.digits import whole
from diagnosis.facts import ControllerFact, PodFact
from diagnosis.kinds import multikueue, restarts
from diagnosis.kinds.base import Kind, Resource, Role, Row, Spec, parse
from diagnosis.kinds.fix import Fix, nest
from diagnosis.kinds.tally import Counter, Spend, Tally, soonest_first
from diagnosis.pods import (
    deleted_at,
    ended_at,
    left_unseen,
    main_runs,
    may_follow,
    may_have_been_deleted_first,
    over_at,
    self_restarting,
    was_evicted,
)
from diagnosis.times import earliest
from diagnosis.tolerances import CLEAR_LEAD, OUT_OF_STEP

RestartPolicy = Literal["Always", "OnFailure", "Never", "ExitCode"]

# The field that holds each kind's roles, and its default restart policy.
_FRAMEWORKS: dict[str, tuple[str, RestartPolicy]] = {
    "PyTorchJob": ("pytorchReplicaSpecs", "OnFailure"),
    "TFJob": ("tfReplicaSpecs", "Never"),
    "MPIJob": ("mpiReplicaSpecs", "Never"),
    "XGBoostJob": ("xgbReplicaSpecs", "Never"),
    "PaddleJob": ("paddleReplicaSpecs", "OnFailure"),
    "JAXJob": ("jaxReplicaSpecs", "Never"),
}
_PODS_FAILED = "replica(s) failed"
_FIRST_RETRYABLE_EXIT = 128
_LABEL_PREFIXES = ("training.kubeflow.org/", "", "tf-", "pytorch-")  # from the newest operator to the oldest


class ReplicaSpec(Spec):
    replicas: int = 1
    restart_policy: RestartPolicy | Literal[""] = ""
    template: dict[str, Any] = {}


class RunPolicy(Spec):
    backoff_limit: int | None = None
    active_deadline_seconds: int | None = None


class _JobSpec(RunPolicy):
    run_policy: RunPolicy = field(default_factory=RunPolicy)
    slots_per_worker: int = 1


class _ReplicaStatus(Spec):
    failed: int = 0


def _label(pod: PodFact, name: str) -> str:
    return next((pod.labels[prefix + name] for prefix in _LABEL_PREFIXES if prefix + name in pod.labels), "").lower()


def role_of(pod: PodFact) -> str:
    return _label(pod, "replica-type") or _label(pod, "job-role") or _label(pod, "mpi-job-role")


class KubeflowJob(Kind):
    resources = tuple(Resource("kubeflow.org", kind, f"{kind.lower()}s") for kind in _FRAMEWORKS)
    versions = ("v1",)
    rows: ClassVar[tuple[Row, ...]] = (
        Row(
            "PyTorchJob, TFJob: `OnFailure`, `Always`",
            "`runPolicy.backoffLimit`; unset is infinite",
            "container restarts, summed over running pods. Replaced pods are free, and take their restarts away",
            "at L",
            "training-operator 1.8.1, running",
        ),
        Row(
            "the same: `Never`",
            "none applies",
            "failed pods",
            "at 1",
            "the same",
        ),
        Row(
            "the same: `ExitCode`",
            "applies only if 0",
            "nothing: exits of 128 and up are retried for ever",
            "at a lower exit code",
            "the same",
        ),
        Row(
            "XGBoostJob, PaddleJob, JAXJob, MPIJob v1",
            "as PyTorchJob",
            "as PyTorchJob, but XGBoostJob and MPIJob do not replace a failed pod",
            "",
            "source only (1.9.4)",
        ),
        Row(
            "TFJob of 2021 and before",
            "`spec.backoffLimit`",
            "as today, with pending pods too",
            "at L",
            "source only",
        ),
    )

    def __init__(self, root: ControllerFact, below: Sequence[ControllerFact], pods: Sequence[PodFact]) -> None:
        super().__init__(root, below, pods)
        self.field, default = _FRAMEWORKS[root.kind]
        self.spec = parse(root.spec, _JobSpec)
        self.replica_specs = parse(root.spec.get(self.field, {}), dict[str, ReplicaSpec])
        self.policies = {role.lower(): spec.restart_policy or default for role, spec in self.replica_specs.items()}
        # The first operator kept the run policy's fields at the top of the spec. Later ones ignore them there.
        modern = any(key.startswith(_LABEL_PREFIXES[0]) for pod in pods[:1] for key in pod.labels)
        self.is_first_operator = not modern and self.spec.run_policy == RunPolicy() and "backoffLimit" in root.spec
        self.policy = self.spec if self.is_first_operator else self.spec.run_policy

    @property
    def roles(self) -> list[Role]:
        return [
            Role(role.lower(), spec.replicas, spec.template, ("spec", self.field, role, "template"))
            for role, spec in self.replica_specs.items()
        ]

    @property
    def deadline(self) -> int | None:
        return self.policy.active_deadline_seconds

    def replicas(self) -> dict[str, str]:
        return {pod.uid: self._replica(pod) for pod in self.pods}

    def _replica(self, pod: PodFact) -> str:
        if self.is_launcher(pod):
            return "launcher"
        if pod.name.startswith(f"{self.root.name}-"):
            return pod.name.removeprefix(f"{self.root.name}-")
        role, index = role_of(pod), _label(pod, "replica-index")
        return f"{role}-{index}" if role and index else pod.name

    def is_launcher(self, pod: PodFact) -> bool:
        return self.root.kind == "MPIJob" and (role_of(pod) == "launcher" or pod.name == f"{self.root.name}-launcher")

    def replica_of_rank(self, rank: int) -> str | None:
        if self.root.kind == "MPIJob":
            return f"worker-{rank // max(self.spec.slots_per_worker, 1)}"
        return f"worker-{rank}" if self.root.kind == "JAXJob" else None

    @cached_property
    def removes_idle_pods(self) -> bool:
        """Lowering `replicas` deletes the pods beyond it."""
        wanted = {role.name: role.replicas for role in self.roles}
        places = ((role_of(pod), whole(_label(pod, "replica-index"))) for pod in self.pods)
        return any(index is not None and index >= wanted.get(role, index + 1) for role, index in places)

    def fix_for_limit(self, limit: int) -> Fix | None:
        """The limit applies only to container restarts, so the fix also sets restartPolicy to OnFailure."""
        path = ("spec",) if self.is_first_operator else ("spec", "runPolicy")
        fix = Fix(nest(path, {"backoffLimit": limit}), editable=not multikueue.manages(self.root))
        for role in self.replica_specs:
            if self.policies[role.lower()] in ("Never", "ExitCode"):
                fix |= Fix(nest(("spec", self.field, role), {"restartPolicy": "OnFailure"}))
        return fix

    def _policy_of(self, pod: PodFact) -> RestartPolicy | None:
        return self.policies.get(role_of(pod) or self._replica(pod).rpartition("-")[0] or "launcher")

    def limits_restarts(self, pod: PodFact) -> bool:
        """The operator sums restarts under ExitCode too, though it gives those pods the policy Never."""
        return self._policy_of(pod) == "ExitCode" and self.policy.backoff_limit is not None

    def count(self) -> Tally:
        limit, policies = self.policy.backoff_limit, set(self.policies.values())
        counters = []
        if policies & {"Always", "OnFailure"} or self._counts_own_restarts():
            counters.append(self._restarts(limit))
        gave_up_at = counters[0].spent_at if counters else None
        if counters and gave_up_at is None and self.ending and self.ending.by_backoff:
            gave_up_at = self.ending.at - CLEAR_LEAD  # we missed restarts. The operator deletes pods before it reports
        # With a limit of 0, a failed pod fails the job under ExitCode too.
        fatal = {"Never", "ExitCode"} if limit == 0 else {"Never"}
        spends = self._fatal_failures([pod for pod in self.pods if self._policy_of(pod) in fatal], gave_up_at)
        if policies & fatal or not policies:
            counters.append(self._failed_pods(limit, spends))
        if "ExitCode" in policies - fatal:
            counters.append(self._exit_code(limit))
        tally = Tally(counters=soonest_first(counters))
        gave_up_at = earliest(gave_up_at, spends[0].at if spends else None)
        counted = {spend.pod_uid for spend in spends}
        for pod in self.pods:
            deleted = deleted_at(pod)
            if pod.uid in counted or self._exit_is_final(pod):
                tally.abandoned.add(pod.uid)
            elif deleted is not None and gave_up_at is not None and may_follow(pod, deleted, gave_up_at):
                tally.torn_down.add(pod.uid)
            else:
                tally.free_pods.add(pod.uid)
        self._trust_the_controller(tally)
        return tally

    def _counts_own_restarts(self) -> bool:
        """Whether a container restarts by a policy of its own, and the limit applies to that."""
        return any(self.limits_restarts(pod) and self_restarting(pod) for pod in self.pods)

    def _trust_the_controller(self, tally: Tally) -> None:
        """If the job failed by a limit that our count has not reached, raises the count: we missed some failures."""
        if self.ending is None or self.ending.state != "failed" or tally.counters[0].left <= 0:
            return
        name = "container restarts" if self.ending.by_backoff else "failed pods"
        if self.ending.by_backoff or _PODS_FAILED in self.ending.message:
            for counter in tally.counters:
                if counter.name == name:
                    counter.at_least = counter.fails_at or 0
            tally.counters = soonest_first(tally.counters)

    def _exit_is_final(self, pod: PodFact) -> bool:
        if pod.phase != "Failed" or pod.deleted_alive:
            return False
        runs = main_runs(pod)
        permanent = (
            self._policy_of(pod) == "ExitCode" and bool(runs) and 0 < (runs[-1].exit_code or 0) < _FIRST_RETRYABLE_EXIT
        )
        return permanent or self.root.kind == "MPIJob"

    def _restarts(self, limit: int | None) -> Counter:
        multikueue.refuse_to_count_restarts(self.root)
        pods = [pod for pod in self.pods if self._policy_of(pod) != "Never"]
        fails_at = None if limit is None else max(limit, 1)
        spends, slack = restarts.summed(pods, pending_too=self.is_first_operator, fails_at=fails_at, ending=self.ending)
        restarting = [role for role in self.roles if self.policies[role.name] in ("Always", "OnFailure")]
        rule = f"Container restarts are summed over all running pods, and the job fails when they reach {fails_at}."
        if limit is None:
            rule = "No backoffLimit is set and Kubeflow has no default, so containers restart without end."
        return Counter(
            name="container restarts", field="backoffLimit", limit=limit, fails_at=fails_at, unlimited=limit is None,
            spends=spends, slack=slack, rule=rule, ends_on_reaching=True,
            cost=1 if self.root.kind == "MPIJob" else max(sum(role.replicas for role in restarting), 1),
        )  # fmt: skip

    def _fatal_failures(self, pods: list[PodFact], gave_up_at: float | None) -> list[Spend]:
        """The pod failures that end the job. The operator counts a terminating pod as failed too."""
        spends: list[Spend] = []
        lost = [(deleted_at(pod) or (ended_at(pod) if pod.phase == "Failed" else None), pod) for pod in pods]
        for at, pod in sorted(((at, pod) for at, pod in lost if at is not None), key=lambda pair: pair[0]):
            cleaned_up = spends and may_have_been_deleted_first(pod)
            removed = (cleaned_up or deleted_at(pod) is not None) and not was_evicted(pod)
            if removed and (spends or self._is_cleanup(at) or (gave_up_at is not None and at >= gave_up_at)):
                continue
            is_too_late = self.ending and at > self.ending.at and (spends or self.ending.state != "failed")
            if not is_too_late:
                spends.append(Spend(at, 1, pod.uid))
        return spends

    def _is_cleanup(self, deleted: float) -> bool:
        """Whether a deletion with no known failure before it was clean-up. If we missed no pod, it failed the job."""
        if not (self.ending and _PODS_FAILED in self.ending.message and self.ending.is_near(deleted)):
            return self.stopped_on_purpose(deleted)
        present = sum((over_at(pod) or deleted) > deleted - OUT_OF_STEP for pod in self.pods)
        missed = present < sum(role.replicas for role in self.roles) or any(map(left_unseen, self.pods))
        return missed or any(map(self._exit_is_final, self.pods))

    def _failed_pods(self, limit: int | None, spends: list[Spend]) -> Counter:
        statuses = parse(self.root.status.get("replicaStatuses", {}), dict[str, _ReplicaStatus])
        published = sum(status.failed for status in statuses.values())
        rule = "Under restartPolicy Never, the first failed pod fails the job, whatever backoffLimit says."
        if "Never" not in self.policies.values():
            rule = "With backoffLimit 0 the first failed pod fails the job."
        gauge = "replicaStatuses counts the pods that are failed or terminating at one moment, not over time."
        return Counter(
            name="failed pods", field="restartPolicy", limit=limit, fails_at=1, spends=spends, rule=rule,
            published=published, difference=gauge if published != len(spends) else None,
        )  # fmt: skip

    def _exit_code(self, limit: int | None) -> Counter:
        return Counter(
            name="ExitCode replacements", field="restartPolicy", limit=limit, fails_at=None, unlimited=True, spends=[],
            rule="Under restartPolicy ExitCode, a pod that exits with 128 or more is replaced without end, whatever "
            "backoffLimit says; a lower code fails the job at once.",
        )  # fmt: skip
