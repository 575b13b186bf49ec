"""batch/v1 Job."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

from diagnosis.facts import ControllerFact, PodFact
from diagnosis.kinds import job_fixes, job_indexes, multikueue, restarts
from diagnosis.kinds.base import Ending, Kind, Resource, Role, Row, Spec, parse
from diagnosis.kinds.fix import Fix
from diagnosis.kinds.job_policy import Action, Policy
from diagnosis.kinds.slots import slots
from diagnosis.kinds.tally import CannotCount, Counter, Spend, Tally, soonest_first
from diagnosis.pods import (
    deleted_at,
    ended_at,
    left_unseen,
    may_follow,
    may_have_been_deleted_first,
    over_at,
    was_evicted,
)
from diagnosis.times import earliest
from diagnosis.tolerances import JOB_SYNC_DELAY, ONE_PASS

DEFAULT_LIMIT = 6
NO_LIMIT = 2**31 - 1
_INDEX = "batch.kubernetes.io/job-completion-index"


class JobSpec(Spec):
    template: dict[str, Any] = {}
    parallelism: int = 1
    completions: int | None = None
    completion_mode: Literal["Indexed", "NonIndexed"] = "NonIndexed"
    backoff_limit: int | None = None
    backoff_limit_per_index: int | None = None
    max_failed_indexes: int | None = None
    pod_failure_policy: Policy | None = None
    pod_replacement_policy: Literal["Failed", "TerminatingOrFailed"] = "TerminatingOrFailed"
    active_deadline_seconds: int | None = None
    managed_by: str = "kubernetes.io/job-controller"

    @property
    def width(self) -> int:
        return min(self.parallelism, self.parallelism if self.completions is None else self.completions)


class _Uncounted(Spec):
    failed: list[str] = []


class _Status(Spec):
    failed: int = 0
    uncounted_terminated_pods: _Uncounted | None = None

    @property
    def all_failed(self) -> int:
        return self.failed + len((self.uncounted_terminated_pods or _Uncounted()).failed)


class _PodSpec(Spec):
    restart_policy: Literal["Never", "OnFailure"] = "Never"


def index_of(pod: PodFact) -> str | None:
    return pod.annotations.get(_INDEX) or pod.labels.get(_INDEX)


def _is_plain_deletion(pod: PodFact) -> bool:
    """In a tie with a failure, such a deletion sorts last: it is most likely the controller's response."""
    return deleted_at(pod) is not None and not was_evicted(pod)


def _can_explain(action: Action, ending: Ending | None) -> bool:
    """Whether a pod's failure fits how the Job ended. It may reach us after the ending, on another watch."""
    if ending is None:
        return False
    by_policy = ending.reason == "PodFailurePolicy" and action == "FailJob"
    return ending.by_backoff or by_policy or ending.reason == "FailedIndexes"


class BatchJob(Kind):
    resources = (Resource("batch", "Job", "jobs"),)
    versions = ("v1",)
    rows = (
        Row(
            "Job, `Never`",
            "`backoffLimit`, default 6",
            "failed, evicted and deleted pods, less those that `podFailurePolicy` ignores",
            "at L + 1",
            "the running controller (Kubernetes 1.34), by a differential test",
        ),
        Row(
            "Job, `OnFailure`",
            "the same",
            "container restarts, summed over current pods; lost pods apart, as above",
            "at L restarts",
            "the same",
        ),
        Row(
            "Job with `backoffLimitPerIndex`",
            "that, and `maxFailedIndexes`",
            "failed pods of each index",
            "an index at L + 1",
            "the same",
        ),
    )

    def __init__(self, root: ControllerFact, below: Sequence[ControllerFact], pods: Sequence[PodFact]) -> None:
        super().__init__(root, below, pods)
        self.spec = parse(root.spec, JobSpec)
        default = DEFAULT_LIMIT if self.spec.backoff_limit_per_index is None else NO_LIMIT
        self.limit = default if self.spec.backoff_limit is None else self.spec.backoff_limit

    @property
    def roles(self) -> list[Role]:
        return [Role("worker", self.spec.width, self.spec.template, ("spec", "template"))]

    @property
    def deadline(self) -> int | None:
        return self.spec.active_deadline_seconds

    def replicas(self) -> dict[str, str]:
        return {uid: f"worker-{index}" for uid, index in self.indexes().items()}

    def indexes(self) -> dict[str, str]:
        given = {pod.uid: index for pod in self.pods if (index := index_of(pod)) is not None}
        return given | slots([pod for pod in self.pods if pod.uid not in given], self.spec.width)

    def fix_for_limit(self, limit: int) -> Fix | None:
        """backoffLimitPerIndex is immutable, and MultiKueue does not pass an edit on."""
        editable = self.spec.backoff_limit_per_index is None and not multikueue.manages(self.root)
        return replace(job_fixes.set_limit(("spec",), self.root.spec, limit), editable=editable)

    def fix_for_evictions(self) -> Fix | None:
        return job_fixes.on_eviction(("spec",), self.root.spec, "Ignore")

    def count(self) -> Tally:
        if self.spec.managed_by not in ("kubernetes.io/job-controller", "kueue.x-k8s.io/multikueue"):
            raise CannotCount(f"it is managed by {self.spec.managed_by}, not by the Job controller")
        in_place = parse(self.spec.template.get("spec", {}), _PodSpec).restart_policy == "OnFailure"
        tally = Tally(counters=[self._restarts()] if in_place else [])
        spends = self._classify_pods(tally, tally.counters[0].spent_at if in_place else None)
        failed = self._failed_pods(spends)
        if self.spec.backoff_limit_per_index is None:
            tally.counters = soonest_first([*tally.counters, failed])
        else:
            limits = job_indexes.Limits(self.spec.backoff_limit_per_index, self.spec.max_failed_indexes)
            per_index = job_indexes.counters(self.pods, self.indexes(), spends, limits, tally)
            by_total = failed.left <= 0 < per_index[0].left
            tally.counters = [failed, *per_index] if by_total else per_index + [failed] * (self.limit < NO_LIMIT)
        tally.lacks_pods = self._missing_pods > 0
        top = tally.counters[0]
        if self.ending and self.ending.by_backoff and top.left > 0:
            top.at_least = top.fails_at or 0
        return tally

    def _cost(self) -> int:
        """Indexed pods usually train together, so one crash takes all of them down."""
        return max(self.spec.width, 1) if self.spec.completion_mode == "Indexed" else 1

    def _restarts(self) -> Counter:
        multikueue.refuse_to_count_restarts(self.root)
        fails_at = max(self.limit, 1)
        spends, slack = restarts.summed(
            self.pods, pending_too=True, fails_at=fails_at, ending=self.ending, teardown_lead=ONE_PASS
        )
        return Counter(
            name="container restarts", field="backoffLimit", limit=self.limit, fails_at=fails_at, spends=spends,
            slack=slack, cost=self._cost(), ends_on_reaching=True,
            rule=f"Container restarts are summed over all current pods, and the Job fails when they reach {fails_at}.",
        )  # fmt: skip

    def _deleted_at(self, pod: PodFact) -> float | None:
        """If a pod is first seen both failed and deleted, and the Job failed, it counts as deleted.

        A Job that gives up deletes only the pods that it has not seen fail.
        """
        cleaned_up = self.ending and self.ending.state == "failed" and may_have_been_deleted_first(pod)
        return deleted_at(pod) or (pod.deleting if cleaned_up else None)

    def _failure_time(self, pod: PodFact) -> float | None:
        """When the controller counts the pod as failed, or None if it does not."""
        deleted, ended = self._deleted_at(pod), ended_at(pod)
        if deleted is None or self.spec.pod_failure_policy or self.spec.pod_replacement_policy == "Failed":
            return ended if pod.phase == "Failed" else None
        finished_in_time = pod.phase == "Succeeded" and ended is not None and ended < deleted + JOB_SYNC_DELAY
        return None if finished_in_time else deleted

    def _classify_pods(self, tally: Tally, gave_up_at: float | None) -> list[Spend]:
        """Sorts lost pods into counted, free and torn down, and returns the counted."""
        spends: list[Spend] = []
        lost = [(at, pod) for pod in self.pods if (at := self._failure_time(pod) or deleted_at(pod)) is not None]
        for at, pod in sorted(lost, key=lambda pair: (pair[0], _is_plain_deletion(pair[1]), pair[1].uid)):
            action = self._action(pod)
            if self._is_teardown(pod, gave_up_at, len(spends)):
                tally.torn_down.add(pod.uid)
                if gave_up_at is None:
                    tally.free_pods.add(pod.uid)
            elif action == "Ignore" or self._failure_time(pod) is None:
                tally.free_pods.add(pod.uid)
            elif self._failed_before_the_end(pod, at) or (gave_up_at is None and _can_explain(action, self.ending)):
                spends.append(Spend(at, 1, pod.uid))
                if action == "FailIndex":
                    tally.abandoned.add(pod.uid)
                if action == "FailJob" or len(spends) > self.limit:
                    gave_up_at = earliest(gave_up_at, at)
        return spends

    def _action(self, pod: PodFact) -> Action:
        return self.spec.pod_failure_policy.action(pod) if self.spec.pod_failure_policy else "Count"

    def _failed_before_the_end(self, pod: PodFact, at: float) -> bool:
        """A failing Job deletes every running pod, so a pod that it did not delete had already failed."""
        if self.ending is None or at <= self.ending.at:
            return True
        return self.ending.state == "failed" and at == over_at(pod) and self.ending.is_near(at)

    @cached_property
    def _countable_pods(self) -> int:
        """How many of the pods that we know are counted in status.failed, or will be."""
        known = (pod for pod in self.pods if not left_unseen(pod) and self._action(pod) != "Ignore")
        return sum(pod.phase != "Succeeded" or self._deleted_at(pod) is not None for pod in known)

    @cached_property
    def _missing_pods(self) -> int:
        """How many failed pods the Job counted that we lack, because we missed them or compacted them."""
        return max(parse(self.root.status, _Status).all_failed - self._countable_pods, 0)

    def _is_teardown(self, pod: PodFact, gave_up_at: float | None, spent: int) -> bool:
        deleted = self._deleted_at(pod)
        if deleted is None or was_evicted(pod):
            return False
        ending = self.ending
        if gave_up_at is None and ending and ending.by_backoff and ending.is_near(deleted):
            # The known failures do not pass the limit. So this deletion counted towards it, unless missing pods or
            # container restarts explain the ending.
            return not spent <= self.limit - self._missing_pods < self._countable_pods
        if self.stopped_on_purpose(deleted) or (gave_up_at is not None and may_follow(pod, deleted, gave_up_at)):
            return True
        return ending is not None and "FailedIndexes" in ending.reason and deleted > ending.at - ONE_PASS

    def _failed_pods(self, spends: list[Spend]) -> Counter:
        status = parse(self.root.status, _Status)
        failed = self.ending is not None and self.ending.state == "failed"
        difference = None
        if status.failed > len(spends):
            difference = (
                "status.failed also counts the pods that the Job deleted on giving up."
                if failed
                else "Some pods failed while we were not watching."
            )
        elif status.failed < len(spends):
            difference = "status.failed lags: the controller has not yet recorded every failed pod."
        rule = f"Each failed or evicted pod counts one, and the Job fails at {self.limit + 1}."
        if self.spec.pod_failure_policy:
            rule = f"Each failed pod counts one unless podFailurePolicy ignores it; the Job fails at {self.limit + 1}."
        return Counter(
            name="failed pods", field="backoffLimit", limit=self.limit, fails_at=self.limit + 1, spends=spends,
            cost=self._cost(), at_least=0 if self.ending and self.ending.state != "succeeded" else status.all_failed,
            published=status.failed, difference=difference, rule=rule,
        )  # fmt: skip
