"""The container runs whose logs are worth having, and how urgently."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from diagnosis.facts import PodFact
from diagnosis.kinds.ray import SUBMITTER_CONTAINER
from diagnosis.objects.merging import MADE_UP_EXIT
from diagnosis.pods import main_container
from history.evidence import LogKey

_LAUNCHERS = frozenset({"launcher", "mpimaster"})  # roles that print for their workers
_FIRST_ROLES = frozenset({"master", "chief", "head"})
_INDEXES = (
    "jobset.sigs.k8s.io/job-index",
    "batch.kubernetes.io/job-completion-index",
    "training.kubeflow.org/replica-index",
    "volcano.sh/task-index",
)
_JOBSET_LABEL = "jobset.sigs.k8s.io/jobset-name"


class Urgency(IntEnum):
    FAILED = 0  # it failed by itself, or its pod was disrupted
    BEING_DELETED = 1  # its pod is being deleted
    PEER = 2  # it is still running, and another run of its job has failed
    DEEPER = 3  # the cause may lie before the tail that was fetched
    SUCCEEDED = 4
    SAMPLE = 5
    PROGRESS = 6  # only new lines are fetched, to read training steps from them


class LossRisk(IntEnum):
    """How soon after a failure the run's log would be deleted."""

    BEING_DELETED = 0
    AT_ONCE = 1  # an operator replaces or cleans up the pod: ExitCode, JobSet, Volcano, Ray, cleanPodPolicy
    AT_THE_END = 2  # it restarts in place, and is deleted when the job gives up
    WITH_ITS_NODE = 3


class Run(NamedTuple):
    key: LogKey
    namespace: str
    started: float | None  # by the node's clock, like the log's timestamps
    finished: float | None
    exit_code: int | None
    ended_seen: float | None
    restartable: bool
    shows_progress: bool  # output from this run proves that its job is not stalled
    gone: bool
    urgency: Urgency
    risk: LossRisk
    has_unique_name: bool = False  # its pod's name was generated, so no other pod will have it
    rank_order: tuple[int, ...] = ()  # sorts a job's runs by their probable rank, with a launcher first

    @property
    def ended(self) -> bool:
        return self.ended_seen is not None


def runs_of(job_id: int, pod: PodFact) -> Iterator[Run]:
    """Every run that failed, and every run of the containers that train."""
    roles = {container.name: container.role for container in pod.containers}
    training = {c.name for c in pod.containers if c.role == "regular" and (c.gpus or not pod.gpus)}
    training.add(SUBMITTER_CONTAINER)  # it prints a RayJob's output, and may run beside a head that has GPUs
    latest = {run.container: run.restart for run in sorted(pod.runs, key=lambda run: run.restart)}
    for run in pod.runs:
        if not (run.exit_code or run.container in training) or (run.reason == MADE_UP_EXIT and not run.started):
            continue
        superseded = run.seen if run.restart < latest[run.container] else None
        yield Run(
            key=LogKey(job_id, pod.name, pod.uid, run.container, run.restart),
            namespace=pod.namespace,
            started=run.started,
            finished=run.finished,
            exit_code=run.exit_code,
            ended_seen=run.finished_seen or superseded or pod.ended_seen or pod.gone_seen,
            restartable=pod.restart_policy != "Never" or roles.get(run.container) == "sidecar",
            shows_progress=pod.gpus > 0 or not _LAUNCHERS.isdisjoint(map(str.lower, pod.labels.values())),
            gone=pod.gone_seen is not None,
            urgency=_urgency(pod, run.exit_code, run.finished_seen),
            risk=_risk(pod),
            has_unique_name=pod.owner is not None and pod.owner.kind == "Job",
            rank_order=_rank_order(pod, run.container),
        )


def _rank_order(pod: PodFact, container: str) -> tuple[int, ...]:
    roles = {value.lower() for value in pod.labels.values()}
    is_submitter = container == SUBMITTER_CONTAINER
    leads = is_submitter or not _LAUNCHERS.isdisjoint(roles)
    place = pod.annotations | pod.labels
    indexes = (int(place[key]) for key in _INDEXES if place.get(key, "").isdecimal())
    is_main = is_submitter or container == main_container(pod)
    # int(), because msgspec will not decode a bool as an int
    return int(not is_main), int(not leads), int(_FIRST_ROLES.isdisjoint(roles)), *indexes


def _urgency(pod: PodFact, exit_code: int | None, exit_seen: float | None) -> Urgency:
    deleted_first = pod.deleting_seen is not None and (exit_seen is None or pod.deleting_seen < exit_seen)
    if pod.first("DisruptionTarget") or (exit_code and not deleted_first):
        return Urgency.FAILED
    if pod.deleting_seen is not None or not (pod.alive or exit_code == 0):
        return Urgency.BEING_DELETED
    return Urgency.SUCCEEDED if exit_code == 0 else Urgency.SAMPLE


def _risk(pod: PodFact) -> LossRisk:
    if pod.deleting_seen is not None:
        return LossRisk.BEING_DELETED
    if pod.restart_policy != "Never":
        return LossRisk.AT_THE_END
    operated = _JOBSET_LABEL in pod.labels or (pod.owner and pod.owner.kind != "Job")
    return LossRisk.AT_ONCE if operated else LossRisk.WITH_ITS_NODE
