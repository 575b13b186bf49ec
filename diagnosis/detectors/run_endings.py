"""How each container run ended, given what the cluster did to its pod."""

from collections.abc import Iterator
from math import inf

from msgspec.structs import replace

from diagnosis.context import JobContext
from diagnosis.detectors import reboots
from diagnosis.detectors.containers import ContainerEvidence, container_runs
from diagnosis.detectors.exit_and_error import failure_of, was_outlived
from diagnosis.detectors.exit_status import SEGFAULT
from diagnosis.detectors.removals import removal_of
from diagnosis.facts import PodFact
from diagnosis.pods import created_at, deleted_at, has_status, is_sidecar, main_container, main_runs
from diagnosis.rulebook import RuleSet
from diagnosis.signals import BEFORE_START, PodAttempt, Signal, all_credited, step
from diagnosis.stages import DETECTORS
from diagnosis.tolerances import CLEAR_LEAD

_DEATHS = ("killed", "host_oom", "native_crash")

ENDINGS = RuleSet[[ContainerEvidence], list[Signal]]("How did a container run end?", all_credited)


@DETECTORS.rule("container-runs")
def ended_runs(context: JobContext) -> Iterator[Signal]:
    """Each container run that went wrong becomes a signal, as does each restart by torchrun and
    each removal of a pod.
    """
    for pod in context.pods:
        removal = removal_of(context, pod)
        for container in container_runs(context, pod, removal):
            yield from container.restarts
            run = container.run
            for signal in ENDINGS.first(container) or ():
                yield replace(signal, resumed=context.resumed_at(pod, run.container, run.restart))
            if removal and _was_cut_short(container) and removal.attempt.container == run.container:
                removal = replace(removal, attempt=container.attempt, since=container.since, exit_code=run.exit_code)
        if removal:
            yield removal


@DETECTORS.rule("deleted-before-start")
def deleted_before_start(context: JobContext) -> Iterator[Signal]:
    """If a pod was deleted before it started, that becomes a signal only if it cost the job a retry."""
    for pod in context.pods:
        costly = pod.deleted_alive and pod.uid in context.tally.counted_pods
        if costly and not main_runs(pod) and removal_of(context, pod) is None:
            yield _deletion(context, pod, PodAttempt(main_container(pod), 0, BEFORE_START), created_at(pod))


def _was_cut_short(container: ContainerEvidence) -> bool:
    removal = container.removal
    if removal is None or removal.non_fatal:
        return False
    ran_until_then = container.has_status and (container.finished or inf) >= removal.at
    return ran_until_then or removal.attempt.restart == container.run.restart


def _has_failed(container: ContainerEvidence) -> bool:
    return bool(container.run.exit_code) or container.run.reason == "OOMKilled"


@ENDINGS.rule("run-cut-short")
def cut_short(container: ContainerEvidence) -> list[Signal] | None:
    """If an eviction or a lost node ended the run, its exit is ignored. Only an error from clearly before the removal
    counts.
    """
    removal, error = container.removal, container.reported_error
    if removal is None or not _was_cut_short(container):
        return None
    if error is None or error.role == "stopped" or removal.estimated or error.at >= removal.at - CLEAR_LEAD:
        return []
    return [replace(error, non_fatal=was_outlived(error, removal.at))]


@ENDINGS.rule("run-died-with-node")
def died_with_node(container: ContainerEvidence) -> list[Signal] | None:
    """If the run died as its node restarted, it was lost with the node, and its exit code is ignored."""
    pod, run, error = container.pod, container.run, container.reported_error
    loss = reboots.died_with_node(container.context, pod, run) if run.exit_code else None
    if loss is None or (error and error.role == "cause" and not loss.estimated):
        return None
    if run.container != main_container(pod) and main_runs(pod):
        return []
    return [replace(loss, attempt=container.attempt, since=container.since)]


@ENDINGS.rule("run-deleted")
def deleted(container: ContainerEvidence) -> list[Signal] | None:
    """If the pod was deleted while the container ran, the run ends with that deletion, whatever its exit code. An error
    of its own is still considered.
    """
    pod, run = container.pod, container.run
    at = deleted_at(pod)
    if at is None or not container.has_status or _ended_before(container, at):
        return None
    error = DELETED_WITH_ERROR.first(_own_error(container), container, at)
    signals = [replace(error, exit_code=run.exit_code)] if error else []
    if run.container == main_container(pod):
        deletion = _deletion(container.context, pod, container.attempt, container.since)
        signals.append(replace(deletion, exit_code=run.exit_code))
    return signals


@ENDINGS.rule("sidecar-stopped-with-trainer")
def sidecar_stopped_with_trainer(container: ContainerEvidence) -> list[Signal] | None:
    """If a sidecar exits with an error after the training container has ended, that is not a failure. The kubelet stops
    sidecars then.
    """
    if not _has_failed(container) or not is_sidecar(container.pod, container.run.container):
        return None
    trainer = main_runs(container.pod)
    outlived_it = bool(trainer) and (container.run.finished or inf) >= (trainer[-1].finished or inf)
    return [] if outlived_it else None


@ENDINGS.rule("sidecar-failed")
def sidecar_failed(container: ContainerEvidence) -> list[Signal] | None:
    """Any other failure of a sidecar is a possible cause. While the training container runs, it opens an incident only
    if the pod restarts containers, which costs a retry.
    """
    pod = container.pod
    if not _has_failed(container) or not is_sidecar(pod, container.run.container):
        return None
    failure = failure_of(container, container.reported_error)
    was_training = any(run.seen < failure.seen for run in main_runs(pod))
    doubt = f"Container {container.run.container} is a sidecar, and the trainer may never have noticed."
    return [replace(failure, doubt=doubt, non_fatal=was_training and pod.restart_policy == "Never")]


@ENDINGS.rule("run-failed")
def failed(container: ContainerEvidence) -> list[Signal] | None:
    """A run failed if its exit code is not 0, or if it was OOM-killed."""
    return [failure_of(container, container.reported_error)] if _has_failed(container) else None


@ENDINGS.rule("run-stopped-cleanly")
def stopped_cleanly(container: ContainerEvidence) -> list[Signal] | None:
    """A run that exits with code 0 on SIGTERM opens no incident, but may explain one."""
    error = container.reported_error
    if error is None or error.role != "stopped" or not has_status(container.pod):
        return None
    return [replace(_with_exit(error, container), non_fatal=True)]


@ENDINGS.rule("run-declared-failed")
def declared_failed(container: ContainerEvidence) -> list[Signal] | None:
    """If a launcher or Flyte declared a failure, the run failed even with exit code 0. If only the log is available,
    any error in it counts.
    """
    error = container.reported_error
    stands = error is not None and (error.declared or not has_status(container.pod))
    return [_with_exit(error, container)] if error and stands else None


@ENDINGS.rule("error-without-exit")
def error_without_exit(container: ContainerEvidence) -> list[Signal] | None:
    """An error in a container that is still running, as when its clean-up hangs, opens no incident
    but may explain one.
    """
    error = container.reported_error
    return [replace(error, non_fatal=True)] if error and container.run.exit_code is None else None


@ENDINGS.rule("error-before-clean-exit")
def error_before_clean_exit(container: ContainerEvidence) -> list[Signal] | None:
    """A clear error just before exit code 0 opens no incident but may explain one, since a script can hide the real
    exit code.
    """
    error = container.reported_error
    if error is None or error.role != "cause" or error.ambiguous or was_outlived(error, container.finished or 0):
        return None
    return [replace(_with_exit(error, container), non_fatal=True)]


def _with_exit(error: Signal, container: ContainerEvidence) -> Signal:
    return replace(error, exit_code=container.run.exit_code, seen=container.run.finished_seen or inf)


def _ended_before(container: ContainerEvidence, deleted: float) -> bool:
    if container.finished is None:
        return False
    pod = container.pod
    reported_first = (container.run.finished_seen or inf) < (pod.deleting_seen or deleted)
    stamped = min(deleted, pod.deleting or inf)  # compare timestamps, since the change may have been slow to reach us
    return reported_first or container.finished < stamped - CLEAR_LEAD


def _own_error(container: ContainerEvidence) -> Signal | None:
    """The run's error, unless its deletion explains it. That explains any exit but an OOM kill or a segfault."""
    run, error = container.run, container.reported_error
    if run.reason == "OOMKilled" or run.exit_code == SEGFAULT:
        return failure_of(container, error if error and error.category in _DEATHS else None)
    return error if error and error.role != "stopped" else None


def _deletion(context: JobContext, pod: PodFact, attempt: PodAttempt, since: float) -> Signal:
    at = deleted_at(pod) or 0.0
    on_purpose = context.kind.stopped_on_purpose(at) and pod.uid not in context.tally.counted_pods
    by_its_controller = on_purpose or pod.uid in context.tally.torn_down
    return Signal(
        role="torn_down" if by_its_controller else "deleted",
        category="terminated",
        message="The pod was deleted, and Kubernetes does not record by whom",
        pod=pod,
        attempt=attempt,
        at=at,
        seen=pod.deleting_seen or at,
        since=since,
        basis="cluster",
        steps=[step("condition", f"{pod.name} was deleted, with no sign of an eviction.", at, pod, attempt)],
        non_fatal=not by_its_controller and context.kind.removes_idle_pods,
    )


DELETED_WITH_ERROR = RuleSet[[Signal | None, ContainerEvidence, float], Signal]("Does an error in a deleted pod count?")


@DELETED_WITH_ERROR.rule("error-before-deletion")
def error_before_deletion(error: Signal | None, container: ContainerEvidence, deleted: float) -> Signal | None:
    """An error before the pod's deletion counts as a failure. It opens no incident if the process ran on for minutes,
    or if the job was stopped on purpose and no failure was declared.
    """
    if error is None or error.at >= deleted:
        return None
    context = container.context
    unprovoked = context.kind.stopped_on_purpose(deleted) and not context.has_failed
    non_fatal = was_outlived(error, deleted) or (unprovoked and not error.declared)
    return replace(error, seen=container.pod.deleting_seen or deleted, non_fatal=non_fatal)


@DELETED_WITH_ERROR.rule("error-after-deletion")
def error_after_deletion(error: Signal | None, container: ContainerEvidence, deleted: float) -> Signal | None:
    """An error printed after the pod's deletion began opens no incident, but is a possible cause. The pod at fault may
    print its error only as it is stopped.
    """
    if error is None or error.role not in ("cause", "victim") or error.category == "killed":
        return None
    return replace(error, non_fatal=True, doubt="It showed this only after its pod's deletion had begun.")
