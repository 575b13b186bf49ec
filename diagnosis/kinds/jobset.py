"""JobSet: a child Job must spend its own budget before the set spends a restart."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal

from msgspec import field

from diagnosis.facts import ControllerFact, PodFact
from diagnosis.kinds import jobset_fixes
from diagnosis.kinds.base import Ending, Kind, Resource, Role, Row, Spec, any_above_zero, parse
from diagnosis.kinds.fix import Fix, nest
from diagnosis.kinds.job import BatchJob, JobSpec, index_of
from diagnosis.kinds.tally import CannotCount, Counter, Spend, Tally, soonest_first
from diagnosis.pods import disruption

_LABEL = "jobset.sigs.k8s.io/"
_INITIALIZERS = ("dataset-initializer", "model-initializer")  # a TrainJob runs them before its trainer


class _JobTemplate(Spec):
    spec: JobSpec = field(default_factory=JobSpec)


class _ReplicatedJob(Spec):
    name: str
    replicas: int = 1
    template: _JobTemplate = field(default_factory=_JobTemplate)


class _Rule(Spec):
    action: Literal[
        "FailJobSet",
        "RestartJobSet",
        "RestartJobSetAndIgnoreMaxRestarts",
        "RestartJob",
        "RestartJobAndIgnoreMaxRestarts",
    ]
    on_job_failure_reasons: list[str] = []
    on_job_failure_message_patterns: list[str] = []
    target_replicated_jobs: list[str] = []

    @property
    def takes_every_crash(self) -> bool:
        reasons = self.on_job_failure_reasons
        narrowed = self.on_job_failure_message_patterns or self.target_replicated_jobs
        return not narrowed and (not reasons or "BackoffLimitExceeded" in reasons)


class _FailurePolicy(Spec):
    max_restarts: int = 0
    restart_strategy: str = "Recreate"
    rules: list[_Rule] = []

    @property
    def action_on_a_crash(self) -> str:
        return next((rule.action for rule in self.rules if rule.takes_every_crash), "RestartJobSet")


class _SetSpec(Spec):
    replicated_jobs: list[_ReplicatedJob] = []
    failure_policy: _FailurePolicy | None = None


class _ReplicatedStatus(Spec):
    job_restarts_count_towards_max: list[int] = []


class JobSet(Kind):
    resources = (Resource("jobset.x-k8s.io", "JobSet", "jobsets", short_names=("js",)),)
    versions = ("v1alpha2",)
    rows = (
        Row(
            "JobSet",
            "`failurePolicy.maxRestarts`, above each child Job's own budget",
            "failures of child Jobs, less those that a rule ignores",
            "at L + 1; with no policy, when a child fails",
            "recordings of JobSet 0.12.0",
        ),
    )

    def __init__(self, root: ControllerFact, below: Sequence[ControllerFact], pods: Sequence[PodFact]) -> None:
        super().__init__(root, below, pods)
        self.spec = parse(root.spec, _SetSpec)
        owned = defaultdict(list)
        for pod in pods:
            owned[pod.owner.uid if pod.owner else ""].append(pod)
        self.children = [BatchJob(job, [], owned[job.uid]) for job in below if job.kind == "Job" and job.spec]

    @cached_property
    def roles(self) -> list[Role]:
        return [
            Role(
                job.name,
                job.replicas * job.template.spec.width,
                job.template.spec.template,
                (*jobset_fixes.job_path(job.name), "template"),
            )
            for job in self.spec.replicated_jobs
        ]

    def replicas(self) -> dict[str, str]:
        """Names such as `node-1-2`, from the Job's index and the pod's. An index that can only be 0 is left out."""
        slots = {uid: index for child in self.children for uid, index in child.indexes().items()}
        shapes = {job.name: (job.replicas, job.template.spec.width) for job in self.spec.replicated_jobs}
        names = {}
        for pod in self.pods:
            role = pod.labels.get(_LABEL + "replicatedjob-name", "worker")
            job_index, index = pod.labels.get(_LABEL + "job-index", "0"), slots.get(pod.uid) or index_of(pod) or "0"
            jobs, width = shapes.get(role, (2, 2))
            parts = [index] if jobs == 1 else [job_index] if width == 1 and index == "0" else [job_index, index]
            names[pod.uid] = "-".join([role, *parts])
        return names

    def is_launcher(self, pod: PodFact) -> bool:
        return pod.labels.get(_LABEL + "replicatedjob-name") == "launcher"

    @property
    def reports_running(self) -> bool:
        return any_above_zero(self.root.status.get("replicatedJobsStatus"), "ready")

    @property
    def has_started(self) -> bool:
        statuses = self.root.status.get("replicatedJobsStatus")
        return any_above_zero(statuses, "active", "succeeded", "failed") or super().has_started

    @property
    def unseen_restarts(self) -> int:
        return self._restarts_before("restarts", (pod.labels.get(_LABEL + "restart-attempt", "") for pod in self.pods))

    def deadlines_passed(self) -> list[Ending]:
        late = [(child.ending, child.root) for child in self.children if child.ending and child.ending.by_deadline]
        by_attempt: dict[str, Ending] = {}
        for ending, job in sorted(late, key=lambda pair: pair[0].at):
            by_attempt.setdefault(job.labels.get(_LABEL + "restart-attempt", ""), ending)
        return list(by_attempt.values())

    def fix_for_limit(self, limit: int) -> Fix | None:
        if policy := self.spec.failure_policy:
            obeyed = policy.action_on_a_crash in ("RestartJobSet", "RestartJob")
            return Fix(nest(("spec", "failurePolicy"), {"maxRestarts": limit})) if obeyed else None
        name = self._failing_job() or self._training_job()
        return jobset_fixes.set_job_limit(self.root.spec, name, limit) if name else None

    def fix_for_evictions(self) -> Fix | None:
        evicted = {pod.labels.get(_LABEL + "replicatedjob-name") for pod in self.pods if disruption(pod)}
        names = [role.name for role in self.roles if role.name in evicted or role.name == self._training_job()]
        return jobset_fixes.spare_evictions(self.root.spec, names) if names else None

    def _training_job(self) -> str | None:
        """The largest replicated job, among those with accelerators if any has them. An initializer comes last."""

        def likelihood(role: Role) -> tuple[bool, bool, int]:
            has_gpus = any(pod.gpus for pod in self.pods if pod.labels.get(_LABEL + "replicatedjob-name") == role.name)
            return role.name not in _INITIALIZERS, has_gpus, role.replicas

        return max(self.roles, key=likelihood).name if self.roles else None

    def _failing_job(self) -> str | None:
        """The replicated job that is nearest to its limit. One that has succeeded needs no more retries."""
        at_risk = [child for child in self.children if not (child.ending and child.ending.state == "succeeded")]
        counters = [(child.count().counters[0], child) for child in at_risk]
        spending = [(counter.left, _replicated_job(child)) for counter, child in counters if counter.counted]
        known = [(left, name) for left, name in spending if any(role.name == name for role in self.roles)]
        return min(known)[1] if known else None

    def count(self) -> Tally:
        policy = self.spec.failure_policy
        if policy and policy.restart_strategy not in ("Recreate", "BlockingRecreate"):
            raise CannotCount(f"restartStrategy {policy.restart_strategy} has a rule that we do not know")
        tally = Tally(counters=[])
        current: dict[str, Counter] = {}
        for child in self.children:
            part = child.count()
            tally.torn_down |= part.torn_down
            tally.abandoned |= part.abandoned
            tally.free_pods |= part.free_pods - part.torn_down
            current[child.root.name] = replace(part.counters[0], name=f"{child.root.name}: {part.counters[0].name}")
        worst = soonest_first(list(current.values()))[:1]
        if policy:
            tally.counters = [self._restarts(policy), *worst]
            tally.free_restarts = self._free_restarts()
        elif worst:
            rule = f"{worst[0].rule} With no failurePolicy, that ends the whole set."
            tally.counters = [replace(worst[0], rule=rule)]
        else:
            raise CannotCount("it has no failurePolicy, and none of its Jobs has been seen yet")
        return tally

    def _counted_key(self) -> str:
        """Before v0.6 the status has only `restarts`. Since then, restartsCountTowardsMax is omitted while it is 0."""
        rules = self.spec.failure_policy.rules if self.spec.failure_policy else []
        return "restartsCountTowardsMax" if rules or "restartsCountTowardsMax" in self.root.status else "restarts"

    def _restarts(self, policy: _FailurePolicy) -> Counter:
        spends = list(self.growth(self._counted_key()))
        statuses = parse(self.root.status.get("replicatedJobsStatus", []), list[_ReplicatedStatus])
        if single := sum(sum(status.job_restarts_count_towards_max) for status in statuses):
            spends.append(Spend(self.root.changes[-1].seen, single))
        published = sum(spend.amount for spend in spends)
        difference = None
        if self.ending and self.ending.reason == "ReachedMaxRestarts":
            spends.append(Spend(self.ending.at))
            difference = "The JobSet counts restarts, and the failure that ended it led to none."
        action = policy.action_on_a_crash
        fails_at: int | None = policy.max_restarts + 1
        rule = f"Each time that a child Job fails the set restarts, and it gives up at failure {fails_at}."
        if action.endswith("IgnoreMaxRestarts"):
            fails_at, rule = None, f"The rule {action} restarts the set without end, whatever maxRestarts says."
        elif action == "FailJobSet":
            rule = "The rule FailJobSet ends the set when a child Job runs out of retries, whatever maxRestarts says."
        return Counter(
            name="JobSet restarts", field="maxRestarts", limit=policy.max_restarts, fails_at=fails_at, spends=spends,
            unlimited=fails_at is None, published=published, difference=difference, rule=rule,
        )  # fmt: skip

    def _free_restarts(self) -> list[Spend]:
        counted = {spend.at: spend.amount for spend in self.growth(self._counted_key())}
        free = [spend._replace(amount=spend.amount - counted.get(spend.at, 0)) for spend in self.growth("restarts")]
        return [spend for spend in free if spend.amount > 0]


def _replicated_job(child: BatchJob) -> str:
    labels = (fact.labels.get(_LABEL + "replicatedjob-name") for fact in (child.root, *child.pods))
    return next(filter(None, labels), "")
